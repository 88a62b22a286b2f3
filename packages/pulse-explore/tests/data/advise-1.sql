PRAGMA user_version = 1;
CREATE TABLE incidents (session TEXT PRIMARY KEY, stamp TEXT NOT NULL, incidents TEXT NOT NULL);
INSERT INTO incidents VALUES ('0b5236a5ccd25aa8', '0123456789abcdef', '[{"kind": "command", "cause": "program", "subject": "pytest", "quote": "pytest: command not found", "position": 3, "event": "", "steps": 1, "detail": "pytest", "substitute": "uv run pytest"}]');
