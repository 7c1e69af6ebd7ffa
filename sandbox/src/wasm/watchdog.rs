//! Stops processes whose step has run out of time or was cancelled.

use std::sync::{Arc, Condvar, Mutex, Once, PoisonError};
use std::time::Duration;

use super::memory::Slot;
use crate::lock;
use crate::step::StepState;

const TICK: Duration = Duration::from_millis(20);

static WATCHED: Mutex<Watched> = Mutex::new(Watched {
    processes: Vec::new(),
    asleep: false,
});
static WAKE: Condvar = Condvar::new();

struct Watched {
    processes: Vec<(Arc<Slot>, Arc<StepState>)>,
    asleep: bool,
}

/// Keeps one process under watch until it is dropped.
pub struct Watch(Arc<Slot>);

impl Watch {
    pub fn new(slot: &Arc<Slot>, step: &Arc<StepState>) -> Self {
        static START: Once = Once::new();
        START.call_once(|| drop(std::thread::spawn(patrol)));
        let mut watched = lock(&WATCHED);
        watched.processes.push((slot.clone(), step.clone()));
        if watched.asleep {
            WAKE.notify_one();
        }
        Self(slot.clone())
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let processes = &mut lock(&WATCHED).processes;
        processes.retain(|(slot, _)| !Arc::ptr_eq(slot, &self.0));
    }
}

fn patrol() {
    loop {
        std::thread::sleep(TICK);
        let mut watched = lock(&WATCHED);
        watched.asleep = true;
        watched = WAKE
            .wait_while(watched, |watched| watched.processes.is_empty())
            .unwrap_or_else(PoisonError::into_inner);
        watched.asleep = false;
        for (slot, step) in &watched.processes {
            if step.is_interrupted() {
                slot.revoke();
            }
        }
    }
}
