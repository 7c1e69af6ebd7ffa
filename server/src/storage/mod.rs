//! All that outlives a process: a database, and a store of blobs for the bundles.

mod bundles;
mod database;
mod jobs;
mod queue;
mod tokens;

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use object_store::ObjectStore;
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::prefix::PrefixStore;
use repro_toolchain::Home;
use tokio::sync::{Notify, broadcast};

use self::database::Database;
pub(crate) use self::jobs::{JobRecord, State, Submitted, Watcher};
pub(crate) use self::queue::{Lease, Wanted};
use crate::{Error, Result};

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
    blobs: Arc<dyn ObjectStore>,
    /// Tasks that this process has changed. Other processes' changes are found by polling.
    changes: broadcast::Sender<Arc<str>>,
    queued: Arc<Notify>,
}

impl Storage {
    /// Connects, and brings the database up to date.
    pub async fn open(home: &Home, location: &Location) -> Result<Self> {
        let own = home.data().join("server");
        let url = match &location.database {
            Some(url) => url.clone(),
            None => {
                let file = url::Url::from_file_path(private_folder(&own)?.join("repro.db"));
                let file = file.expect("a canonical path is absolute");
                format!("sqlite://{}?mode=rwc", file.path())
            }
        };
        Ok(Self {
            blobs: match location.blobs.as_deref() {
                Some(place) => open_blobs(place)?,
                None => open_folder(&own)?,
            },
            database: Database::open(&url).await?,
            changes: broadcast::Sender::new(1024),
            queued: Arc::default(),
        })
    }

    fn announce(&self, task: &str) {
        let _ = self.changes.send(task.into());
    }
}

fn open_blobs(place: &str) -> Result<Arc<dyn ObjectStore>> {
    match place.split_once("://") {
        None => open_folder(Path::new(place)),
        Some(("s3", path)) => {
            let (bucket, prefix) = path.split_once('/').unwrap_or((path, ""));
            let store = AmazonS3Builder::from_env().with_bucket_name(bucket);
            Ok(Arc::new(PrefixStore::new(store.build()?, prefix)))
        }
        Some((scheme, _)) => Err(Error::Invalid(format!(
            "bundles cannot be kept at {scheme}://; name a folder or s3://BUCKET/PREFIX"
        ))),
    }
}

fn open_folder(folder: &Path) -> Result<Arc<dyn ObjectStore>> {
    let store = LocalFileSystem::new_with_prefix(private_folder(folder)?)?;
    Ok(Arc::new(store.with_fsync(true)))
}

fn private_folder(folder: &Path) -> Result<PathBuf> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    created
        .and_then(|()| folder.canonicalize())
        .map_err(Error::io(format!("create {}", folder.display())))
}
