//! The toolchains on offer, remembered so that a request reads no manifest and asks no mirror.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use repro_sandbox::manifest::Manifest;
use repro_toolchain::Store;
use tokio::task::spawn_blocking;

use crate::toolchains::Build;
use crate::{Result, lock};

/// How long a mirror's index is believed. Installing or removing a toolchain shows at once.
const FRESH_FOR: Duration = Duration::from_secs(300);
const MAX_SPECS: usize = 1000;

pub struct Catalog {
    store: Store,
    current: tokio::sync::Mutex<Option<Arc<Snapshot>>>,
}

pub struct Snapshot {
    /// Oldest first, as are `releases`.
    pub available: Vec<Manifest>,
    pub releases: Vec<Manifest>,
    store: Store,
    selected: Mutex<HashMap<Option<String>, Manifest>>,
    taken: Instant,
    folder_changed: Option<SystemTime>,
}

impl Catalog {
    pub fn new(store: Store) -> Self {
        Self {
            store,
            current: Default::default(),
        }
    }

    pub async fn snapshot(&self) -> Result<Arc<Snapshot>> {
        let folder = self.store.home().toolchains().metadata();
        let folder_changed = folder.and_then(|folder| folder.modified()).ok();
        let mut current = self.current.lock().await;
        if let Some(snapshot) = &*current
            && snapshot.folder_changed == folder_changed
            && snapshot.taken.elapsed() < FRESH_FOR
        {
            return Ok(snapshot.clone());
        }
        let store = self.store.clone();
        let snapshot = spawn_blocking(move || Snapshot::take(store, folder_changed)).await??;
        Ok(current.insert(Arc::new(snapshot)).clone())
    }
}

impl Snapshot {
    fn take(store: Store, folder_changed: Option<SystemTime>) -> Result<Self> {
        let available = store.available().or_else(|error| {
            tracing::warn!("{error}");
            store.installed()
        })?;
        Ok(Self {
            releases: store.releases().unwrap_or_else(|_| available.clone()),
            available,
            store,
            selected: Mutex::default(),
            taken: Instant::now(),
            folder_changed,
        })
    }

    /// What `all` means.
    pub fn all(&self) -> Result<&[Manifest]> {
        match self.releases.is_empty() {
            true => Err(repro_toolchain::Error::NoToolchains.into()),
            false => Ok(&self.releases),
        }
    }

    pub async fn build(&self, spec: Option<&str>) -> Result<Build> {
        Ok(Build::from(&self.select(spec).await?))
    }

    /// The toolchain that a name or a version means; by default the newest.
    pub async fn select(&self, spec: Option<&str>) -> Result<Manifest> {
        let spec = spec.map(str::to_owned);
        if let Some(manifest) = lock(&self.selected).get(&spec) {
            return Ok(manifest.clone());
        }
        let (store, wanted) = (self.store.clone(), spec.clone());
        let manifest = spawn_blocking(move || store.select(wanted.as_deref())).await??;
        let mut selected = lock(&self.selected);
        if selected.len() < MAX_SPECS {
            selected.insert(spec, manifest.clone());
        }
        Ok(manifest)
    }
}
