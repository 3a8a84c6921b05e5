BEGIN TRANSACTION;
CREATE TABLE bridges (
        pid INTEGER NOT NULL,
        started REAL NOT NULL,
        coordinator TEXT NOT NULL,
        PRIMARY KEY (pid, started, coordinator)
    );
CREATE TABLE events (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        task_id TEXT NOT NULL REFERENCES tasks (task_id) ON DELETE CASCADE,
        seq INTEGER NOT NULL,
        at TEXT NOT NULL,
        type TEXT NOT NULL,
        status TEXT,
        summary TEXT,
        UNIQUE (task_id, seq)
    );
INSERT INTO "events" VALUES(1,'4fede48fab80',1,'2026-12-25T17:50:59.548Z','created','queued',NULL);
INSERT INTO "events" VALUES(2,'4fede48fab80',2,'2026-12-25T17:50:59.549Z','status_changed','running',NULL);
INSERT INTO "events" VALUES(3,'4fede48fab80',3,'2026-12-25T17:50:59.550Z','progress',NULL,'Refused Edit ../x: ../x is outside the task''s directory');
INSERT INTO "events" VALUES(4,'4fede48fab80',4,'2026-12-25T17:50:59.551Z','status_changed','completed',NULL);
INSERT INTO "events" VALUES(5,'b228ec272473',1,'2026-12-25T17:50:59.551Z','created','queued',NULL);
INSERT INTO "events" VALUES(6,'b228ec272473',2,'2026-12-25T17:50:59.552Z','status_changed','running',NULL);
INSERT INTO "events" VALUES(7,'b228ec272473',3,'2026-12-25T17:50:59.553Z','status_changed','blocked',NULL);
INSERT INTO "events" VALUES(8,'b228ec272473',4,'2026-12-25T17:50:59.553Z','attention_required','blocked','The service was stopped while this ran.');
INSERT INTO "events" VALUES(9,'a2cdfb159902',1,'2026-12-25T17:50:59.553Z','created','queued',NULL);
CREATE TABLE lanes (lane TEXT PRIMARY KEY, conversation TEXT NOT NULL);
INSERT INTO "lanes" VALUES('["external_codex-mcp-client:0a1b2c3d", "/projects/calc", "claude", null]','conversation-1');
CREATE TABLE runs (
        task_id TEXT NOT NULL REFERENCES tasks (task_id) ON DELETE CASCADE,
        number INTEGER NOT NULL,
        conversation TEXT,
        started_at TEXT,
        ended_at TEXT,
        outcome TEXT,
        prompt TEXT NOT NULL,
        PRIMARY KEY (task_id, number)
    );
INSERT INTO "runs" VALUES('4fede48fab80',1,'conversation-1','2026-12-25T17:50:59.549Z','2026-12-25T17:50:59.551Z','completed','修复 add');
INSERT INTO "runs" VALUES('b228ec272473',1,'conversation-2','2026-12-25T17:50:59.552Z','2026-12-25T17:50:59.553Z','blocked','Review it');
INSERT INTO "runs" VALUES('a2cdfb159902',1,NULL,NULL,NULL,NULL,'Add tests');
CREATE TABLE tasks (
        number INTEGER PRIMARY KEY,
        task_id TEXT NOT NULL UNIQUE,
        status TEXT NOT NULL,
        target_agent TEXT NOT NULL,
        role TEXT,
        cwd TEXT NOT NULL,
        group_id TEXT,
        coordinator TEXT NOT NULL,
        lane TEXT,
        summary TEXT NOT NULL,
        last_progress_summary TEXT,
        blocked_reason TEXT,
        created_at TEXT NOT NULL,
        updated_at TEXT NOT NULL,
        refused TEXT NOT NULL DEFAULT '[]',
        usage TEXT,
        error TEXT,
        result_text TEXT
    );
INSERT INTO "tasks" VALUES(1,'4fede48fab80','completed','claude',NULL,'/projects/calc',NULL,'external_codex-mcp-client:0a1b2c3d','["external_codex-mcp-client:0a1b2c3d", "/projects/calc", "claude", null]','修复 add','Refused Edit ../x: ../x is outside the task''s directory',NULL,'2026-12-25T17:50:59.548Z','2026-12-25T17:50:59.551Z','[{"command": "Edit ../x", "reason": "../x is outside the task''s directory"}]','{"inputTokens":12,"outputTokens":3}',NULL,'Fixed.');
INSERT INTO "tasks" VALUES(2,'b228ec272473','blocked','opencode','reviewer','/projects/calc','g','external_codex-mcp-client:0a1b2c3d',NULL,'Review it','The service was stopped while this ran.','interrupted','2026-12-25T17:50:59.551Z','2026-12-25T17:50:59.553Z','[]',NULL,NULL,NULL);
INSERT INTO "tasks" VALUES(3,'a2cdfb159902','queued','claude',NULL,'/projects/calc',NULL,'external_codex-mcp-client:0a1b2c3d','["external_codex-mcp-client:0a1b2c3d", "/projects/calc", "claude", null]','Add tests',NULL,NULL,'2026-12-25T17:50:59.553Z','2026-12-25T17:50:59.553Z','[]',NULL,NULL,NULL);
CREATE INDEX tasks_by_status ON tasks (status);
CREATE INDEX tasks_by_update ON tasks (updated_at);
CREATE INDEX tasks_by_creation ON tasks (created_at);
CREATE INDEX tasks_by_coordinator ON tasks (coordinator, updated_at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',9);
COMMIT;
PRAGMA user_version = 1;
