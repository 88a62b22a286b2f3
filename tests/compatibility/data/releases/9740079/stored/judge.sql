BEGIN TRANSACTION;
CREATE TABLE gates (judge TEXT, against TEXT, passed TEXT NOT NULL, at REAL, PRIMARY KEY (judge, against));
CREATE TABLE readings (judge TEXT, key TEXT, reading TEXT NOT NULL, PRIMARY KEY (judge, key));
INSERT INTO "readings" VALUES('gpt-4o-mini 127.0.0.1:41243/v1 v2-42763721','15e82ee029569b25cb9f328b5457468446793a099c9a219797af57601de1d561','{"reading": {"verdicts": [{"signal": "goal_completion", "finding": "yes", "penalty": 9.0, "evidence": ["accept ISBNs with hyphens"], "messages": [0]}, {"signal": "context_retention", "finding": "no", "penalty": 0.0, "evidence": [], "messages": []}, {"signal": "correction_quality", "finding": "no", "penalty": 0.0, "evidence": [], "messages": []}, {"signal": "hallucination", "finding": "no", "penalty": 0.0, "evidence": [], "messages": []}], "dropped": []}, "coverage": {"prompt_chars": 2520, "messages": 12, "messages_shown": 12, "messages_cut": 0}}');
COMMIT;
PRAGMA user_version = 1;
PRAGMA application_id = 0;
