-- What a task needs of its worker: milliseconds for one test, and bytes of memory.
ALTER TABLE tasks ADD COLUMN time_limit BIGINT NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD COLUMN memory_limit BIGINT NOT NULL DEFAULT 0;

-- Results are dropped oldest first once their sizes, in bytes, add up to more than the budget.
ALTER TABLE tasks ADD COLUMN size BIGINT NOT NULL DEFAULT 0;
ALTER TABLE cells ADD COLUMN size BIGINT NOT NULL DEFAULT 0;
ALTER TABLE cells ADD COLUMN created BIGINT NOT NULL DEFAULT 0;

UPDATE tasks SET
    size = octet_length(request) + COALESCE(octet_length(report), 0) + COALESCE(octet_length(result), 0),
    -- A worker used to apply its own limits, so an earlier result may not answer an equal request.
    fingerprint = CASE WHEN state <> 'done' THEN fingerprint END;
UPDATE cells SET
    size = octet_length(data),
    created = (SELECT created FROM bundles WHERE bundles.id = cells.bundle);

CREATE INDEX tasks_by_age ON tasks (created, size, state);
CREATE INDEX cells_by_age ON cells (created, size);
CREATE INDEX bundles_by_age ON bundles (created);

-- A random id that changes whenever a bundle is deleted. Workers then empty their outcome caches.
CREATE TABLE last_deletion (id TEXT NOT NULL);
INSERT INTO last_deletion (id) VALUES ('');
