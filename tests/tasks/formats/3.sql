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
        verdict TEXT,
        UNIQUE (task_id, seq)
    );
INSERT INTO "events" VALUES(1,'3990f1a38906',1,'2026-12-25T21:44:13.565Z','created','queued',NULL,NULL);
INSERT INTO "events" VALUES(2,'3990f1a38906',2,'2026-12-25T21:44:13.566Z','status_changed','running',NULL,NULL);
INSERT INTO "events" VALUES(3,'3990f1a38906',3,'2026-12-25T21:44:13.566Z','progress',NULL,'Refused Edit ../x: It is outside the scope.','refused');
INSERT INTO "events" VALUES(4,'3990f1a38906',4,'2026-12-25T21:44:13.568Z','status_changed','completed',NULL,NULL);
INSERT INTO "events" VALUES(5,'3990f1a38906',5,'2026-12-25T21:44:13.568Z','attention_required','completed','Unsure.',NULL);
INSERT INTO "events" VALUES(6,'1ed42aaab533',1,'2026-12-25T21:44:13.569Z','created','queued',NULL,NULL);
INSERT INTO "events" VALUES(7,'1ed42aaab533',2,'2026-12-25T21:44:13.569Z','status_changed','running',NULL,NULL);
INSERT INTO "events" VALUES(8,'1ed42aaab533',3,'2026-12-25T21:44:13.570Z','status_changed','blocked',NULL,NULL);
INSERT INTO "events" VALUES(9,'1ed42aaab533',4,'2026-12-25T21:44:13.570Z','attention_required','blocked','Stopped.',NULL);
INSERT INTO "events" VALUES(10,'9e2f196bc063',1,'2026-12-25T21:44:13.570Z','created','queued',NULL,NULL);
INSERT INTO "events" VALUES(11,'9e2f196bc063',2,'2026-12-25T21:44:13.571Z','status_changed','running',NULL,NULL);
INSERT INTO "events" VALUES(12,'9e2f196bc063',3,'2026-12-25T21:44:13.571Z','status_changed','waiting_for_human',NULL,NULL);
INSERT INTO "events" VALUES(13,'9e2f196bc063',4,'2026-12-25T21:44:13.571Z','attention_required','waiting_for_human','Which?',NULL);
INSERT INTO "events" VALUES(14,'28007dfc05a0',1,'2026-12-25T21:44:13.571Z','created','queued',NULL,NULL);
CREATE TABLE groups (group_id TEXT PRIMARY KEY, title TEXT, coordinator TEXT NOT NULL);
INSERT INTO "groups" VALUES('g','Two jobs','external_codex-mcp-client:0a1b2c3d');
CREATE TABLE handles (
        handle TEXT NOT NULL,
        task_id TEXT NOT NULL REFERENCES tasks (task_id) ON DELETE CASCADE,
        details TEXT NOT NULL,
        final TEXT,
        PRIMARY KEY (handle, task_id)
    );
INSERT INTO "handles" VALUES('3990f1a38906','3990f1a38906','{"tool":"delegate_task","createdAt":"2026-12-25T21:44:13.568Z","groupId":null,"entries":[["3990f1a38906",null]]}',NULL);
CREATE TABLE lanes (lane TEXT PRIMARY KEY, conversation TEXT NOT NULL);
INSERT INTO "lanes" VALUES('["external_codex-mcp-client:0a1b2c3d", "/projects/calc", "claude", null]','conversation-1');
CREATE TABLE runs (
        task_id TEXT NOT NULL REFERENCES tasks (task_id) ON DELETE CASCADE,
        number INTEGER NOT NULL,
        agent TEXT NOT NULL,
        cause TEXT,
        conversation TEXT,
        started_at TEXT,
        ended_at TEXT,
        outcome TEXT,
        is_answer INTEGER NOT NULL DEFAULT 0,
        options TEXT NOT NULL,
        evidence TEXT,
        prompt TEXT NOT NULL,
        PRIMARY KEY (task_id, number)
    );
