//! Tries inputs, and remembers the smallest on which the claim holds.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use repro_runner::RunOptions;

use super::case::Case;
use super::{Progress, Reducer};

pub struct Search {
    pub case: Arc<Case>,
    pub options: RunOptions,
    started: Instant,
    time: Duration,
    on_progress: Arc<dyn Fn(Progress) + Send + Sync>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    best: String,
    answers: HashMap<blake3::Hash, bool>,
    attempts: usize,
    asks_all: bool,
}

/// Bytes of the input, and what to put in their place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit(pub Vec<(Range<usize>, String)>);

impl Edit {
    pub fn replace(range: Range<usize>, text: &str) -> Self {
        Self(vec![(range, text.to_owned())])
    }
}

impl Search {
    pub fn new(reducer: &Reducer, case: Arc<Case>, best: String) -> Self {
        let mut options = RunOptions {
            cancel: reducer.stop.clone(),
            ..reducer.options.clone()
        };
        options.limits.time = case.patience;
        Self {
            case,
            options,
            started: Instant::now(),
            time: reducer.time,
            on_progress: reducer.on_progress.clone(),
            state: Mutex::new(State {
                best,
                ..State::default()
            }),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn start_again_with_all(&self, best: String) {
        let mut state = self.state();
        state.answers.retain(|_, holds| !*holds);
        (state.best, state.asks_all) = (best, true);
    }

    pub fn best(&self) -> String {
        self.state().best.clone()
    }

    pub fn progress(&self) -> Progress {
        let state = self.state();
        Progress {
            attempts: state.attempts,
            lines: count_lines(&self.case.heading) + count_lines(&state.best),
        }
    }

    pub fn time_left(&self) -> Duration {
        self.time.saturating_sub(self.started.elapsed())
    }

    pub fn interruption(&self) -> Option<String> {
        match self.options.cancel.is_cancelled() {
            true => Some("it was interrupted".to_owned()),
            false => (self.time_left().is_zero())
                .then(|| format!("its {} seconds ran out", self.time.as_secs())),
        }
    }

    fn holds(&self, input: &str) -> bool {
        let (hash, asks_all) = (blake3::hash(input.as_bytes()), self.state().asks_all);
        if let Some(known) = self.state().answers.get(&hash) {
            return *known;
        }
        let holds = self.case.holds(input, asks_all, &self.options);
        let mut state = self.state();
        state.answers.insert(hash, holds);
        state.attempts += 1;
        holds
    }

    /// Makes `input` the best, if the claim holds on it.
    pub fn offer(&self, input: String) -> bool {
        let holds = self.holds(&input);
        if holds {
            self.state().best = input;
        }
        (self.on_progress)(self.progress());
        holds
    }

    /// Makes as many as it can of the edits that `find` sees in the best input. It tries them in
    /// runs of `run` at first, and then in ever shorter ones. What is used comes after what it
    /// uses, so it goes from the end.
    pub fn edit(&self, run: usize, find: impl FnOnce(&str) -> Vec<Edit>) {
        let base = self.best();
        let (mut pending, mut made, mut text) = (find(&base), Vec::<Edit>::new(), base.clone());
        let mut run = run.min(pending.len());
        while run > 0 {
            let mut end = pending.len();
            while end > 0 && self.interruption().is_none() {
                // Each core tries one run, on the guess that those before it will fail.
                let ends = (1..=end)
                    .rev()
                    .step_by(run)
                    .take(rayon::current_num_threads());
                let runs = Vec::from_iter(ends.map(|end| end.saturating_sub(run)..end));
                let attempt = |run: &Range<usize>| {
                    let new = apply(&base, made.iter().chain(&pending[run.clone()]));
                    (new == text || self.holds(&new)).then(|| (run.clone(), new))
                };
                end = runs[runs.len() - 1].start;
                if let Some((run, new)) = runs.par_iter().find_map_first(attempt) {
                    end = run.start;
                    made.extend(pending.drain(run));
                    self.state().best.clone_from(&new);
                    text = new;
                }
                (self.on_progress)(self.progress());
            }
            run = (run / 2).min(pending.len());
        }
    }
}

/// Of two changes that overlap, the one that starts first is made.
fn apply<'a>(base: &str, edits: impl Iterator<Item = &'a Edit>) -> String {
    let mut changes = Vec::from_iter(edits.flat_map(|edit| &edit.0));
    changes.sort_by_key(|(range, _)| (range.start, usize::MAX - range.end));
    let (mut text, mut done) = (String::with_capacity(base.len()), 0);
    for (range, new) in changes {
        if range.start >= done {
            text.extend([&base[done..range.start], new]);
            done = range.end;
        } else if new.is_empty() {
            done = done.max(range.end);
        }
    }
    text + &base[done..]
}

pub fn count_lines(text: &str) -> usize {
    text.lines().filter(|line| !line.trim().is_empty()).count()
}
