//! Keeps the storage from growing for ever.

use std::time::Duration;

use sqlx::Row;

use super::Storage;
use super::database::milliseconds;
use crate::Result;

/// What a server keeps.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// Bytes of jobs and their results. The oldest go first, and running again brings them back.
    pub results: u64,
    /// How long a bundle stays after its last upload, if not for ever.
    pub bundles: Option<Duration>,
}

impl Storage {
    /// Removes what `retention` does not keep, a little at a time so that other writes get a turn.
    pub(crate) async fn expire(&self, retention: Retention) -> Result<()> {
        let mut removed = 0;
        if let Some(age) = retention.bundles {
            removed += self.expire_bundles(age).await?;
        }
        removed += self.expire_results(retention.results).await?;
        if removed > 0 {
            self.database.empty_log().await?;
        }
        Ok(())
    }

    async fn expire_bundles(&self, age: Duration) -> Result<u64> {
        // The age is tested on the row itself too, in case an upload renews it meanwhile.
        let sql = "DELETE FROM bundles WHERE created < {now} - $1 AND id = (
                SELECT id FROM bundles WHERE created < {now} - $1
                    AND id NOT IN (SELECT bundle FROM tasks WHERE {open})
                LIMIT 1)
            RETURNING id";
        let mut removed = 0;
        loop {
            let delete = self.database.query(sql).bind(milliseconds(age));
            let Some(row) = delete.fetch_all(&self.database.writer).await?.pop() else {
                return Ok(removed);
            };
            self.blobs.delete(row.get(0)).await?;
            removed += 1;
        }
    }

    async fn expire_results(&self, budget: u64) -> Result<u64> {
        let database = &self.database;
        let sql = "SELECT MAX(created) FROM (
                SELECT created, SUM(size) OVER (ORDER BY created DESC) AS with_newer FROM (
                    SELECT created, size FROM tasks WHERE NOT {open}
                    UNION ALL SELECT created, size FROM cells) AS results) AS totals
            WHERE with_newer > $1";
        let select = database.query(sql).bind(budget as i64);
        let newest_to_go: Option<i64> = select.fetch_one(&database.reader).await?.get(0);
        let Some(newest_to_go) = newest_to_go else {
            return Ok(0);
        };
        let mut removed = 0;
        for sql in [
            "DELETE FROM tasks WHERE id IN (
                SELECT id FROM tasks WHERE created <= $1 AND NOT {open} LIMIT 32)",
            "DELETE FROM cells WHERE (bundle, toolchain, layout) IN (
                SELECT bundle, toolchain, layout FROM cells WHERE created <= $1 LIMIT 32)",
        ] {
            loop {
                let delete = database.query(sql).bind(newest_to_go);
                match delete.execute(&database.writer).await?.rows_affected() {
                    0 => break,
                    count => removed += count,
                }
            }
        }
        Ok(removed)
    }
}