INSERT INTO "runs" VALUES('3990f1a38906',1,'claude',NULL,'conversation-1','2026-12-25T21:44:13.566Z','2026-12-25T21:44:13.567Z','completed',0,'{"level":"balanced","root":null,"allowedPaths":[],"contextFiles":[],"approvedCommands":[],"approvedPrefixes":[],"maxTurns":100,"model":null,"plan":{"description":"Fix add","steps":[],"acceptanceCriteria":[],"runVerification":true},"needsCallersKey":false}','{"before":{"format":1,"id":"86a31c8d7ed1ad80869b9204","takenAt":1798235053.5649366},"after":{"format":1,"id":"86a31c8d7ed1ad80869b9204","takenAt":1798235053.5649366},"activity":{"writes":{"/projects/calc/a.js":1.0},"commands":[[1.0,2.0]]},"changed":["a.js"],"artifacts":[],"unattributed":[],"doubts":["Unsure."]}','修复 add');
INSERT INTO "runs" VALUES('1ed42aaab533',1,'claude',NULL,NULL,'2026-12-25T21:44:13.569Z','2026-12-25T21:44:13.570Z','blocked',0,'{"level":"balanced","root":null,"allowedPaths":[],"contextFiles":[],"approvedCommands":[],"approvedPrefixes":[],"maxTurns":null,"model":null,"plan":null,"needsCallersKey":false}',NULL,'Review it');
INSERT INTO "runs" VALUES('9e2f196bc063',1,'claude',NULL,NULL,'2026-12-25T21:44:13.571Z',NULL,NULL,0,'{"level":"balanced","root":null,"allowedPaths":[],"contextFiles":[],"approvedCommands":[],"approvedPrefixes":[],"maxTurns":null,"model":null,"plan":null,"needsCallersKey":false}',NULL,'Ask');
INSERT INTO "runs" VALUES('28007dfc05a0',1,'claude',NULL,NULL,NULL,NULL,NULL,0,'{"level":"balanced","root":null,"allowedPaths":[],"contextFiles":[],"approvedCommands":[],"approvedPrefixes":[],"maxTurns":null,"model":null,"plan":null,"needsCallersKey":false}',NULL,'Add tests');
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
        review_pending TEXT,
        stuck TEXT,
        workspace_id TEXT,
        stage TEXT,
        priority TEXT,
        due_at TEXT,
        isolation TEXT,
        landing TEXT,
        race TEXT,
        created_at TEXT NOT NULL,
        updated_at TEXT NOT NULL,
        open_question TEXT,
        open_approval TEXT,
        changed_files TEXT,
        artifact_files TEXT,
        unattributed_files TEXT,
        tests TEXT,
        refused TEXT,
        usage TEXT,
        worked_seconds REAL,
        landing_after TEXT,
        worktree TEXT,
        conflicts TEXT,
        attempts TEXT,
        checks TEXT,
        verification TEXT,
        card TEXT,
        error TEXT,
        result_text TEXT,
        applied_diff TEXT
    , tracking_gaps TEXT, model TEXT, card_edited INTEGER NOT NULL DEFAULT 0, sandbox TEXT, depends_on TEXT, review_of TEXT, waiting_for TEXT, resumes_at TEXT, rate_limited TEXT, budget TEXT, waiting_messages TEXT, branch TEXT);
