//! Bundles by id, and their outcomes. A bundle exists once it has a row, which follows its blob.

use bytes::Bytes;
use futures_util::stream::BoxStream;
use object_store::{GetResult, ObjectStoreExt};
use object_store::path::Path;
use repro_reproducers::Bundle;
use sqlx::Row;
use tokio::task::spawn_blocking;

use super::Storage;
use crate::{Result, id};

type Chunks = BoxStream<'static, object_store::Result<Bytes>>;

impl Storage {
    /// Stores `bundle` and gives its id.
    pub(crate) async fn put_bundle(&self, bundle: Bundle) -> Result<String> {
        let (id, bundle) = spawn_blocking(move || (bundle.id(), bundle)).await?;
        if !self.has_bundle(&id).await? {
            let bytes = spawn_blocking(move || bundle.to_bytes()).await?;
            self.blobs.put(&blob(&id), bytes.into()).await?;
            let sql = "INSERT INTO bundles (id, created) VALUES ($1, {now}) ON CONFLICT DO NOTHING";
            let insert = self.database.query(sql).bind(&id);
            insert.execute(&self.database.writer).await?;
        }
        Ok(id)
    }

    pub(crate) async fn has_bundle(&self, id: &str) -> Result<bool> {
        let select = self.database.query("SELECT id FROM bundles WHERE id = $1");
        let row = select.bind(id).fetch_optional(&self.database.reader);
        Ok(id::is_valid(id) && row.await?.is_some())
    }

    /// The size and the bytes of a bundle's file.
    pub(crate) async fn download(&self, id: &str) -> Result<Option<(u64, Chunks)>> {
        let found = self.open_blob(id).await?;
        Ok(found.map(|found| (found.meta.size, found.into_stream())))
    }

    pub(crate) async fn bundle(&self, id: &str) -> Result<Option<Bundle>> {
        let Some(found) = self.open_blob(id).await? else {
            return Ok(None);
        };
        let bytes = found.bytes().await?;
        let bundle = spawn_blocking(move || Bundle::from_bytes(&bytes));
        Ok(Some(bundle.await??))
    }

    async fn open_blob(&self, id: &str) -> Result<Option<GetResult>> {
        match self.has_bundle(id).await? {
            true => Ok(Some(self.blobs.get(&blob(id)).await?)),
            false => Ok(None),
        }
    }

    /// The toolchain's build and the JSON of each outcome that a run has found for the bundle.
    pub(crate) async fn cells(&self, bundle: &str) -> Result<Vec<(String, String)>> {
        let sql = "SELECT toolchain, data FROM cells WHERE bundle = $1";
        let select = self.database.query(sql).bind(bundle);
        let rows = select.fetch_all(&self.database.reader).await?;
        Ok(rows.iter().map(|row| (row.get(0), row.get(1))).collect())
    }

    /// Deletes a bundle with its jobs and results, and says whether it was there.
    pub async fn delete_bundle(&self, id: &str) -> Result<bool> {
        if !id::is_valid(id) {
            return Ok(false);
        }
        let delete = self.database.query("DELETE FROM bundles WHERE id = $1");
        let deleted = delete.bind(id).execute(&self.database.writer).await?;
        match self.blobs.delete(&blob(id)).await {
            Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(deleted.rows_affected() > 0),
            Err(error) => Err(error.into()),
        }
    }
}

fn blob(id: &str) -> Path {
    Path::from(format!("bundles/{id}.tar.zst"))
}
