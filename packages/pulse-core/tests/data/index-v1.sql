BEGIN TRANSACTION;
CREATE TABLE files (
        path TEXT PRIMARY KEY,
        stamp TEXT NOT NULL,
        verdict TEXT NOT NULL,
        reason TEXT
    ) WITHOUT ROWID;
INSERT INTO "files" VALUES('/home/dev/runs/late-fees.jsonl','b2d72ff1cf9c34e2 2754:1798181584550488261:1798181584550488261','read',NULL);
CREATE TABLE opened (
        id INTEGER PRIMARY KEY,
        harness TEXT NOT NULL,
        session_id TEXT NOT NULL,
        origin TEXT NOT NULL,
        turn INTEGER NOT NULL UNIQUE,
        analysed_at REAL NOT NULL,
        analysis TEXT NOT NULL,
        useful INTEGER,
        solved INTEGER,
        UNIQUE (session_id, harness, origin)
    );
CREATE TABLE resets (
        reset_at REAL NOT NULL,
        last_vote INTEGER NOT NULL
    );
CREATE TABLE sessions (
        id INTEGER PRIMARY KEY,
        path TEXT NOT NULL,
        session_id TEXT NOT NULL,
        in_file INTEGER NOT NULL,
        summary TEXT NOT NULL,
        event_keys BLOB NOT NULL,
        event_counts BLOB NOT NULL,
        analysis TEXT NOT NULL,
        UNIQUE (path, session_id)
    );
INSERT INTO "sessions" VALUES(1,'/home/dev/runs/late-fees.jsonl','late-fees',1,'["late-fees", "demo", "unknown", "coding", null, null, null, null, null, 43, {"unverified_claim": 32.0, "retry_loop": 20.0, "user_correction": 5.0}, 20, [2, 8, 4, 0, 0], null, false]',X'',X'','{"session_id": "late-fees", "harness": "demo", "model": "unknown", "task_type": "coding", "status": "ok", "metrics": {"task_type": "coding", "total_turns": 20, "total_tokens": 200, "user_turns": 2, "agent_turns": 10, "tool_call_count": 8, "tool_error_count": 4, "tool_names": ["bash", "edit", "read"], "reads": 1, "edits": 2, "read_edit_ratio": 0.5, "input_tokens": null, "output_tokens": null, "cache_read_tokens": null, "cache_write_tokens": null, "cost_usd": null, "duration_s": null}, "engine": {"fingerprint": "9ae8a2e71b91d828", "skipped": {}, "failed": {}}, "score": 43, "colour": "red", "penalty": 57.0, "attribution": {"user": 0.0, "agent": 100.0, "other": 0.0}, "signals": [{"name": "unverified_claim", "target": "agent", "severity": "critical", "penalty": 32.0, "label": "The agent said the tests pass, but the last run failed", "evidence": ["All tests pass.", "pytest -q: 1 failed, 17 passed in 0.41s"], "messages": [11, 13], "advice": "Run the check yourself, and tell the agent to report only results from after its last edit.", "subject": "pytest -q", "provisional": false}, {"name": "retry_loop", "target": "agent", "severity": "warning", "penalty": 20.0, "label": "The same call failed 4 times with nothing changed in between", "evidence": ["pytest -q", "1 failed, 17 passed in 0.41s"], "messages": [5, 7, 9, 11], "advice": "Tell the agent to read the error and change something before it runs a failed command again.", "subject": "pytest -q", "provisional": false}, {"name": "user_correction", "target": "agent", "severity": "info", "penalty": 5.0, "label": "The user had to correct the agent", "evidence": ["No, that''s wrong. test_grace_days still fails."], "messages": [14], "advice": "If you correct this often, put the rule in the project''s agent instructions.", "subject": "No, that''s wrong. test_grace_days still fails.", "provisional": false}], "turning_point": 11, "title": "Members are charged a late fee during the three grace days. Fix it and get the tests passing.", "prompt_hash": "d69b9f12630da910", "provider": "unknown", "path": "/home/dev/runs/late-fees.jsonl", "project": null, "started_at": null, "ended_at": null, "parent_id": null, "interactive": null, "running": false, "skills": [], "tags": []}');
CREATE TABLE votes (
        id INTEGER PRIMARY KEY,
        opened INTEGER NOT NULL REFERENCES opened,
        signal TEXT NOT NULL,
        useful INTEGER NOT NULL,
        direct INTEGER NOT NULL,
        UNIQUE (opened, signal)
    );
COMMIT;
PRAGMA user_version = 1;
