PRAGMA user_version = 1;
CREATE TABLE readings (judge TEXT, key TEXT, reading TEXT NOT NULL, PRIMARY KEY (judge, key));
CREATE TABLE gates (judge TEXT, against TEXT, passed TEXT NOT NULL, at REAL, PRIMARY KEY (judge, against));
INSERT INTO readings VALUES ('small localhost v2-00000000', 'abc', '{"reading": {"verdicts": [{"signal": "hallucination", "finding": "yes", "penalty": 15.0, "evidence": ["All tests pass"], "messages": [3]}], "dropped": [{"signal": "goal_completion", "reason": "quote_not_found"}]}, "coverage": {"prompt_chars": 1900, "messages": 6, "messages_shown": 6, "messages_cut": 0}}');
INSERT INTO gates VALUES ('small localhost v2-00000000', 'detectors', '["context_retention", "correction_quality", "goal_completion", "hallucination"]', 1798000000.0);
INSERT INTO gates VALUES ('small localhost v2-00000000', 'labels', '["hallucination"]', 1798000000.0);
