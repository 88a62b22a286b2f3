import json
from pathlib import Path

from pulse_sessions import Engine, load

ENGINE = Engine()
RUN = {"stdout": "", "stderr": "no rule", "outcome": {"type": "exit", "exit_code": 2}}
ITEMS = [
    {"type": "reasoning", "summary": []},
    {"type": "function_call", "id": "fc", "call_id": "a", "name": "bash", "arguments": '{"command": "pytest"}'},
    {"type": "shell_call", "call_id": "b", "action": {"commands": ["make"]}},
    {"type": "shell_call_output", "call_id": "b", "output": [RUN]},
    {"type": "function_call_output", "call_id": "a", "output": "3 passed"},
    {"type": "web_search_call", "id": "c", "status": "completed", "action": {"query": "make"}},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]},
]


def read(document):
    Path("s.json").write_text(json.dumps(document))
    (session,) = load("s.json", registry=ENGINE.registry)
    return session


def test_items_keep_their_positions_and_pair_by_id():
    steps = ENGINE.view(read([{"role": "user", "content": "Build."}, *ITEMS])).steps
    assert [(step.call.kind, step.position, step.result_position, step.result.outcome) for step in steps] == [
        ("shell", 2, 5, "ok"),
        ("shell", 3, 4, "failed"),
        ("web", 6, 6, "ok"),
    ]


def test_a_saved_response_counts_cached_tokens_once():
    usage = {"input_tokens": 100, "input_tokens_details": {"cached_tokens": 60}, "output_tokens": 5}
    session = read({"object": "response", "model": "m", "input": "Build.", "output": ITEMS, "usage": usage})
    assert (session.messages[0].text, session.messages[-1].text) == ("Build.", "Done.")
    assert [(each.input_tokens, each.cache_read_tokens) for each in session.usage] == [(40, 60)]
