BEGIN TRANSACTION;
CREATE TABLE events (
            id INTEGER PRIMARY KEY, finding_id TEXT NOT NULL, time REAL NOT NULL, event TEXT NOT NULL,
            detail TEXT NOT NULL);
INSERT INTO "events" VALUES(1,'fcaf70661512c85d',1790000000.0,'detected','warning, filed by rule: 80.0% used (limit 75%)');
INSERT INTO "events" VALUES(2,'fcaf70661512c85d',1790000000.0,'suppressed','known');
CREATE TABLE findings (
            id TEXT PRIMARY KEY, resource_id TEXT NOT NULL, signal TEXT NOT NULL, severity TEXT NOT NULL,
            resource_name TEXT NOT NULL, resource_type TEXT NOT NULL, source TEXT NOT NULL, title TEXT NOT NULL,
            evidence TEXT NOT NULL, description TEXT NOT NULL, recommendation TEXT NOT NULL, filed_by TEXT NOT NULL,
            assessment TEXT, threshold REAL, first_seen REAL NOT NULL, last_seen REAL NOT NULL,
            times_raised INTEGER NOT NULL, occurrence INTEGER NOT NULL, resolved_at REAL, hold TEXT, hold_reason TEXT,
            hold_until REAL, hold_severity TEXT, note TEXT NOT NULL, announced TEXT, attempts INTEGER NOT NULL,
            investigated_at REAL, outcome TEXT, investigation TEXT NOT NULL);
INSERT INTO "findings" VALUES('fcaf70661512c85d','pool','high_disk','warning','pool','storage','lab','Storage is filling up','80.0% used (limit 75%)','','Free some space, or grow the volume.','rule',NULL,75.0,1790000000.0,1790000000.0,1,1,NULL,'suppressed',NULL,NULL,'warning','known',NULL,0,NULL,NULL,'');
CREATE TABLE fixes (
            id INTEGER PRIMARY KEY, finding_id TEXT NOT NULL, occurrence INTEGER NOT NULL, action TEXT NOT NULL,
            command TEXT NOT NULL, state TEXT NOT NULL, proposed_at REAL NOT NULL, approved_by TEXT, ran_at REAL,
            exit_code INTEGER, output TEXT NOT NULL DEFAULT '');
INSERT INTO "fixes" VALUES(1,'fcaf70661512c85d',1,'prune','["true"]','queued',1790000000.0,NULL,NULL,NULL,'');
CREATE TABLE readings (key TEXT NOT NULL, time REAL NOT NULL, value REAL NOT NULL, PRIMARY KEY (key, time));
INSERT INTO "readings" VALUES('host/memory',1790000000.0,41.0);
CREATE TABLE spending (time REAL NOT NULL, tokens INTEGER NOT NULL);
INSERT INTO "spending" VALUES(1790000000.0,900);
CREATE INDEX events_by_finding ON events (finding_id);
COMMIT;
PRAGMA user_version = 1;
