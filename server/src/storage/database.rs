//! SQLite and PostgreSQL behind one kind of pool. Their differences are all in this file.

use std::fs::OpenOptions;
use std::io::ErrorKind;
use std::os::unix::fs::OpenOptionsExt;
use std::time::Duration;

use futures_util::TryFutureExt;
use sqlx::SqlStr;
use sqlx::any::{AnyArguments, AnyPoolOptions};
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{Any, AnyConnection, AnyPool, AssertSqlSafe, Connection, Executor, Row};

use crate::{Error, Result};

pub type Query = sqlx::query::Query<'static, Any, AnyArguments>;

#[derive(Clone)]
pub struct Database {
    pub reader: AnyPool,
    /// SQLite has one writer at a time, and waiting for a pool is faster than retrying its lock.
    pub writer: AnyPool,
    is_sqlite: bool,
}

const SQLITE_SETTINGS: &str = "PRAGMA busy_timeout = 20000; PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 8388608";
/// The queue's statements wait for each other's rows. Under a stricter level they would fail.
const POSTGRES_SETTINGS: &str = "SET default_transaction_isolation = 'read committed'";

impl Database {
    pub async fn open(url: &str) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let is_sqlite = match url.split_once(':') {
            Some(("sqlite", _)) => true,
            Some(("postgres" | "postgresql", _)) => false,
            _ => {
                let problem = "the database's address must start with postgres:// or sqlite://";
                return Err(Error::Invalid(problem.to_owned()));
            }
        };
        let settings = match is_sqlite {
            true => create_file(url).map(|()| SQLITE_SETTINGS)?,
            false => POSTGRES_SETTINGS,
        };
        // A pool would keep trying, and then report a timeout in place of the cause.
        AnyConnection::connect(url).await?.close().await?;
        let pool = |size| {
            AnyPoolOptions::new()
                .max_connections(size)
                .acquire_timeout(Duration::from_secs(20))
                .test_before_acquire(!is_sqlite)
                .after_connect(move |connection, _| {
                    Box::pin(connection.execute(settings).map_ok(drop))
                })
                .connect(url)
        };
        let writer = pool(if is_sqlite { 1 } else { 4 }).await?;
        // SQLite has no lock for migrations, so of two processes that start together one may fail.
        let migrator = migrator();
        match migrator
            .run(&writer)
            .or_else(|_| migrator.run(&writer))
            .await
        {
            Err(MigrateError::VersionMissing(_)) => return Err(Error::NewerDatabase),
            migrated => migrated.map_err(Error::Migration)?,
        }
        let database = Self {
            reader: pool(4).await?,
            writer,
            is_sqlite,
        };
        if is_sqlite {
            database.make_file_shrink().await?;
        }
        Ok(database)
    }

    /// Has SQLite give free pages back at each commit. A file takes that setting by a rewrite.
    async fn make_file_shrink(&self) -> Result<()> {
        let setting = self.writer.fetch_one("PRAGMA auto_vacuum").await?;
        if setting.get::<i64, _>(0) == 0 {
            self.writer
                .execute("PRAGMA auto_vacuum = FULL; VACUUM")
                .await?;
            self.empty_log().await?;
        }
        Ok(())
    }

    /// Leaves no trace of deleted rows in SQLite's files. PostgreSQL's are its own to clean.
    pub async fn rewrite(&self) -> Result<()> {
        if self.is_sqlite {
            self.writer.execute("VACUUM").await?;
        }
        self.empty_log().await?.then_some(()).ok_or(Error::LogInUse)
    }

    /// Moves SQLite's write-ahead log into the database. False if a reader held on to it.
    pub async fn empty_log(&self) -> Result<bool> {
        if !self.is_sqlite {
            return Ok(true);
        }
        let checkpoint = self.writer.fetch_one("PRAGMA wal_checkpoint(TRUNCATE)");
        Ok(checkpoint.await?.get::<i64, _>(0) == 0)
    }

    /// In `sql`, `{now}` is the database's clock, which all hosts share, `{open}` tests for a task
    /// that has not ended, and `{skip_locked}` passes over rows that another worker is claiming.
    pub fn query(&self, sql: &'static str) -> Query {
        let (now, skip_locked) = match self.is_sqlite {
            true => ("CAST(unixepoch('subsec') * 1000 AS BIGINT)", ""),
            false => (
                "CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)",
                "FOR UPDATE SKIP LOCKED",
            ),
        };
        let sql = sql
            .replace("{now}", now)
            .replace("{open}", "state IN ('queued', 'running')")
            .replace("{skip_locked}", skip_locked);
        sqlx::query(AssertSqlSafe(sql))
    }
}

/// Makes an empty SQLite database that only this user can read, unless the file is there.
fn create_file(url: &str) -> Result<()> {
    if url.contains(":memory:") || url.contains("mode=memory") {
        let problem = "the database must be a file, since several connections share it";
        return Err(Error::Invalid(problem.to_owned()));
    }
    let options: SqliteConnectOptions = url.parse()?;
    let file = options.get_filename();
    match OpenOptions::new()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(file)
    {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => {
            Err(Error::io(format!("create {}", file.display()))(error))
        }
        _ => Ok(()),
    }
}

pub fn milliseconds(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

/// `text` as PostgreSQL can store it.
pub fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

/// Listed here, since sqlx's macro for it would have all of sqlx built twice.
fn migrator() -> Migrator {
    let files = [
        ("start", include_str!("../../migrations/0001_start.sql")),
        ("budgets", include_str!("../../migrations/0002_budgets.sql")),
        ("builds", include_str!("../../migrations/0003_builds.sql")),
    ];
    let migrations = (1..).zip(files).map(|(version, (name, sql))| {
        Migration::new(
            version,
            name.into(),
            MigrationType::Simple,
            SqlStr::from_static(sql),
            false,
        )
    });
    Migrator::with_migrations(migrations.collect())
}
