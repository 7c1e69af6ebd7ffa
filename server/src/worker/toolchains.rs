//! Keeps the toolchains that were used last loaded.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use repro_sandbox::Toolchain;
use repro_toolchain::Store;

use crate::task::Build;

/// Packs of single commits come and go, so not all that were ever used can stay.
const KEPT: usize = 12;

pub struct Toolchains {
    store: Store,
    recent: Mutex<VecDeque<Arc<Toolchain>>>,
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
