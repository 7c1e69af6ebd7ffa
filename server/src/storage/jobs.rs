//! The submitters' side of the queue. A *job* is one submitter's interest in a *task*.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sqlx::Row;
use sqlx::any::AnyRow;
use tokio::sync::broadcast;
use utoipa::ToSchema;

use super::Storage;
use super::database::milliseconds;
use crate::task::{Kind, Request};
use crate::{Result, id};

/// About how many bytes of rows and indexes a job takes, besides its request and its result.
const JOB_SIZE: i64 = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = JobState)]
pub enum State {
    Queued,
    Running,
    Done,
    Failed,
    Cancelled,
}

pub struct JobRecord {
    pub id: String,
    pub task: String,
    pub bundle: String,
    pub state: State,
    /// Names the current attempt.
    pub lease: Option<String>,
    pub error: Option<String>,
    /// Markdown.
    pub report: Option<String>,
    /// JSON.
    pub result: Option<String>,
}

pub enum Submitted {
    Job(JobRecord),
    NoBundle,
    QueueFull,
}

/// Wakes when a task may have changed.
pub struct Watcher {
    changes: broadcast::Receiver<Arc<str>>,
    pause: Duration,
}

impl State {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

impl Storage {
    /// The task of an equal request, done or not. It serves as its own job, which costs no write.
    pub(crate) async fn known_job(&self, request: &Request) -> Result<Option<JobRecord>> {
        let sql = "SELECT id, id, bundle, state, lease, error, report, result FROM tasks
            WHERE fingerprint = $1";
        let select = self.database.query(sql).bind(request.fingerprint());
        let row = select.fetch_optional(&self.database.reader).await?;
        row.as_ref().map(JobRecord::read).transpose()
    }

    /// Queues `request`, or joins an equal one. One client may fill a quarter of the queue.
    pub(crate) async fn submit(
        &self,
        request: &Request,
        client: &str,
        capacity: u32,
    ) -> Result<Submitted> {
        let (database, job, new_task) = (&self.database, id::random(), id::random());
        let mut transaction = database.writer.begin().await?;
        // The update also locks an equal task, so that it is not cancelled while this job joins.
        let sql = "INSERT INTO tasks
                (id, fingerprint, bundle, kind, client, request, time_limit, memory_limit, size,
                    needs, state, created, turn)
            VALUES ($1, $2, $3, $4, $5, $6, $8, $9, octet_length($6) + $10, $11, 'queued', {now}, 1 + COALESCE(
                (SELECT MAX(turn) FROM tasks WHERE {open} AND client = $5),
                (SELECT MIN(turn) FROM tasks WHERE {open} AND state = 'queued' AND is_long = 0),
                0))
            ON CONFLICT (fingerprint) DO UPDATE SET size = tasks.size + $10
            RETURNING CAST($7 AS TEXT), id, bundle, state, lease, error, report, result";
        let insert = database
            .query(sql)
            .bind(&new_task)
            .bind(request.fingerprint())
            .bind(&request.bundle)
            .bind(request.order.kind().as_str())
            .bind(client)
            .bind(serde_json::to_string(request)?)
            .bind(&job)
            .bind(milliseconds(request.order.limits().time))
            .bind(request.order.limits().memory as i64)
            .bind(JOB_SIZE)
            .bind(request.order.need() as i64);
        let record = match insert.fetch_all(&mut *transaction).await {
            Err(sqlx::Error::Database(error)) if error.is_foreign_key_violation() => {
                return Ok(Submitted::NoBundle);
            }
            rows => JobRecord::read(&rows?[0])?,
        };
        if record.task == new_task {
            let sql = "SELECT COUNT(*), COUNT(CASE WHEN client = $1 THEN 1 END)
                FROM tasks WHERE {open}";
            let counts = database.query(sql).bind(client);
            let counts = counts.fetch_one(&mut *transaction).await?;
            let (all, own): (i64, i64) = (counts.get(0), counts.get(1));
            if all > capacity.into() || own > capacity.div_ceil(4).into() {
                return Ok(Submitted::QueueFull);
            }
        }
        let insert = database.query("INSERT INTO jobs (id, task) VALUES ($1, $2)");
        let insert = insert.bind(&job).bind(&record.task);
        insert.execute(&mut *transaction).await?;
        transaction.commit().await?;
        self.queued.notify_one();
        Ok(Submitted::Job(record))
    }

