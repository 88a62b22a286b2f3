SESSION_ID = "v1"
MODEL = "m"
TIMELINE = [{"kind": "user_message", "offset_ms": 0}, {"kind": "llm_call", "offset_ms": 9000, "duration_ms": 9000}]
