//! Keeps the toolchains that were used last loaded.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use repro_sandbox::Toolchain;
use repro_sandbox::manifest::Manifest;
use repro_toolchain::Store;
use serde::{Deserialize, Serialize};

use crate::id;

/// Packs of single commits come and go, so not all that were ever used can stay.
const KEPT: usize = 12;

/// One build of a toolchain, since a name can be built again.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Build {
    pub name: String,
    pub hash: String,
}

pub struct Toolchains {
    store: Store,
    recent: Mutex<VecDeque<Arc<Toolchain>>>,
}

impl From<&Manifest> for Build {
    fn from(manifest: &Manifest) -> Self {
        let modules = Vec::from_iter(manifest.modules().map(|module| &module.sha256));
        Self {
            name: manifest.name.clone(),
            hash: id::hash(serde_json::json!([manifest.name, modules]).to_string()),
        }
    }
}

impl Toolchains {
    pub fn new(store: Store) -> Self {
        Self {
            store,
            recent: Mutex::default(),
        }
    }

    /// The very toolchain that the server chose, fetched from the mirror if it is not installed.
    pub fn open(&self, wanted: &Build) -> Result<Arc<Toolchain>, String> {
        let name = &wanted.name;
        let is_wanted = |toolchain: &Toolchain| toolchain.description().id == wanted.hash;
        // The cause can name a path or a mirror, which are not for clients to see.
        let unusable = |cause: &dyn std::error::Error| {
            tracing::error!("{cause}");
            format!("{name} cannot be used on this server; its log has the cause")
        };
        let folder = self.store.install(name, &|_| {});
        let folder = folder.map_err(|error| unusable(&error))?;
        let mut recent = crate::lock(&self.recent);
        let place = recent.iter().position(|toolchain| is_wanted(toolchain));
        let toolchain = match place.and_then(|place| recent.remove(place)) {
            Some(toolchain) => toolchain,
            None => Toolchain::open(&folder, &self.store.home().compiled())
                .map_err(|error| unusable(&error))?
                .into(),
        };
        if !is_wanted(&toolchain) {
            return Err(format!(
                "the worker's {name} is another build than the server's"
            ));
        }
        recent.push_front(toolchain.clone());
        recent.truncate(KEPT);
        Ok(toolchain)
    }
}
