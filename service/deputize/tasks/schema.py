"""The database's format. `PRAGMA user_version` counts the migrations applied.

A released migration is never edited: append one, and add a dump to `tests/tasks/formats/`.
"""

MIGRATIONS = (
    """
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
    );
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
        terms TEXT NOT NULL,
        evidence TEXT,
        prompt TEXT NOT NULL,
        PRIMARY KEY (task_id, number)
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

    CREATE TABLE groups (group_id TEXT PRIMARY KEY, title TEXT, coordinator TEXT NOT NULL);

    CREATE TABLE handles (
        handle TEXT NOT NULL,
        task_id TEXT NOT NULL REFERENCES tasks (task_id) ON DELETE CASCADE,
        details TEXT NOT NULL,
        final TEXT,
        PRIMARY KEY (handle, task_id)
    );
    CREATE INDEX handles_by_task ON handles (task_id);

    CREATE TABLE lanes (lane TEXT PRIMARY KEY, conversation TEXT NOT NULL);

    CREATE TABLE bridges (
        pid INTEGER NOT NULL,
        started REAL NOT NULL,
        coordinator TEXT NOT NULL,
        PRIMARY KEY (pid, started, coordinator)
    );
    """,
)
