//! What Ctrl-C and `kill` do: the program deletes its unfinished files, and ends by that signal.

use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context as _, Result};
use repro_sandbox::Cancel;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

static WORK_TO_STOP: Mutex<Option<Cancel>> = Mutex::new(None);
static POSTPONED_SIGNAL: AtomicI32 = AtomicI32::new(0);

pub fn watch() -> Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM]).context("cannot watch for Ctrl-C")?;
    let watcher = std::thread::Builder::new().spawn(move || {
        for signal in signals.forever() {
            let mut work = WORK_TO_STOP.lock().unwrap_or_else(PoisonError::into_inner);
            match work.take() {
                Some(work) => {
                    POSTPONED_SIGNAL.store(signal, Ordering::SeqCst);
                    work.cancel();
                }
                // `timeout` sends each signal twice, and the second must not cost the result.
                None if POSTPONED_SIGNAL.load(Ordering::SeqCst) != 0 => {}
                None => end_by(signal),
            }
        }
    });
    watcher.map(drop).context("cannot watch for Ctrl-C")
}

/// Makes a signal only stop `work`, so that the command can save what it has before it ends.
pub fn stops(work: &Cancel) {
    *WORK_TO_STOP.lock().unwrap_or_else(PoisonError::into_inner) = Some(work.clone());
}

/// Ends the program if a signal stopped its work. A shell leaves its loop only for a program that
/// the signal itself ended.
pub fn end_if_stopped() {
    match POSTPONED_SIGNAL.load(Ordering::SeqCst) {
        0 => {}
        signal => end_by(signal),
    }
}

pub fn end_by(signal: i32) -> ! {
    repro_disk::remove_unfinished_and(|| {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        std::process::exit(128 + signal)
    })
}
