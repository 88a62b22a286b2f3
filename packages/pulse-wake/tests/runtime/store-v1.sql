BEGIN TRANSACTION;
CREATE TABLE events (id INTEGER PRIMARY KEY AUTOINCREMENT, module TEXT, at REAL, location TEXT, events TEXT,
        score REAL, threshold REAL, woke INTEGER, reason TEXT, weights TEXT, outcome TEXT, useful INTEGER,
        labelled_by TEXT, rating INTEGER);
INSERT INTO "events" VALUES(1,'homework',1767225600.0,'/downloads/essay.pdf','[{"source": "filesystem", "location": "/downloads/essay.pdf", "delta_type": "created", "magnitude": 1.0, "timestamp": 1767225600.0, "features": {"extension": ".pdf", "size_bytes": 2048}}]',0.834009752026853,0.65,1,'score','{"relevant file": 0.5, "extension .pdf": 0.0, "in /downloads": 0.0, "size near 10^3": 0.0, "size over 10^3": 0.0, "file name has ''essay''": 0.0}','exited with 0',1,'agent',NULL);
INSERT INTO "events" VALUES(2,'homework',1767226200.0,'/downloads/menu.pdf','[{"source": "filesystem", "location": "/downloads/essay.pdf", "delta_type": "created", "magnitude": 1.0, "timestamp": 1767225600.0, "features": {"extension": ".pdf", "size_bytes": 2048}}, {"source": "filesystem", "location": "/downloads/menu.pdf", "delta_type": "created", "magnitude": 1.0, "timestamp": 1767226200.0, "features": {"extension": ".pdf", "size_bytes": 2048}}]',8.33141226124656464335e-01,0.65,1,'score','{"relevant file": 0.5, "extension .pdf": 0.0, "in /downloads": 0.0, "size near 10^3": 0.0, "size over 10^3": 0.0, "file name has ''menu''": 0.0}','exited with 0',0,'user',1);
INSERT INTO "events" VALUES(3,'homework',1767226800.0,'/downloads/cat.jpg','[{"source": "filesystem", "location": "/downloads/essay.pdf", "delta_type": "created", "magnitude": 1.0, "timestamp": 1767225600.0, "features": {"extension": ".pdf", "size_bytes": 2048}}, {"source": "filesystem", "location": "/downloads/menu.pdf", "delta_type": "created", "magnitude": 1.0, "timestamp": 1767226200.0, "features": {"extension": ".pdf", "size_bytes": 2048}}, {"source": "filesystem", "location": "/downloads/cat.jpg", "delta_type": "created", "magnitude": 1.0, "timestamp": 1767226800.0, "features": {"extension": ".jpg", "size_bytes": 2048}}]',4.91126477495529234484e-01,0.65,0,'below_threshold','{"unlisted file": -3.0, "extension .jpg": 0.0, "in /downloads": 0.0, "size near 10^3": 0.0, "size over 10^3": 0.0, "file name has ''cat''": 0.0}',NULL,NULL,NULL,NULL);
CREATE TABLE modules (module TEXT PRIMARY KEY, first_seen REAL, pid INTEGER, problems TEXT, hashes TEXT);
INSERT INTO "modules" VALUES('homework',1767225600.0,4242,'[]','{}');
CREATE INDEX by_module ON events (module, id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',3);
COMMIT;
PRAGMA user_version = 1;
