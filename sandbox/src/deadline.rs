//! When the work for a step must stop.

use std::time::{Duration, Instant};

use crate::{Cancel, Halt};

/// A time limit and a switch, either of which ends a step. The default one never comes.
#[derive(Clone, Debug, Default)]
pub struct Deadline {
    at: Option<Instant>,
    cancel: Cancel,
}

impl Deadline {
    pub fn after(time: Duration, cancel: Cancel) -> Self {
        let at = Instant::now().checked_add(time);
        Self { at, cancel }
    }

    /// Once this has failed it always does, so code that drops the error cannot hide it.
    pub fn check(&self) -> Result<(), Halt> {
        match self.at {
            _ if self.cancel.is_cancelled() => Err(Halt::Cancelled),
            Some(at) if Instant::now() >= at => Err(Halt::Timeout),
            _ => Ok(()),
        }
    }
}
