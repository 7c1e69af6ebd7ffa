//! The toolchains on offer, remembered so that few requests read a manifest or ask a mirror.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use repro_compare::plan::{Pin, Plan, PlanError, Resolved};
use repro_sandbox::{Description, Kind};
use repro_toolchain::{Folders, Store};
use tokio::task::spawn_blocking;

use crate::task::json;
use crate::{Result, id, lock};

/// How long a mirror's index is believed. Installing or removing a toolchain shows at once.
const FRESH_FOR: Duration = Duration::from_secs(300);
const MAX_PLANS: usize = 1000;
/// A folder can be built again at any time, and nothing tells of it.
const FOLDERS_FRESH_FOR: Duration = Duration::from_secs(1);

pub struct Catalog {
    store: Store,
    current: tokio::sync::Mutex<Option<Arc<Snapshot>>>,
}

pub struct Snapshot {
    /// Packs, then native toolchains, each oldest first.
    pub available: Vec<Description>,
    /// What `all` means.
    pub releases: Vec<Description>,
    store: Store,
    plans: Mutex<HashMap<String, Resolved>>,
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
        let has_folders = matches!(&self.store.folders, Folders::Only(named) if !named.is_empty());
        let fresh_for = if has_folders {
            FOLDERS_FRESH_FOR
        } else {
            FRESH_FOR
        };
        let mut current = self.current.lock().await;
        if let Some(snapshot) = &*current
            && snapshot.folder_changed == folder_changed
            && snapshot.taken.elapsed() < fresh_for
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
        let (listed, mirror_error) = store.catalog()?;
        mirror_error.inspect(|error| tracing::warn!("{error}"));
        let available = Vec::from_iter(listed.into_iter().map(|it| it.description));
        let packs = || {
            available
                .iter()
                .filter(|it| it.kind == Kind::Pack)
                .cloned()
                .collect()
        };
        Ok(Self {
            releases: store.releases_of(store.kind()).unwrap_or_else(|_| packs()),
            available,
            store,
            plans: Mutex::default(),
            taken: Instant::now(),
            folder_changed,
        })
    }

    pub fn newest(&self) -> Result<Pin> {
        Ok(self
            .releases
            .last()
            .map(Pin::from)
            .ok_or(repro_toolchain::Error::NoToolchains)?)
    }

    /// The toolchains that these names or versions mean, as in a plan.
    pub async fn pins(&self, specs: Vec<String>) -> Result<Vec<Pin>> {
        let store = self.store.clone();
        let pin = move |spec: &String| Ok(Pin::from(&store.resolve(Some(spec))?));
        let all = move || specs.iter().map(pin).collect::<Result<_, PlanError>>();
        Ok(spawn_blocking(all).await??)
    }

    pub async fn resolve(&self, plan: Plan) -> Result<Resolved> {
        let key = id::hash(json(&plan));
        if let Some(resolved) = lock(&self.plans).get(&key) {
            return Ok(resolved.clone());
        }
        let store = self.store.clone();
        let resolved = spawn_blocking(move || plan.resolve(&store)).await??;
        let mut plans = lock(&self.plans);
        if plans.len() < MAX_PLANS && !resolved.gives_layouts() {
            plans.insert(key, resolved.clone());
        }
        Ok(resolved)
    }
}
