//! The workers' side of the queue. A worker holds a task by a lease, which it must keep renewing.
//! Every write names the lease, so a worker that has lost its task cannot change it.

use std::time::Duration;

use repro_sandbox::Limits;
use sqlx::Row;

use super::Storage;
use super::database::{Query, milliseconds, storable};
use crate::Result;
use crate::task::{Finished, Need};

/// How often a task may lose its worker before it is taken for the cause.
const MAX_ATTEMPTS: i64 = 5;

pub struct Lease {
    id: String,
    task: String,
    pub bundle: String,
    pub request: String,
    pub is_long: bool,
    /// Whether a worker was lost while it ran this task.
    pub is_suspect: bool,
}

/// Which tasks a worker has room for, besides new ones.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub long: bool,
    pub suspect: bool,
    /// The most that it allows a test.
    pub limits: Limits,
    /// The least and the most that a task may need.
    pub needs: [Need; 2],
}

impl Storage {
    pub(crate) async fn claim(&self, wanted: Wanted, duration: Duration) -> Result<Option<Lease>> {
        let sql = "UPDATE tasks SET state = 'running', attempts = attempts + 1,
                lease = $1, lease_end = {now} + $2
            WHERE id = (
                SELECT id FROM tasks WHERE {open} AND state = 'queued'
                    AND is_long <= $3 AND (attempts = 0 OR $4 = 1)
                    AND time_limit <= $5 AND memory_limit <= $6 AND needs BETWEEN $7 AND $8
                ORDER BY turn, created LIMIT 1 {skip_locked})
            RETURNING lease, id, bundle, request, is_long, attempts";
        let update = self
            .database
            .query(sql)
            .bind(crate::id::random())
            .bind(milliseconds(duration))
            .bind(i64::from(wanted.long))
            .bind(i64::from(wanted.suspect))
            .bind(milliseconds(wanted.limits.time))
            .bind(wanted.limits.memory as i64)
            .bind(wanted.needs[0] as i64)
            .bind(wanted.needs[1] as i64);
        // SQLite commits after the last row, so all must be fetched.
        let rows = update.fetch_all(&self.database.writer).await?;
        Ok(rows.first().map(|row| Lease {
            id: row.get(0),
            task: row.get(1),
            bundle: row.get(2),
            request: row.get(3),
            is_long: row.get::<i64, _>(4) > 0,
            is_suspect: row.get::<i64, _>(5) > 1,
        }))
    }

    /// Wakes when this process has queued a task.
    pub(crate) async fn task_queued(&self) {
        self.queued.notified().await;
    }

    /// Queues again the tasks whose workers were lost, or fails those that have lost too many.
    pub(crate) async fn recover(&self) -> Result<()> {
        let sql = "UPDATE tasks SET
                state = CASE WHEN attempts < $1 THEN 'queued' ELSE 'failed' END,
                fingerprint = CASE WHEN attempts < $1 THEN fingerprint END,
                error = 'its worker died each of the ' || attempts || ' times that it was run; '
                    || 'it may crash the worker, or need more memory than its host has',
                lease = NULL
            WHERE {open} AND state = 'running' AND lease_end < {now}
            RETURNING id";
        let update = self.database.query(sql).bind(MAX_ATTEMPTS);
        for row in update.fetch_all(&self.database.writer).await? {
            let task: String = row.get(0);
            tracing::warn!("a task's worker was lost");
            let sql = "DELETE FROM events WHERE task = $1
                AND lease <> COALESCE((SELECT lease FROM tasks WHERE id = $1), '')";
            let delete = self.database.query(sql).bind(&task);
            delete.execute(&self.database.writer).await?;
            self.announce(&task);
            self.queued.notify_one();
        }
        Ok(())
    }

    pub(crate) async fn renew(&self, lease: &Lease, duration: Duration) -> Result<()> {
        let sql = "UPDATE tasks SET lease_end = {now} + $3 WHERE id = $1 AND lease = $2";
        let update = self.under(lease, sql).bind(milliseconds(duration));
        update.execute(&self.database.writer).await?;
        Ok(())
    }

    /// False once the task is cancelled, deleted or given to another worker.
    pub(crate) async fn holds(&self, lease: &Lease) -> Result<bool> {
        let select = self.under(lease, "SELECT id FROM tasks WHERE id = $1 AND lease = $2");
        Ok(select
            .fetch_optional(&self.database.reader)
            .await?
            .is_some())
    }

    /// Whether a task that may be short, and is within `limits`, has been waiting for `patience`.
    pub(crate) async fn has_waiting(&self, limits: &Limits, patience: Duration) -> Result<bool> {
        let sql = "SELECT id FROM tasks WHERE {open} AND state = 'queued'
            AND needs = 0 AND is_long = 0 AND attempts = 0 AND created < {now} - $1
            AND time_limit <= $2 AND memory_limit <= $3 LIMIT 1";
        let select = self.database.query(sql).bind(milliseconds(patience));
        let select = select
            .bind(milliseconds(limits.time))
            .bind(limits.memory as i64);
        Ok(select
            .fetch_optional(&self.database.reader)
            .await?
            .is_some())
    }

