//! Finds the edits between two lists of lines. The result never depends on a clock.

use std::cell::Cell;
use std::collections::HashMap;
use std::hash::{Hash, Hasher};

use similar::{Algorithm, DiffOp};

use super::pace::{Pace, abandon, unless_abandoned};

/// `similar`'s usual search works on a copy of its input, where nothing can interrupt it. It gets
/// no more than this many lines, not counting those that both lists start and end with.
const MAX_UNINTERRUPTED_LINES: usize = 40_000;
/// Enough to find a few thousand scattered changes in lists of any length.
const COMPARISONS: usize = 20_000_000;
const COMPARISONS_PER_LINE: usize = 8;

/// The edits that make `right` of `left`. If finding few of them takes too many comparisons, they
/// replace everything from the first difference to the last.
pub fn between<T: AsRef<[u8]>>(pace: &Pace, left: &[T], right: &[T]) -> Vec<DiffOp> {
    let total = left.len() + right.len();
    let budget = Budget {
        pace,
        comparisons: Cell::new(COMPARISONS + COMPARISONS_PER_LINE * total),
    };
    let mut numbers = HashMap::with_capacity(total);
    let [left, right] = [left, right].map(|lines| {
        Vec::from_iter(lines.iter().map(|text| {
            pace.spend(text.as_ref().len());
            let unused = numbers.len();
            let number = *numbers.entry(text.as_ref()).or_insert(unused);
            let budget = &budget;
            Line { number, budget }
        }))
    });
    drop(numbers);

    let is_same = |(left, right): &(&Line, &Line)| left.number == right.number;
    let before = left.iter().zip(&right).take_while(is_same).count();
    let ends = (left[before..].iter().rev()).zip(right[before..].iter().rev());
    let after = ends.take_while(is_same).count();
    let algorithm = match total - 2 * (before + after) {
        0..=MAX_UNINTERRUPTED_LINES => Algorithm::Myers,
        _ => Algorithm::RawMyers,
    };
    let search = || similar::capture_diff_slices(algorithm, &left, &right);
    unless_abandoned(search).unwrap_or_else(|Exhausted| {
        let equal = |old_index, new_index, len| DiffOp::Equal {
            old_index,
            new_index,
            len,
        };
        let (left_end, right_end) = (left.len() - after, right.len() - after);
        let middle = DiffOp::Replace {
            old_index: before,
            old_len: left_end - before,
            new_index: before,
            new_len: right_end - before,
        };
        vec![
            equal(0, 0, before),
            middle,
            equal(left_end, right_end, after),
        ]
    })
}

struct Budget<'a> {
    pace: &'a Pace,
    comparisons: Cell<usize>,
}

struct Exhausted;

/// Stands for a line in the search, and pays for each comparison. Equal lines have one number.
struct Line<'a> {
    number: usize,
    budget: &'a Budget<'a>,
}

impl PartialEq for Line<'_> {
    fn eq(&self, other: &Self) -> bool {
        let Budget { pace, comparisons } = self.budget;
        pace.spend(0);
        comparisons.set((comparisons.get().checked_sub(1)).unwrap_or_else(|| abandon(Exhausted)));
        self.number == other.number
    }
}

impl Eq for Line<'_> {}

impl Hash for Line<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.number.hash(hasher);
    }
}
