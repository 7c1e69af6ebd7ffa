//! Bounds how many bundles and logs are unpacked in memory at once.

use std::sync::Arc;

use repro_runner::Bundle;
use tokio::sync::OwnedSemaphorePermit;

use super::{App, Problem};
use crate::Error;

/// Hold this for as long as the unpacked data.
pub struct Room {
    app: App,
    permit: Arc<OwnedSemaphorePermit>,
}

impl Room {
    pub async fn enter(app: &App) -> Self {
        let permit = app.rooms.clone().acquire_owned().await;
        Self {
            app: app.clone(),
            permit: Arc::new(permit.expect("it is never closed")),
        }
    }

    /// Runs `work` where it may block. It keeps the room even if the client goes away.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let permit = self.permit.clone();
        let finished = tokio::task::spawn_blocking(move || (work(), permit).0).await;
        finished.map_err(Error::from)?
    }

    pub async fn load(&self, id: &str) -> Result<Bundle, Problem> {
        let bytes = self.app.storage.bundle_bytes(id).await?;
        let bytes = bytes.ok_or_else(|| Problem::not_found("bundle"))?;
        let unpack = move || Ok(Bundle::from_bytes(&bytes).map_err(Error::from)?);
        self.run(unpack).await
    }
}
