PRAGMA user_version = 1;
CREATE TABLE said (mark TEXT PRIMARY KEY, at REAL NOT NULL) WITHOUT ROWID;
CREATE INDEX said_at ON said (at);
INSERT INTO said VALUES ('677fb40bbf700d233f0c1bbd9814787a', strftime('%s', 'now'));