    pub(crate) async fn job(&self, kind: Kind, id: &str) -> Result<Option<JobRecord>> {
        if !id::is_valid(id) {
            return Ok(None);
        }
        let sql = "SELECT jobs.id, task, bundle,
                CASE WHEN is_cancelled = 1 THEN 'cancelled' ELSE state END,
                lease, error, report, result
            FROM jobs JOIN tasks ON tasks.id = task WHERE jobs.id = $1 AND kind = $2
            UNION ALL SELECT id, id, bundle, state, lease, error, report, result
            FROM tasks WHERE id = $1 AND kind = $2";
        let select = self.database.query(sql).bind(id).bind(kind.as_str());
        let row = select.fetch_optional(&self.database.reader).await?;
        row.as_ref().map(JobRecord::read).transpose()
    }

    pub(crate) async fn request_of(&self, job: &JobRecord) -> Result<Option<Request>> {
        let select = self
            .database
            .query("SELECT request FROM tasks WHERE id = $1");
        let row = select
            .bind(&job.task)
            .fetch_optional(&self.database.reader)
            .await?;
        Ok(row
            .map(|row| serde_json::from_str(row.get(0)))
            .transpose()?)
    }

    /// Cancels a job that has not ended, and its task if no other job wants it.
    pub(crate) async fn cancel(&self, job: &JobRecord) -> Result<()> {
        let database = &self.database;
        let mut transaction = database.writer.begin().await?;
        let lock = database.query("UPDATE tasks SET state = state WHERE id = $1 AND {open}");
        let locked = lock.bind(&job.task).execute(&mut *transaction).await?;
        if locked.rows_affected() == 0 {
            return Ok(());
        }
        let leave = database.query("UPDATE jobs SET is_cancelled = 1 WHERE id = $1");
        leave.bind(&job.id).execute(&mut *transaction).await?;
        for sql in [
            "UPDATE tasks SET state = 'cancelled', fingerprint = NULL, lease = NULL WHERE id = $1
                AND NOT EXISTS (SELECT id FROM jobs WHERE task = $1 AND is_cancelled = 0)",
            "DELETE FROM events WHERE task IN (SELECT id FROM tasks WHERE id = $1 AND lease IS NULL)",
        ] {
            let statement = database.query(sql).bind(&job.task);
            statement.execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
        self.announce(&job.task);
        Ok(())
    }

    /// The events of the job's current attempt, after the first `seen`.
    pub(crate) async fn events(&self, job: &JobRecord, seen: usize) -> Result<Vec<String>> {
        let sql = "SELECT data FROM events WHERE task = $1 AND lease = $2 AND number >= $3
            ORDER BY number";
        let select = self.database.query(sql).bind(&job.task);
        let select = select.bind(&job.lease).bind(seen as i64);
        let rows = select.fetch_all(&self.database.reader).await?;
        Ok(rows.iter().map(|row| row.get(0)).collect())
    }

    /// How many tasks are queued, and how many are running.
    pub(crate) async fn backlog(&self) -> Result<(i64, i64)> {
        let sql = "SELECT COUNT(CASE WHEN state = 'queued' THEN 1 END),
            COUNT(CASE WHEN state = 'running' THEN 1 END) FROM tasks WHERE {open}";
        let row = self.database.query(sql).fetch_one(&self.database.reader);
        Ok(row.await.map(|row| (row.get(0), row.get(1)))?)
    }

    /// Call this before reading a task, so that no change falls in between.
    pub(crate) fn watch(&self) -> Watcher {
        Watcher {
            changes: self.changes.subscribe(),
            pause: Duration::from_millis(25),
        }
    }
}

impl JobRecord {
    fn read(row: &AnyRow) -> Result<Self> {
        let state = serde_json::from_value(row.try_get::<String, _>(3)?.into())?;
        let only_if = |wanted, column| match state == wanted {
            true => row.try_get(column),
            false => Ok(None),
        };
        Ok(Self {
            id: row.try_get(0)?,
            task: row.try_get(1)?,
            bundle: row.try_get(2)?,
            state,
            lease: row.try_get(4)?,
            error: only_if(State::Failed, 5)?,
            report: only_if(State::Done, 6)?,
            result: only_if(State::Done, 7)?,
        })
    }
}

impl Watcher {
    const LONGEST_PAUSE: Duration = Duration::from_millis(400);

    pub async fn changed(&mut self, task: &str) {
        let changes = &mut self.changes;
        let announced = async { while changes.recv().await.is_ok_and(|other| &*other != task) {} };
        if tokio::time::timeout(self.pause, announced).await.is_err() {
            self.pause = Self::LONGEST_PAUSE.min(self.pause * 3 / 2);
        }
    }
}
