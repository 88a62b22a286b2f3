BEGIN TRANSACTION;
CREATE TABLE files (
        path TEXT PRIMARY KEY,
        stamp TEXT NOT NULL,
        verdict TEXT NOT NULL,
        reason TEXT
    ) WITHOUT ROWID;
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
INSERT INTO "opened" VALUES(1,'pi','old','',1,1.79817847538963937765e+09,'{"session_id": "old", "harness": "pi", "model": "m", "task_type": "coding", "status": "ok", "metrics": {"task_type": "chat", "total_turns": 0, "total_tokens": 0, "user_turns": 0, "agent_turns": 0, "tool_call_count": 0, "tool_error_count": 0, "tool_names": [], "reads": 0, "edits": 0, "read_edit_ratio": 0.0, "input_tokens": null, "output_tokens": null, "cache_read_tokens": null, "cache_write_tokens": null, "cost_usd": null, "duration_s": null}, "engine": {"fingerprint": "rules", "skipped": {}, "failed": {}}, "score": 90, "colour": "green", "penalty": 10.0, "attribution": {"user": 0, "agent": 100, "other": 0}, "signals": [{"name": "frustration", "target": "agent", "severity": "warning", "penalty": 10.0, "label": "A label", "evidence": [], "messages": [], "advice": "", "subject": null, "provisional": false}], "turning_point": null, "title": "", "prompt_hash": null, "provider": "unknown", "path": null, "project": null, "started_at": null, "ended_at": null, "parent_id": null, "interactive": null, "running": false, "skills": [], "tags": []}',0,NULL);
INSERT INTO "opened" VALUES(2,'pi','new','',2,1.79817847539690208432e+09,'{"session_id": "new", "harness": "pi", "model": "m", "task_type": "coding", "status": "ok", "metrics": {"task_type": "chat", "total_turns": 0, "total_tokens": 0, "user_turns": 0, "agent_turns": 0, "tool_call_count": 0, "tool_error_count": 0, "tool_names": [], "reads": 0, "edits": 0, "read_edit_ratio": 0.0, "input_tokens": null, "output_tokens": null, "cache_read_tokens": null, "cache_write_tokens": null, "cost_usd": null, "duration_s": null}, "engine": {"fingerprint": "rules", "skipped": {}, "failed": {}}, "score": 80, "colour": "yellow", "penalty": 20.0, "attribution": {"user": 0, "agent": 100, "other": 0}, "signals": [{"name": "frustration", "target": "agent", "severity": "warning", "penalty": 10.0, "label": "A label", "evidence": [], "messages": [], "advice": "", "subject": null, "provisional": false}, {"name": "retry_loop", "target": "agent", "severity": "warning", "penalty": 10.0, "label": "A label", "evidence": [], "messages": [], "advice": "", "subject": null, "provisional": false}], "turning_point": null, "title": "", "prompt_hash": null, "provider": "unknown", "path": null, "project": null, "started_at": null, "ended_at": null, "parent_id": null, "interactive": null, "running": false, "skills": [], "tags": []}',1,0);
CREATE TABLE resets (
        reset_at REAL NOT NULL,
        last_vote INTEGER NOT NULL
    );
INSERT INTO "resets" VALUES(1.79817847539463710783e+09,1);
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
CREATE TABLE votes (
        id INTEGER PRIMARY KEY,
        opened INTEGER NOT NULL REFERENCES opened,
        signal TEXT NOT NULL,
        useful INTEGER NOT NULL,
        direct INTEGER NOT NULL,
        UNIQUE (opened, signal)
    );
INSERT INTO "votes" VALUES(1,1,'frustration',0,0);
INSERT INTO "votes" VALUES(2,2,'frustration',1,0);
INSERT INTO "votes" VALUES(4,2,'retry_loop',0,1);
COMMIT;
PRAGMA user_version = 1;