    pub(crate) async fn has_queued(&self, need: Need) -> Result<bool> {
        let sql = "SELECT id FROM tasks WHERE {open} AND state = 'queued' AND needs = $1 LIMIT 1";
        let select = self.database.query(sql).bind(need as i64);
        Ok(select
            .fetch_optional(&self.database.reader)
            .await?
            .is_some())
    }

    /// A need of tasks that have been waiting for `patience` while no worker runs one of their kind.
    pub(crate) async fn unmet_need(&self, patience: Duration) -> Result<Option<Need>> {
        let sql = "SELECT COALESCE(MAX(needs), 0) FROM tasks WHERE {open} AND created < {now} - $1
            AND attempts = 0
            AND needs NOT IN (SELECT needs FROM tasks WHERE {open} AND state = 'running')";
        let select = self.database.query(sql).bind(milliseconds(patience));
        let need: i64 = select.fetch_one(&self.database.reader).await?.get(0);
        Ok([Need::Checkout, Need::Builder]
            .into_iter()
            .find(|it| *it as i64 == need))
    }

    /// The limits that a worker would need for all queued tasks, if `limits` are too low for some.
    pub(crate) async fn needed_beyond(&self, limits: &Limits) -> Result<Option<Limits>> {
        let sql = "SELECT COALESCE(MAX(time_limit), 0), COALESCE(MAX(memory_limit), 0) FROM tasks
            WHERE {open} AND state = 'queued'";
        let row = self
            .database
            .query(sql)
            .fetch_one(&self.database.reader)
            .await?;
        let [time, memory] = [0, 1].map(|column| row.get::<i64, _>(column) as u64);
        let needed = Limits {
            time: limits.time.max(Duration::from_millis(time)),
            memory: limits.memory.max(memory),
            ..*limits
        };
        Ok(Some(needed).filter(|needed| needed != limits))
    }

    pub(crate) async fn add_event(&self, lease: &Lease, number: usize, data: &str) -> Result<()> {
        let sql = "INSERT INTO events (task, lease, number, data)
            SELECT id, lease, $3, $4 FROM tasks WHERE id = $1 AND lease = $2
            ON CONFLICT DO NOTHING";
        let insert = self.under(lease, sql).bind(number as i64).bind(data);
        insert.execute(&self.database.writer).await?;
        self.announce(&lease.task);
        Ok(())
    }

    /// Puts the task back in its place in the queue. This does not count as an attempt.
    pub(crate) async fn release(&self, lease: &Lease, is_long: bool) -> Result<()> {
        let sql = "UPDATE tasks SET state = 'queued', lease = NULL, attempts = attempts - 1,
            is_long = $3 WHERE id = $1 AND lease = $2";
        let update = self.under(lease, sql).bind(i64::from(is_long));
        self.end(lease, update, Vec::new()).await
    }

    pub(crate) async fn fail(&self, lease: &Lease, cause: &str) -> Result<()> {
        let sql = "UPDATE tasks SET state = 'failed', lease = NULL, fingerprint = NULL, error = $3
            WHERE id = $1 AND lease = $2";
        let update = self.under(lease, sql).bind(storable(cause));
        self.end(lease, update, Vec::new()).await
    }

    pub(crate) async fn finish(&self, lease: &Lease, finished: &Finished) -> Result<()> {
        let sql = "UPDATE tasks SET state = 'done', lease = NULL, result = $3, report = $4,
            size = size + octet_length($3) + octet_length($4),
            fingerprint = CASE WHEN $5 = 1 THEN fingerprint END WHERE id = $1 AND lease = $2";
        let update = self
            .under(lease, sql)
            .bind(&finished.result)
            .bind(storable(&finished.report))
            .bind(i64::from(finished.is_repeatable));
        let sql = "INSERT INTO cells (bundle, toolchain, layout, data, size, created)
            VALUES ($1, $2, $3, $4, octet_length($4), {now})
            ON CONFLICT (bundle, toolchain, layout) DO UPDATE
                SET data = excluded.data, size = excluded.size, created = excluded.created";
        let mut cells = Vec::from_iter(&finished.cells);
        // Two runs that lock the same rows in one order cannot deadlock.
        cells.sort_by_key(|cell| (&cell.toolchain, &cell.layout));
        let inserts = cells.iter().map(|cell| {
            let insert = self.database.query(sql).bind(&lease.bundle);
            let insert = insert.bind(&cell.toolchain).bind(storable(&cell.layout));
            insert.bind(&cell.data)
        });
        self.end(lease, update, inserts.collect()).await
    }

    /// Gives up the lease by `update`, and runs `then` only if it was still held.
    async fn end(&self, lease: &Lease, update: Query, then: Vec<Query>) -> Result<()> {
        let mut transaction = self.database.writer.begin().await?;
        if update.execute(&mut *transaction).await?.rows_affected() > 0 {
            let clear = self.under(lease, "DELETE FROM events WHERE task = $1 AND lease = $2");
            clear.execute(&mut *transaction).await?;
            for statement in then {
                statement.execute(&mut *transaction).await?;
            }
        }
        transaction.commit().await?;
        self.announce(&lease.task);
        Ok(())
    }

    fn under(&self, lease: &Lease, sql: &'static str) -> Query {
        self.database.query(sql).bind(&lease.task).bind(&lease.id)
    }
}
