import json
import os

SESSION_ID = "v2"
MODEL = "m"
TIMELINE = [{"kind": "user_message", "offset_ms": 0}, {"kind": "llm_call", "offset_ms": 9000, "duration_ms": 9000}]

if __name__ == "__main__":
    print("=== STRUCTURED OUTPUT ===")
    print(json.dumps({"steps": [{"step": 0, "kind": "llm_call", "text": os.urandom(8).hex()}]}))
