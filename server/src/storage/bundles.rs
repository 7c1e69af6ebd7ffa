//! Bundles by id, and their outcomes. A bundle exists once it has a row, which follows its blob.

use bytes::Bytes;
use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;
use object_store::GetResult;
use repro_compare::plan::Place;
use repro_model::{Outcome, budget};
use repro_runner::Bundle;
use sqlx::Row;
use tokio::task::spawn_blocking;

use super::Storage;
use super::database::storable;
use crate::{Result, id};

type Chunks = BoxStream<'static, object_store::Result<Bytes>>;

impl Storage {
    /// Stores `bundle` and gives its id. Storing it again repairs a file that was lost or damaged,
    /// and starts its retention afresh.
    pub(crate) async fn put_bundle(&self, bundle: Bundle) -> Result<String> {
        let pack = move || (bundle.id(), bundle.test().name(), bundle.to_bytes());
        let (id, name, bytes) = spawn_blocking(pack).await?;
        let renew = self
            .database
            .query("UPDATE bundles SET created = {now} WHERE id = $1");
        let renewed = renew.bind(&id).execute(&self.database.writer).await?;
        if renewed.rows_affected() == 0 || !self.blobs.holds(&id, &bytes).await {
            self.blobs.put(&id, bytes.into()).await?;
            let sql = "INSERT INTO bundles (id, name, created) VALUES ($1, $2, {now})
                ON CONFLICT DO NOTHING";
            let insert = self.database.query(sql).bind(&id).bind(storable(&name));
            insert.execute(&self.database.writer).await?;
        }
        Ok(id)
    }

    /// Whether the bundle and its file are both there.
    pub(crate) async fn has_bundle(&self, id: &str) -> Result<bool> {
        Ok(self.bundle_name(id).await?.is_some() && self.blobs.has(id).await)
    }

    /// The name of the bundle's test, if there is such a bundle.
    pub(crate) async fn bundle_name(&self, id: &str) -> Result<Option<String>> {
        if !id::is_valid(id) {
            return Ok(None);
        }
        let select = self
            .database
            .query("SELECT name FROM bundles WHERE id = $1");
        let row = select.bind(id).fetch_optional(&self.database.reader);
        Ok(row.await?.map(|row| row.get(0)))
    }

    /// The size and the bytes of a bundle's file.
    pub(crate) async fn download(&self, id: &str) -> Result<Option<(u64, Chunks)>> {
        let found = self.open_blob(id).await?;
        Ok(found.map(|found| (found.meta.size, found.into_stream())))
    }

    pub(crate) async fn bundle_bytes(&self, id: &str) -> Result<Option<Bytes>> {
        match self.open_blob(id).await? {
            Some(found) => Ok(Some(found.bytes().await?)),
            None => Ok(None),
        }
    }

    async fn open_blob(&self, id: &str) -> Result<Option<GetResult>> {
        match self.bundle_name(id).await? {
            Some(_) => Ok(Some(self.blobs.get(id).await?)),
            None => Ok(None),
        }
    }

    /// Each outcome that a run has found for the bundle, with its toolchain's build. Many runs may
    /// have added to them, so together they are held to the budget of one.
    pub(crate) async fn cells(&self, bundle: &str) -> Result<Vec<(String, Outcome)>> {
        let sql = "SELECT toolchain, data, (SELECT COUNT(*) FROM cells WHERE bundle = $1)
            FROM cells WHERE bundle = $1";
        let select = self.database.query(sql).bind(bundle);
        let (mut rows, mut cells) = (select.fetch(&self.database.reader), Vec::new());
        while let Some(row) = rows.try_next().await? {
            let mut outcome: Outcome = serde_json::from_str(row.get(1))?;
            outcome.shorten(budget::per_cell(row.get::<i64, _>(2) as usize));
            cells.push((row.get(0), outcome));
        }
        Ok(cells)
    }

    pub(crate) async fn has_cell(&self, bundle: &str, place: &Place) -> Result<bool> {
        let sql = "SELECT bundle FROM cells
            WHERE bundle = $1 AND toolchain = $2 AND layout = COALESCE($3, layout)";
        let select = self.database.query(sql).bind(storable(bundle));
        let select = select
            .bind(&place.toolchain.hash)
            .bind(place.layout.as_ref().map(|it| storable(it.name())));
        Ok(select
            .fetch_optional(&self.database.reader)
            .await?
            .is_some())
    }
}
