//! SQLite and PostgreSQL behind one kind of pool. Their differences are all in this file.

use std::time::Duration;

use futures_util::TryFutureExt;
use sqlx::any::{AnyArguments, AnyPoolOptions};
use sqlx::migrate::MigrateError;
use sqlx::{Any, AnyConnection, AnyPool, AssertSqlSafe, Connection, Executor};

use crate::{Error, Result};

pub type Query = sqlx::query::Query<'static, Any, AnyArguments>;

#[derive(Clone)]
pub struct Database {
    pub reader: AnyPool,
    /// SQLite has one writer at a time, and waiting for a pool is faster than retrying its lock.
    pub writer: AnyPool,
    is_sqlite: bool,
}

const SQLITE_SETTINGS: &str =
    "PRAGMA busy_timeout = 20000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL";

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
        // A pool would keep trying, and then report a timeout in place of the cause.
        AnyConnection::connect(url).await?.close().await?;
        let pool = |size| {
            AnyPoolOptions::new()
                .max_connections(size)
                .acquire_timeout(Duration::from_secs(20))
                .test_before_acquire(!is_sqlite)
                .after_connect(move |connection, _| {
                    Box::pin(async move {
                        if is_sqlite {
                            connection.execute(SQLITE_SETTINGS).await?;
                        }
                        Ok(())
                    })
                })
                .connect(url)
        };
        let writer = pool(if is_sqlite { 1 } else { 4 }).await?;
        // SQLite has no lock for migrations, so of two processes that start together one may fail.
        let migrator = sqlx::migrate!();
        match migrator
            .run(&writer)
            .or_else(|_| migrator.run(&writer))
            .await
        {
            Err(MigrateError::VersionMissing(_)) => return Err(Error::NewerDatabase),
            migrated => migrated.map_err(Error::Migration)?,
        }
        Ok(Self {
            reader: pool(4).await?,
            writer,
            is_sqlite,
        })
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

/// `text` as PostgreSQL can store it.
pub fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}
