//! Runs a script's lines in order, or at once where nobody could tell.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use repro_lit::RunLine;
use repro_model::{Signature, Step};
use repro_sandbox::{Halt, Limit, Shell, Unsupported};

use super::RunOptions;
use crate::{record, signature};

#[derive(Default)]
pub struct Finished {
    pub steps: Vec<Step>,
    pub signature: Option<Signature>,
    pub halt: Option<Halt>,
    pub doubt: Option<Unsupported>,
}

struct Attempt {
    step: Step,
    signature: Option<Signature>,
    halt: Option<Halt>,
    doubt: Option<Unsupported>,
    changed: bool,
    /// The bytes of text that its record holds.
    size: u64,
}

struct Runner<'a> {
    options: &'a RunOptions,
    /// The time that all lines have taken so far.
    spent: Mutex<Duration>,
    /// The bytes of text that their records hold.
    kept: AtomicU64,
}

/// Lines that look independent each run on a copy of the sandbox. A copy's result stands only if
/// every line before it left its own copy unchanged, so the guess never decides the outcome.
pub fn run(
    shell: &mut Shell,
    lines: &[RunLine],
    options: &RunOptions,
    mut parallel: bool,
) -> Finished {
    let runner = Runner {
        options,
        spent: Mutex::default(),
        kept: AtomicU64::default(),
    };
    let (mut finished, mut kept) = (Finished::default(), 0);
    while let rest @ [next, ..] = &lines[finished.steps.len()..] {
        let is_independent =
            |line: &&RunLine| parallel && !line.command.contains(&options.mounts.build);
        // Attempts whose results did not stand do not count.
        runner.kept.store(kept, Ordering::Relaxed);
        let attempts = match rest.iter().take_while(is_independent).count() {
            0 | 1 => vec![(runner.attempt(shell, next), None)],
            count => runner.attempt_all(shell, &rest[..count]),
        };
        // Which line reaches the limit on output must not depend on which thread came first.
        if attempts.len() > 1 && runner.kept.load(Ordering::Relaxed) > options.limits.output {
            parallel = false;
            continue;
        }
        for (attempt, changed_copy) in attempts {
            kept += attempt.size;
            let succeeded = attempt.step.ending.is_success();
            finished.steps.push(attempt.step);
            finished.doubt = finished.doubt.or(attempt.doubt);
            finished.signature = attempt.signature;
            finished.halt = attempt.halt;
            if !succeeded {
                return finished;
            }
            if let Some(copy) = changed_copy {
                *shell = copy;
                shell.cancel = options.cancel.clone();
                parallel = false;
                break;
            }
        }
    }
    finished
}

impl Runner<'_> {
    fn attempt(&self, shell: &mut Shell, line: &RunLine) -> Attempt {
        let spent = || self.spent.lock().expect("nothing panics under this lock");
        let time = self.options.limits.time.saturating_sub(*spent());
        let started = Instant::now();
        let mut ran = shell.run(&line.command, line.line, time);
        *spent() += started.elapsed();
        let (size, value) = (
            record::size_of(&ran, self.options.capture),
            self.options.limits.output,
        );
        if self.kept.fetch_add(size, Ordering::Relaxed) + size > value && ran.exit.is_ok() {
            let limit = Limit::Output;
            ran.exit = Err(Unsupported::Limit { limit, value }.into());
            ran.files.clear();
        }
        Attempt {
            step: record::step(line, &ran, self.options.capture),
            signature: signature::of(line.line, &ran),
            halt: ran.exit.err(),
            doubt: ran.doubt,
            changed: ran.changed,
            size,
        }
    }

    /// Each attempt, with its copy of the sandbox if it changed that.
    fn attempt_all(&self, shell: &Shell, lines: &[RunLine]) -> Vec<(Attempt, Option<Shell>)> {
        let switches = Vec::from_iter(lines.iter().map(|_| self.options.cancel.child()));
        let attempt = |(index, line)| {
            let mut copy = shell.fork();
            copy.cancel.clone_from(&switches[index]);
            let attempt: Attempt = self.attempt(&mut copy, line);
            let ends_batch = attempt.changed || !attempt.step.ending.is_success();
            if ends_batch && !copy.cancel.is_cancelled() {
                switches[index + 1..]
                    .iter()
                    .for_each(|switch| switch.cancel());
            }
            let copy = attempt.changed.then_some(copy);
            (attempt, copy)
        };
        lines
            .par_iter()
            .with_max_len(1)
            .enumerate()
            .map(attempt)
            .collect()
    }
}
