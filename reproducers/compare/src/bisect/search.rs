//! The search itself, which knows nothing of what it probes.

use std::collections::BTreeMap;
use std::ops::Range;

/// What is known of a row of candidates, oldest first. `None` marks one that cannot be judged.
pub type Known<K> = BTreeMap<usize, Option<K>>;

/// Whether the oldest candidate is a bound that someone gave, or only where history begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Given,
    /// The search goes back from the newest in growing strides.
    Open,
    /// It goes back one at a time, so it finds the newest change and probes nothing older.
    Stepwise,
}

/// The candidate to probe next, or `None` once a change is pinned down or none can be found.
///
/// The change that it pins down leads to the result of the newest candidate that can be judged.
/// Inside a gap it takes the `cheap` candidates first, which come in order.
pub fn next<K: PartialEq>(
    count: usize,
    known: &Known<K>,
    start: Start,
    cheap: &[usize],
) -> Option<usize> {
    let unknown = |index: &usize| !known.contains_key(index);
    let newest = count.checked_sub(1)?;
    if unknown(&newest) {
        return Some(newest);
    }
    if let Some((before, after)) = changes(known).pop() {
        let inside = cheap
            .iter()
            .copied()
            .filter(|index| (before..after).contains(index));
        let inside = Vec::from_iter(inside.filter(unknown));
        let cheapest = inside.get(inside.len() / 2).copied();
        return cheapest.or_else(|| middle_of_widest_gap(known, before..after));
    }
    let stride = |power: u32| newest.saturating_sub(1 << power);
    let further_back = match start {
        Start::Given => Some(0).filter(unknown),
        Start::Open => (0..usize::BITS).map(stride).find(unknown),
        Start::Stepwise => (0..newest).rev().find(unknown),
    };
    further_back.or_else(|| {
        // Both ends agree, or an end cannot be judged and its neighbours must stand in for it.
        let mut judged = known
            .iter()
            .filter(|(_, key)| key.is_some())
            .map(|(index, _)| *index);
        let first = judged.next().unwrap_or(count);
        let last = judged.next_back().unwrap_or(first);
        middle_of_widest_gap(known, last..count).or_else(|| middle_of_widest_gap(known, 0..first))
    })
}

/// Each pair of judged candidates that differ and have no judged one between them, oldest first.
pub fn changes<K: PartialEq>(known: &Known<K>) -> Vec<(usize, usize)> {
    let judged = known
        .iter()
        .filter_map(|(index, key)| Some((*index, key.as_ref()?)));
    let judged = Vec::from_iter(judged);
    let differing = judged.windows(2).filter(|pair| pair[0].1 != pair[1].1);
    differing.map(|pair| (pair[0].0, pair[1].0)).collect()
}

/// Commits that do not build come in runs, so the next try keeps far from those that are known.
fn middle_of_widest_gap<K>(known: &Known<K>, range: Range<usize>) -> Option<usize> {
    let probed = Vec::from_iter(known.range(range.clone()).map(|(index, _)| *index));
    let starts = [range.start]
        .into_iter()
        .chain(probed.iter().map(|index| index + 1));
    let gaps = starts.zip(probed.iter().copied().chain([range.end]));
    let (start, end) = gaps
        .filter(|(start, end)| start < end)
        .max_by_key(|(start, end)| end - start)?;
    Some(start.midpoint(end - 1))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn search(row: &[Option<u8>], start: Start) -> Known<u8> {
        let mut known = Known::new();
        while let Some(index) = next(row.len(), &known, start, &[]) {
            assert!(
                known.insert(index, row[index]).is_none(),
                "probed {index} twice"
            );
        }
        known
    }

    #[test]
    fn only_the_last_gap_between_cheap_candidates_is_searched() {
        let (cheap, mut known) = ([0, 7, 40, 48, 90, 99], Known::new());
        while let Some(index) = next(100, &known, Start::Given, &cheap) {
            assert!(cheap.contains(&index) || (40..48).contains(&index));
            known.insert(index, Some(index > 42));
        }
        assert_eq!(changes(&known), [(42, 43)]);
    }

    fn start() -> impl Strategy<Value = Start> {
        prop_oneof![Just(Start::Given), Just(Start::Open)]
    }

    fn rows() -> impl Strategy<Value = Vec<Option<u8>>> {
        prop::collection::vec(prop::option::weighted(0.7, 0..3_u8), 0..40)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn what_is_found_is_a_real_change(row in rows(), start in start()) {
            let all = changes(&Known::from_iter(row.iter().copied().enumerate()));
            match changes(&search(&row, start)).pop() {
                Some(found) => prop_assert!(all.contains(&found)),
                None => {
                    let mut judged = row.iter().flatten();
                    let oldest = judged.next();
                    prop_assert!(judged.last().is_none_or(|newest| Some(newest) == oldest));
                }
            }
        }

        #[test]
        fn a_single_change_is_found_whatever_is_skipped(mut row in rows(), at in 0..40_usize, start in start()) {
            for (index, key) in row.iter_mut().enumerate() {
                *key = key.map(|_| u8::from(index >= at));
            }
            let all = changes(&Known::from_iter(row.iter().copied().enumerate()));
            prop_assert_eq!(changes(&search(&row, start)), all);
        }

        #[test]
        fn going_stepwise_finds_the_newest_change_and_stops_there(row in rows()) {
            let newest = changes(&Known::from_iter(row.iter().copied().enumerate())).pop();
            let known = search(&row, Start::Stepwise);
            prop_assert_eq!(changes(&known), Vec::from_iter(newest));
            prop_assert_eq!(known.len(), row.len() - newest.map_or(0, |(before, _)| before));
        }

        #[test]
        fn the_probes_are_logarithmic(count in 2..5000_usize, at in any::<prop::sample::Index>()) {
            let at = 1 + at.index(count - 1);
            let row = Vec::from_iter((0..count).map(|index| Some(u8::from(index >= at))));
            prop_assert!(search(&row, Start::Given).len() as u32 <= count.ilog2() + 3);
            prop_assert!(search(&row, Start::Open).len() as u32 <= 2 * (count - at).ilog2() + 4);
        }
    }
}
