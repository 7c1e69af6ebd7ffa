//! What each suite's `lit.cfg.py` sets up, as `scripts/lit/profiles.py` took it from real lit.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use repro_model::Suite;

/// One line of a profile. Its value may hold placeholders such as `<prefix>`.
#[derive(Clone, Copy, Debug)]
pub struct Fact {
    pub kind: &'static str,
    pub name: &'static str,
    pub value: &'static str,
}

/// The facts that hold for one suite and release.
#[derive(Debug, Default)]
pub struct Profile {
    pub facts: Vec<Fact>,
    by_name: HashMap<(&'static str, &'static str), Fact>,
}

const FILES: [(&str, &str); 4] = [
    (Suite::CLANG, include_str!("../profiles/clang.tsv")),
    (Suite::LLVM, include_str!("../profiles/llvm.tsv")),
    ("lld", include_str!("../profiles/lld.tsv")),
    ("MLIR", include_str!("../profiles/mlir.tsv")),
];

/// Whether repro knows how `suite` is configured. Other suites' RUN lines need a log to expand them.
pub fn has_profile(suite: &Suite) -> bool {
    *suite == Suite::standalone() || FILES.iter().any(|(name, _)| *name == suite.name)
}

impl Profile {
    /// A suite with no profile of its own gets clang's and LLVM's, and lld's features.
    pub fn of(suite: &Suite, release: u32) -> Arc<Self> {
        type Key = (Option<usize>, u32);
        static MADE: LazyLock<Mutex<HashMap<Key, Arc<Profile>>>> = LazyLock::new(Mutex::default);
        let own = FILES.iter().position(|(name, _)| *name == suite.name);
        let mut made = MADE.lock().unwrap_or_else(PoisonError::into_inner);
        let make = || {
            let of = |index: usize| select(FILES[index].1, release);
            let facts = own.map(of).unwrap_or_else(|| {
                let features = of(2).into_iter().filter(|fact| fact.kind == "feature");
                of(0).into_iter().chain(of(1)).chain(features).collect()
            });
            let by_name = facts
                .iter()
                .map(|fact| ((fact.kind, fact.name), *fact))
                .collect();
            Arc::new(Self { facts, by_name })
        };
        made.entry((own, release)).or_insert_with(make).clone()
    }

    pub fn get(&self, kind: &str, name: &str) -> Option<Fact> {
        let by_name: &HashMap<(&str, &str), Fact> = &self.by_name;
        by_name.get(&(kind, name)).copied()
    }
}

/// A test may be older or newer than the toolchain, so it gets every name that any release has. Each
/// means what it does in the first release from `wanted` on that has it, or else in the newest.
fn select(file: &'static str, wanted: u32) -> Vec<Fact> {
    let rows = file.lines().filter_map(|line| {
        let mut fields = line.splitn(4, '\t');
        let releases = fields
            .next()?
            .split(' ')
            .filter_map(|it| it.parse::<u32>().ok());
        let distance = releases
            .map(|it| (it < wanted, it.abs_diff(wanted)))
            .min()?;
        let (kind, name, value) = (fields.next()?, fields.next()?, fields.next()?);
        Some((distance, Fact { kind, name, value }))
    });
    let (rows, mut nearest) = (Vec::from_iter(rows), HashMap::new());
    for (distance, fact) in &rows {
        let known = nearest.entry((fact.kind, fact.name)).or_insert(*distance);
        *known = (*known).min(*distance);
    }
    let rows = rows
        .into_iter()
        .filter(|(distance, fact)| nearest[&(fact.kind, fact.name)] == *distance);
    rows.map(|(_, fact)| fact).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_means_what_it_does_in_the_nearest_release() {
        let file = "16 19\ttext\t%a\told\n22\ttext\t%a\tnew\n16\ttext\t%gone\tkept\n";
        let values =
            |release| Vec::from_iter(select(file, release).iter().map(|it| it.value)).join(" ");
        assert_eq!(
            [11, 19, 20, 23].map(values),
            ["old kept", "old kept", "new kept", "new kept"]
        );
    }
}