INSERT INTO "tasks" VALUES(1,'3990f1a38906','completed','claude',NULL,'/projects/calc',NULL,'external_codex-mcp-client:0a1b2c3d','["external_codex-mcp-client:0a1b2c3d", "/projects/calc", "claude", null]','Fix add','Refused Edit ../x: It is outside the scope.',NULL,'{"reviewId":"r","reason":"Unsure."}',NULL,'shop','completed','high',NULL,'worktree','unapplied','won','2026-12-25T21:44:13.565Z','2026-12-25T21:44:13.568Z',NULL,NULL,'["a.js"]','[]','[]','[{"command":"npm test","status":"passed"}]','[{"command":"Edit ../x","reason":"It is outside the scope."}]','{"inputTokens":12,"outputTokens":null,"costUsd":null}',2.5,NULL,NULL,'[{"path":"a.js","reason":"Both changed it."}]','[{"agent":"pi","changedFiles":[],"gaveUp":"missing"}]','[{"command":"npm test","status":"passed","exitCode":0,"output":"ok","seconds":1.5}]','{"passed":false,"note":"No."}','{"title":"Fix add","description":"","acceptanceCriteria":""}',NULL,'Fixed.',NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "tasks" VALUES(2,'1ed42aaab533','blocked','claude','reviewer','/projects/calc','g','external_codex-mcp-client:0a1b2c3d',NULL,'Review it','Stopped.','interrupted',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'2026-12-25T21:44:13.569Z','2026-12-25T21:44:13.570Z',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "tasks" VALUES(3,'9e2f196bc063','waiting_for_human','claude',NULL,'/projects/calc','g','external_codex-mcp-client:0a1b2c3d',NULL,'Ask',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'2026-12-25T21:44:13.570Z','2026-12-25T21:44:13.571Z','{"questionId":"q","question":"Which?","whyBlocked":null,"whatIsNeeded":null}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "tasks" VALUES(4,'28007dfc05a0','queued','claude',NULL,'/projects/calc',NULL,'external_codex-mcp-client:0a1b2c3d','["external_codex-mcp-client:0a1b2c3d", "/projects/calc", "claude", null]','Add tests',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'2026-12-25T21:44:13.571Z','2026-12-25T21:44:13.571Z',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE transcript (
        task_id TEXT NOT NULL REFERENCES tasks (task_id) ON DELETE CASCADE,
        seq INTEGER NOT NULL,
        run INTEGER NOT NULL,
        at TEXT NOT NULL,
        kind TEXT NOT NULL,
        action TEXT,
        verdict TEXT,
        reason TEXT,
        exit_code INTEGER,
        text TEXT NOT NULL,
        PRIMARY KEY (task_id, seq)
    );
INSERT INTO "transcript" VALUES('1ed42aaab533',1,1,'2026-12-25T21:44:13.569Z','brief',NULL,NULL,NULL,NULL,'Review it');
INSERT INTO "transcript" VALUES('28007dfc05a0',1,1,'2026-12-25T21:44:13.571Z','brief',NULL,NULL,NULL,NULL,'Add tests');
INSERT INTO "transcript" VALUES('3990f1a38906',1,1,'2026-12-25T21:44:13.566Z','brief',NULL,NULL,NULL,NULL,'修复 add');
INSERT INTO "transcript" VALUES('3990f1a38906',2,1,'2026-12-25T21:44:13.566Z','action',NULL,'refused',NULL,NULL,'Refused Edit ../x: It is outside the scope.');
INSERT INTO "transcript" VALUES('3990f1a38906',3,1,'2026-12-25T21:44:13.568Z','result',NULL,NULL,NULL,NULL,'Fixed.');
INSERT INTO "transcript" VALUES('9e2f196bc063',1,1,'2026-12-25T21:44:13.571Z','brief',NULL,NULL,NULL,NULL,'Ask');
CREATE INDEX tasks_by_status ON tasks (status);
CREATE INDEX tasks_by_update ON tasks (updated_at);
CREATE INDEX tasks_by_creation ON tasks (created_at);
CREATE INDEX tasks_by_coordinator ON tasks (coordinator, updated_at);
CREATE INDEX tasks_by_coordinator_and_age ON tasks (coordinator, created_at);
CREATE INDEX tasks_by_directory ON tasks (cwd, updated_at);
CREATE INDEX tasks_by_group ON tasks (group_id) WHERE group_id IS NOT NULL;
CREATE INDEX tasks_on_boards ON tasks (workspace_id, updated_at) WHERE workspace_id IS NOT NULL;
CREATE INDEX tasks_scheduled ON tasks (status, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX tasks_racing ON tasks (race) WHERE race = 'running';
CREATE INDEX tasks_landing ON tasks (landing_after) WHERE landing_after IS NOT NULL;
CREATE INDEX tasks_in_review ON tasks (number) WHERE review_pending IS NOT NULL;
CREATE INDEX handles_by_task ON handles (task_id);
CREATE INDEX tasks_unapplied ON tasks (number) WHERE landing = 'unapplied';
CREATE INDEX tasks_following ON tasks (number) WHERE coalesce(depends_on, review_of) IS NOT NULL;
CREATE INDEX tasks_let_down ON tasks (number) WHERE blocked_reason = 'dependency_failed';
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',14);
COMMIT;
PRAGMA user_version = 3;
