//! Progress bars, on standard error.

use std::sync::Mutex;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use repro_sandbox::CompileProgress;
use repro_toolchain::{Amount, Progress};

use crate::terminal;

/// One bar that follows a job from phase to phase. Without a terminal it names each phase once.
#[derive(Default)]
pub struct Phases(Mutex<Option<(String, ProgressBar)>>);

impl Phases {
    pub fn report(&self, Progress { phase, amount }: Progress) {
        let mut current = self.0.lock().expect("nothing panics under this lock");
        if current.as_ref().is_none_or(|(name, _)| name != phase) {
            *current = None;
            let bar = bar(0).with_message(terminal::plain(phase).into_owned());
            if bar.is_hidden() {
                eprintln!("{}", bar.message());
            }
            bar.enable_steady_tick(Duration::from_millis(200));
            *current = Some((phase.to_owned(), bar));
        }
        let Some((_, bar)) = &*current else { return };
        let (template, done, total) = match amount {
            Amount::Unknown => ("{spinner} {msg} {elapsed}", 0, 0),
            Amount::Bytes { done, total } => {
                ("{msg} {wide_bar} {bytes}/{total_bytes}", done, total)
            }
            Amount::Steps { done, total } => ("{msg} {wide_bar} {percent}% {elapsed}", done, total),
        };
        bar.set_style(ProgressStyle::with_template(template).expect("a valid template"));
        bar.set_length(total);
        bar.set_position(done);
    }

    pub fn report_compile(
        &self,
        CompileProgress {
            toolchain,
            fraction,
        }: CompileProgress,
    ) {
        self.report(Progress {
            phase: &format!("Compiling {toolchain} for this machine, once"),
            amount: Amount::Steps {
                done: (fraction * 1000.0) as u64,
                total: 1000,
            },
        });
        if fraction >= 1.0 {
            self.clear();
        }
    }

    pub fn clear(&self) {
        *self.0.lock().expect("nothing panics under this lock") = None;
    }
}

/// A bar over `length` items that vanishes when it is dropped.
pub fn bar(length: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} {msg} {eta} left");
    ProgressBar::new(length as u64)
        .with_style(style.expect("a valid template"))
        .with_finish(ProgressFinish::AndClear)
}
