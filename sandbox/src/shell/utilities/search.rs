//! Searches for a regular expression in a way that a deadline can stop.
//!
//! The `regex` crate cannot be interrupted, and one search can take as long as the pattern's size
//! times the text's. So it gets the searches for which that product is small, which is nearly all.
//! For the others we step through its automaton ourselves, and count the work as we go. We also do
//! so to find where a match ends: POSIX wants the longest, and the crate gives the first alternative.

use std::cell::RefCell;
use std::ops::Range;

use regex::bytes::{Regex, RegexBuilder};
use regex_automata::nfa::thompson::{self, NFA, State};
use regex_automata::util::primitives::StateID;
use regex_automata::util::syntax;

use super::pace::Pace;

pub struct Pattern {
    regex: Regex,
    automaton: NFA,
    stepper: RefCell<Stepper>,
}

/// Where a match and each of its groups start and end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Found([Option<usize>; 2 * MAX_GROUPS]);

/// The whole match, and the nine groups that a replacement can name.
pub const MAX_GROUPS: usize = 10;
/// Compiling cannot be interrupted either.
pub const MAX_PATTERN_BYTES: usize = 128 << 10;
/// At worst, this much takes the `regex` crate about a tenth of a second.
const MAX_UNINTERRUPTED_WORK: usize = 1 << 23;
const MAX_AUTOMATON_BYTES: usize = 10 << 20;
const CACHE_BYTES: usize = 512 << 10;

impl Pattern {
    /// Compiles an expression in the syntax of the `regex` crate, to match bytes.
    pub fn new(expression: &str, ignore_case: bool) -> Option<Self> {
        let syntax = syntax::Config::new()
            .unicode(false)
            .utf8(false)
            .dot_matches_new_line(true)
            .case_insensitive(ignore_case);
        let limits = thompson::Config::new()
            .utf8(false)
            .nfa_size_limit(Some(MAX_AUTOMATON_BYTES));
        let automaton = (NFA::compiler().syntax(syntax).configure(limits))
            .build(expression)
            .ok()?;
        let regex = RegexBuilder::new(expression)
            .unicode(false)
            .dot_matches_new_line(true)
            .case_insensitive(ignore_case)
            .dfa_size_limit(CACHE_BYTES)
            .build()
            .ok()?;
        (regex.captures_len() <= MAX_GROUPS).then(|| Self {
            regex,
            automaton,
            stepper: RefCell::default(),
        })
    }

    /// About how much memory this holds once it has been used.
    pub fn size(&self) -> usize {
        let threads = 4 * self.automaton.states().len() * size_of::<Found>();
        4 * self.automaton.memory_usage() + threads + 2 * CACHE_BYTES
    }

    pub fn is_match(&self, pace: &Pace, text: &[u8]) -> bool {
        match self.admit(pace, text.len()) {
            true => self.regex.is_match(text),
            false => self.step_through(pace, text, 0).is_some(),
        }
    }

    /// The matches that do not overlap, from the left.
    pub fn matches(&self, pace: &Pace, text: &[u8]) -> impl Iterator<Item = Found> {
        let mut previous_end = None;
        std::iter::from_fn(move || {
            let mut found = self.find(pace, text, previous_end.unwrap_or(0))?;
            if let Some(end) = previous_end.filter(|end| found.whole().end == *end) {
                // An empty match cannot stand where the previous one ended.
                found = self.find(pace, text, end + 1)?;
            }
            previous_end = Some(found.whole().end);
            Some(found)
        })
    }

    fn find(&self, pace: &Pace, text: &[u8], from: usize) -> Option<Found> {
        if !self.admit(pace, text.len().checked_sub(from)?) {
            return self.step_through(pace, text, from);
        }
        let groups = self.regex.captures_at(text, from)?;
        let whole = groups.get_match();
        if whole.end() < text.len() {
            return self.step_through(pace, text, whole.start());
        }
        let mut found = Found::default();
        for (index, group) in groups.iter().enumerate() {
            found.0[2 * index] = group.map(|group| group.start());
            found.0[2 * index + 1] = group.map(|group| group.end());
        }
        Some(found)
    }

