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
    """
    ALTER TABLE tasks ADD COLUMN tracking_gaps TEXT;
    ALTER TABLE tasks ADD COLUMN model TEXT;
    ALTER TABLE tasks ADD COLUMN card_edited INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE runs RENAME COLUMN terms TO options;
    UPDATE tasks SET model = (
        SELECT json_extract(options, '$.model') FROM runs
        WHERE runs.task_id = tasks.task_id ORDER BY number DESC LIMIT 1
    );
    CREATE INDEX tasks_unapplied ON tasks (number) WHERE landing = 'unapplied';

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

    -- Format 1 kept each prompt, a line for each step, and the last result.
    INSERT INTO transcript (task_id, seq, run, at, kind, verdict, text)
    SELECT task_id, row_number() OVER (PARTITION BY task_id ORDER BY run, place), run, at, kind, verdict, text
    FROM (
        SELECT task_id, runs.number AS run, 0 AS place, coalesce(started_at, created_at) AS at,
            CASE WHEN cause IS NOT NULL THEN 'instruction' WHEN is_answer THEN 'answer'
                ELSE 'brief' END AS kind,
            NULL AS verdict, prompt AS text
        FROM runs JOIN tasks USING (task_id) WHERE status != 'pending'
        UNION ALL
        SELECT task_id,
            (SELECT coalesce(max(number), 1) FROM runs
                WHERE runs.task_id = events.task_id AND started_at <= at),
            seq, at,
            CASE WHEN verdict IS NULL THEN 'notice' WHEN summary LIKE '$ %' THEN 'command' ELSE 'action' END,
            verdict,
            CASE WHEN verdict IS NOT NULL AND summary LIKE '$ %' THEN substr(summary, 3) ELSE summary END
        FROM events WHERE type = 'progress' AND summary IS NOT NULL
        UNION ALL
        SELECT task_id, (SELECT max(number) FROM runs WHERE runs.task_id = tasks.task_id), 1e9, updated_at,
            CASE WHEN error IS NULL THEN 'result' ELSE 'error' END, NULL, coalesce(error, result_text)
        FROM tasks WHERE coalesce(error, result_text) IS NOT NULL
    );

    UPDATE tasks SET card_edited = 1 WHERE card IS NOT NULL AND stage != 'todo' AND EXISTS (
        SELECT 1 FROM events WHERE events.task_id = tasks.task_id AND summary = 'It was edited.'
        AND at > (SELECT max(started_at) FROM runs WHERE runs.task_id = tasks.task_id AND NOT is_answer)
    );
    UPDATE runs SET evidence = json_set(coalesce(evidence, '{}'), '$.wasDiscarded', json('true'))
    WHERE (task_id, number) IN (
        SELECT task_id, max(runs.number) FROM runs JOIN tasks USING (task_id)
        WHERE blocked_reason = 'result_discarded' GROUP BY task_id
    );
    """,
    """
    ALTER TABLE tasks ADD COLUMN sandbox TEXT;
    ALTER TABLE tasks ADD COLUMN depends_on TEXT;
    ALTER TABLE tasks ADD COLUMN review_of TEXT;
    ALTER TABLE tasks ADD COLUMN waiting_for TEXT;
    ALTER TABLE tasks ADD COLUMN resumes_at TEXT;
    ALTER TABLE tasks ADD COLUMN rate_limited TEXT;
    ALTER TABLE tasks ADD COLUMN budget TEXT;
    ALTER TABLE tasks ADD COLUMN waiting_messages TEXT;
    ALTER TABLE tasks ADD COLUMN branch TEXT;
    CREATE INDEX tasks_following ON tasks (number) WHERE coalesce(depends_on, review_of) IS NOT NULL;
    CREATE INDEX tasks_let_down ON tasks (number) WHERE blocked_reason = 'dependency_failed';
    """,
)
