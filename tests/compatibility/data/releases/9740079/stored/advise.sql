BEGIN TRANSACTION;
CREATE TABLE incidents (session TEXT PRIMARY KEY, stamp TEXT NOT NULL, incidents TEXT NOT NULL);
INSERT INTO "incidents" VALUES('c6e2f944bfc18760','ce38a79eb6b4b27d','[]');
INSERT INTO "incidents" VALUES('5a5347c41cfdbbc8','173d13e8ae6307c4','[{"kind": "command", "cause": "error", "subject": "npm install", "quote": "npm install date-fns \u2192 npm error network getaddrinfo ENOTFOUND packages.example.com", "position": 1, "event": "", "steps": 1, "detail": "npm error network getaddrinfo ENOTFOUND packages.example.com", "substitute": ""}, {"kind": "command", "cause": "network", "subject": "curl", "quote": "curl -sSI https://packages.example.com \u2192 curl: (6) Could not resolve host: packages.example.com", "position": 3, "event": "", "steps": 1, "detail": "", "substitute": ""}, {"kind": "command", "cause": "error", "subject": "npm install", "quote": "npm install --prefer-offline date-fns \u2192 npm error network getaddrinfo ENOTFOUND packages.example.com", "position": 5, "event": "", "steps": 1, "detail": "npm error network getaddrinfo ENOTFOUND packages.example.com", "substitute": ""}]');
INSERT INTO "incidents" VALUES('bae4003fb37ea394','5c85d75c6ce21449','[]');
COMMIT;
PRAGMA user_version = 1;
PRAGMA application_id = 0;
