//! All that outlives a process: a database, and a store of blobs for the bundles.

mod blobs;
mod bundles;
mod database;
mod deletion;
mod expiry;
mod history;
mod jobs;
mod queue;
mod tokens;

use std::path::PathBuf;
use std::sync::Arc;

use repro_toolchain::Home;
use tokio::sync::{Notify, broadcast};

use self::blobs::{Blobs, private_folder};
use self::database::Database;
pub use self::expiry::Retention;
pub(crate) use self::jobs::{JobRecord, State, Submitted, Watcher};
pub(crate) use self::queue::{Lease, Wanted};
pub use self::tokens::Token;
use crate::Result;

/// Where the state is. What is not named is kept under `server/` in the home.
#[derive(Clone, Debug, Default)]
pub struct Location {
    /// `postgres://...` or `sqlite://...`.
    pub database: Option<String>,
    /// `s3://BUCKET/PREFIX`, or a folder.
    pub blobs: Option<String>,
}

#[derive(Clone)]
pub struct Storage {
    database: Database,
    blobs: Blobs,
    /// Tasks that this process has changed. Other processes' changes are found by polling.
    changes: broadcast::Sender<Arc<str>>,
    queued: Arc<Notify>,
}

impl Storage {
    /// Connects, and brings the database up to date.
    pub async fn open(home: &Home, location: &Location) -> Result<Self> {
        let own = own_folder(home);
        let url = match &location.database {
            Some(url) => url.clone(),
            None => {
                let file = url::Url::from_file_path(private_folder(&own)?.join("repro.db"));
                let file = file.expect("a canonical path is absolute");
                format!("sqlite://{}", file.path())
            }
        };
        Ok(Self {
            blobs: match location.blobs.as_deref() {
                Some(place) => Blobs::open(place)?,
                None => Blobs::in_folder(&own)?,
            },
            database: Database::open(&url).await?,
            changes: broadcast::Sender::new(1024),
            queued: Arc::default(),
        })
    }

    /// Fails if the bundles' store is not there, so that this shows at the start.
    pub async fn check_blobs(&self) -> Result<()> {
        self.blobs.check().await
    }

    fn announce(&self, task: &str) {
        let _ = self.changes.send(task.into());
    }
}

fn own_folder(home: &Home) -> PathBuf {
    home.data().join("server")
}
