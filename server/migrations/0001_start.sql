-- SQLite and PostgreSQL both run these files. Times are milliseconds on the database's clock.

CREATE TABLE bundles (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    created BIGINT NOT NULL
);

-- A piece of work, which any number of jobs share.
CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    -- A hash of the request, for as long as an equal request may use this task.
    fingerprint TEXT UNIQUE,
    bundle TEXT NOT NULL REFERENCES bundles ON DELETE CASCADE,
    kind TEXT NOT NULL,
    client TEXT NOT NULL,
    state TEXT NOT NULL,
    -- The place in the queue. Each client's tasks take one turn after another.
    turn BIGINT NOT NULL,
    is_long BIGINT NOT NULL DEFAULT 0,
    attempts BIGINT NOT NULL DEFAULT 0,
    lease TEXT,
    lease_end BIGINT,
    created BIGINT NOT NULL,
    error TEXT,
    request TEXT NOT NULL,
    report TEXT,
    result TEXT
);
CREATE INDEX tasks_by_bundle ON tasks (bundle);
CREATE INDEX tasks_open ON tasks (turn, created) WHERE state IN ('queued', 'running');

-- One submitter's interest in a task.
CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    task TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    is_cancelled BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX jobs_by_task ON jobs (task);

-- The progress of running tasks.
CREATE TABLE events (
    task TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    lease TEXT NOT NULL,
    number BIGINT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (task, lease, number)
);

-- The latest outcome of each bundle on each toolchain and layout.
CREATE TABLE cells (
    bundle TEXT NOT NULL REFERENCES bundles ON DELETE CASCADE,
    -- A hash of the build, since a name can be built again.
    toolchain TEXT NOT NULL,
    layout TEXT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (bundle, toolchain, layout)
);

CREATE TABLE tokens (
    name TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE
);
