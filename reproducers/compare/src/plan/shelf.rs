//! Keeps the toolchains that were used last open.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use repro_sandbox::Toolchain;
use repro_toolchain::Store;

use super::error::PlanError;
use super::resolved::Pin;

/// Packs of single commits come and go, so not all that were ever used can stay.
const KEPT: usize = 24;

pub struct Shelf {
    store: Store,
    recent: Mutex<VecDeque<Arc<Toolchain>>>,
}

impl Shelf {
    pub fn new(store: Store) -> Self {
        Self {
            store,
            recent: Mutex::default(),
        }
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The very build that `pin` names, which is fetched if it is not installed.
    pub fn open(&self, pin: &Pin) -> Result<Arc<Toolchain>, PlanError> {
        let is_pinned = |toolchain: &Toolchain| Pin::from(toolchain.description()) == *pin;
        // Asked each time, since the toolchain may have been removed or built again.
        let fresh = Arc::new(self.store.open(&self.store.resolve(Some(&pin.name))?)?);
        if !is_pinned(&fresh) {
            return Err(PlanError::Rebuilt(pin.name.clone()));
        }
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        let place = recent.iter().position(|toolchain| is_pinned(toolchain));
        let toolchain = place
            .and_then(|place| recent.remove(place))
            .unwrap_or(fresh);
        recent.push_front(toolchain.clone());
        recent.truncate(KEPT);
        Ok(toolchain)
    }

    /// The open toolchains, the last used first.
    pub fn opened(&self) -> Vec<Arc<Toolchain>> {
        let recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        recent.iter().cloned().collect()
    }
}
