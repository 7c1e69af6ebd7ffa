//! Pairs the rows of two texts, in time that grows only as they do.
//!
//! Myers's search is far from linear on texts that have little in common, so it gets one window at a
//! time. Rows that each text has just once keep the windows in step across a long insertion.

use std::collections::HashMap;

use similar::algorithms::{Capture, DiffHook, Replace};
use similar::{Algorithm, DiffOp, DiffTag, capture_diff};

const WINDOW: usize = 8192;

pub fn align(before: &[&str], after: &[&str]) -> Vec<DiffOp> {
    align_within(before, after, WINDOW)
}

fn align_within(before: &[&str], after: &[&str], window: usize) -> Vec<DiffOp> {
    let goals = anchors(before, after).into_iter();
    let mut goals = goals.chain([(before.len(), after.len())]).peekable();
    // It joins the operations of one kind that meet where windows do.
    let mut all = Replace::new(Capture::new());
    let mut at = (0, 0);
    while let Some(mut goal) = goals.next() {
        while let Some(further) = goals.next_if(|it| it.0 <= at.0 + window && it.1 <= at.1 + window)
        {
            goal = further;
        }
        while at != goal {
            let end = (goal.0.min(at.0 + window), goal.1.min(at.1 + window));
            let mut found = capture_diff(Algorithm::Myers, before, at.0..end.0, after, at.1..end.1);
            let start = std::mem::replace(&mut at, end);
            // A change at a window's end may be only rows whose partners lie beyond it.
            if let [.., same @ DiffOp::Equal { .. }, _] = found[..]
                && end != goal
                && same.old_range().end >= start.0 + window / 2
            {
                found.pop();
                at = (same.old_range().end, same.new_range().end);
            }
            for (tag, old, new) in found.iter().map(DiffOp::as_tag_tuple) {
                if tag == DiffTag::Equal {
                    let Ok(()) = all.equal(old.start, new.start, old.len());
                    continue;
                }
                if !old.is_empty() {
                    let Ok(()) = all.delete(old.start, old.len(), new.start);
                }
                if !new.is_empty() {
                    let Ok(()) = all.insert(old.end, new.start, new.len());
                }
            }
        }
    }
    let Ok(()) = all.finish();
    all.into_inner().into_ops()
}

/// The most rows that occur once in each text and in the same order, by their places in both.
fn anchors(before: &[&str], after: &[&str]) -> Vec<(usize, usize)> {
    let mut places = HashMap::<&str, [(usize, usize); 2]>::new();
    for (side, rows) in [before, after].into_iter().enumerate() {
        for (place, row) in rows.iter().enumerate() {
            let (count, last) = &mut places.entry(row).or_default()[side];
            (*count, *last) = (*count + 1, place);
        }
    }
    let pairs = Vec::from_iter(before.iter().filter_map(|row| match places[row] {
        [(1, old), (1, new)] => Some((old, new)),
        _ => None,
    }));
    // The last pair of the best run of each length, and the pair before each one in its run.
    let (mut ends, mut previous) = (Vec::<usize>::new(), Vec::new());
    for (index, pair) in pairs.iter().enumerate() {
        let length = ends.partition_point(|end| pairs[*end].1 < pair.1);
        previous.push(ends[..length].last().copied());
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let run = std::iter::successors(ends.last().copied(), |index| previous[*index]);
    let mut run = Vec::from_iter(run.map(|index| pairs[index]));
    run.reverse();
    run
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn changes(before: &str, after: &str) -> Vec<(usize, usize)> {
        let [before, after] = [before, after].map(|text| Vec::from_iter(text.split(' ')));
        let all = align_within(&before, &after, 8).into_iter();
        let changed = all.filter(|it| it.tag() != DiffTag::Equal);
        (changed.map(|it| (it.old_range().len(), it.new_range().len()))).collect()
    }

    #[test]
    fn windows_stay_in_step_after_an_insertion() {
        let (repeats, long) = ("a b c d e ".repeat(20), "x ".repeat(50));
        assert_eq!(changes(&repeats, &format!("x {repeats}")), [(0, 1)]);
        let with = |middle| format!("{repeats}{middle}once {repeats}");
        assert_eq!(changes(&with(""), &with(&long)), [(0, 50)]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn every_row_is_covered_once_and_in_order(before in "[a-p ]{0,90}", after in "[a-p ]{0,90}") {
            let [before, after] = [&before, &after].map(|text| Vec::from_iter(text.split("")));
            let (mut old, mut new) = (Vec::new(), Vec::new());
            for (tag, own, other) in align_within(&before, &after, 6).iter().map(DiffOp::as_tag_tuple) {
                prop_assert!(tag != DiffTag::Equal || before[own.clone()] == after[other.clone()]);
                old.extend(own);
                new.extend(other);
            }
            prop_assert!(old.into_iter().eq(0..before.len()) && new.into_iter().eq(0..after.len()));
        }
    }
}
