//! The failures of the logs that were posted.

use futures_util::TryStreamExt;
use repro_triage::{History, Posted};
use sqlx::Row;

use super::Storage;
use crate::task::json;
use crate::{Result, id};

const KEPT: i64 = 20_000;
/// A failure is compared with so many of the newest logs, and with those of its base.
const COMPARED: i64 = 2000;

impl Storage {
    pub(crate) async fn remember(&self, log: &Posted) -> Result<()> {
        let (database, data) = (&self.database, json(log));
        let sql = "INSERT INTO logs (id, commit_hash, created, data) VALUES ($1, $2, {now}, $3)
            ON CONFLICT DO NOTHING";
        let insert = database.query(sql).bind(id::hash(&data));
        let insert = insert.bind(&log.label.commit).bind(&data);
        insert.execute(&database.writer).await?;
        let sql = "DELETE FROM logs WHERE created <
            (SELECT created FROM logs ORDER BY created DESC LIMIT 1 OFFSET $1)";
        database
            .query(sql)
            .bind(KEPT)
            .execute(&database.writer)
            .await?;
        Ok(())
    }

    /// What other logs say about the failures of `own`.
    pub(crate) async fn history(&self, own: &Posted, base: &str) -> Result<History> {
        let sql = "SELECT data FROM logs WHERE commit_hash = $1
                OR id IN (SELECT id FROM logs ORDER BY created DESC LIMIT $2)
            ORDER BY created";
        let select = self.database.query(sql).bind(base).bind(COMPARED);
        let (mut rows, mut logs) = (select.fetch(&self.database.reader), Vec::new());
        while let Some(row) = rows.try_next().await? {
            logs.push(serde_json::from_str::<Posted>(row.get(0))?.narrowed_to(own));
        }
        Ok(History { logs })
    }
}
