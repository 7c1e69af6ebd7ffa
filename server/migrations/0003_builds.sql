-- What a task needs of its worker: 0 nothing, 1 a checkout, 2 to build commits.
ALTER TABLE tasks ADD COLUMN needs BIGINT NOT NULL DEFAULT 0;

ALTER TABLE tokens ADD COLUMN may_build BIGINT NOT NULL DEFAULT 0;

-- What is remembered of each posted log.
CREATE TABLE logs (
    id TEXT PRIMARY KEY,
    commit_hash TEXT NOT NULL,
    created BIGINT NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX logs_by_age ON logs (created);
CREATE INDEX logs_by_commit ON logs (commit_hash);