    /// Whether the `regex` crate may search `length` bytes. If so, its worst case is counted.
    fn admit(&self, pace: &Pace, length: usize) -> bool {
        let work = (length + 1).saturating_mul(self.automaton.states().len());
        let is_short = work <= MAX_UNINTERRUPTED_WORK;
        pace.spend(if is_short { work } else { 0 });
        is_short
    }

    fn step_through(&self, pace: &Pace, text: &[u8], from: usize) -> Option<Found> {
        (self.stepper.borrow_mut()).search(&self.automaton, pace, text, from)
    }
}

impl Found {
    pub fn whole(&self) -> Range<usize> {
        self.group(0).unwrap_or_default()
    }

    pub fn group(&self, index: usize) -> Option<Range<usize>> {
        Some(self.0[2 * index]?..self.0[2 * index + 1]?)
    }
}

/// A Pike machine: it follows every path through the automaton at once, one byte at a time.
#[derive(Default)]
struct Stepper {
    /// The paths that wait for the next byte, the preferred one first.
    paths: Vec<(StateID, Found)>,
    /// For each state, the last round in which a path reached it. Only the first to do so goes on.
    reached: Vec<u64>,
    round: u64,
    branches: Vec<(StateID, Found)>,
}

impl Stepper {
    fn search(&mut self, automaton: &NFA, pace: &Pace, text: &[u8], from: usize) -> Option<Found> {
        self.reached.resize(automaton.states().len(), 0);
        self.paths.clear();
        self.round += 1;
        let (mut best, mut waiting) = (None::<Found>, Vec::new());
        for at in from..=text.len() {
            if best.is_none() {
                let start = (automaton.start_anchored(), Found::default());
                self.follow(automaton, pace, text, at, start);
            } else if self.paths.is_empty() {
                break;
            }
            self.round += 1;
            std::mem::swap(&mut waiting, &mut self.paths);
            for (state, found) in waiting.drain(..) {
                // Paths that started earlier come first.
                if best.is_some_and(|best| best.0[0] < found.0[0]) {
                    break;
                }
                let next = match automaton.state(state) {
                    State::ByteRange { trans } => trans.matches(text, at).then_some(trans.next),
                    State::Sparse(transitions) => transitions.matches(text, at),
                    State::Dense(transitions) => transitions.matches(text, at),
                    // It is a match, and longer or further left than any so far.
                    _ => {
                        best = Some(found);
                        None
                    }
                };
                if let Some(next) = next {
                    self.follow(automaton, pace, text, at + 1, (next, found));
                }
            }
        }
        best
    }

    /// Adds every path that goes on from `start` without taking a byte.
    fn follow(
        &mut self,
        automaton: &NFA,
        pace: &Pace,
        text: &[u8],
        at: usize,
        start: (StateID, Found),
    ) {
        self.branches.push(start);
        while let Some((state, mut found)) = self.branches.pop() {
            pace.spend(0);
            if std::mem::replace(&mut self.reached[state.as_usize()], self.round) == self.round {
                continue;
            }
            match automaton.state(state) {
                State::Fail => {}
                State::Look { look, next } => {
                    if automaton.look_matcher().matches(*look, text, at) {
                        self.branches.push((*next, found));
                    }
                }
                State::Union { alternates } => {
                    let last_first = alternates.iter().rev();
                    self.branches.extend(last_first.map(|next| (*next, found)));
                }
                State::BinaryUnion { alt1, alt2 } => {
                    self.branches.extend([(*alt2, found), (*alt1, found)]);
                }
                State::Capture { next, slot, .. } => {
                    found.0[slot.as_usize()] = Some(at);
                    self.branches.push((*next, found));
                }
                _ => self.paths.push((state, found)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::deadline::Deadline;

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            cases: 1000,
            ..Config::default()
        })]

        #[test]
        fn both_ways_to_search_agree(
            expression in r"(([ab.]|\[\^a\]|\(([ab]\*?\|?){1,3}\))[*+?]?|\||\^|\$|\\b){1,6}",
            text in "[ab ]{0,12}",
        ) {
            let (pace, text) = (Pace::new(Deadline::default()), text.as_bytes());
            let pattern = Pattern::new(&expression, false).unwrap();
            for from in 0..=text.len() {
                let stepped = pattern.step_through(&pace, text, from);
                prop_assert_eq!(stepped, pattern.find(&pace, text, from));
            }
        }
    }
}
