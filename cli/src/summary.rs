//! What `repro lit` prints about its tests, in lit's form.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use repro_lit::report::Entry;
use repro_model::Status;

use crate::terminal::{self, plain, say};

const STARS: &str = "********************";
/// How many reasons and slow tests are listed.
const LISTED: usize = 20;

pub fn print_entry(entry: &Entry, position: usize, total: usize, with_output: bool) {
    let name = entry.name();
    say!(
        "{}: {} ({position} of {total})",
        terminal::status(entry.status),
        plain(&name)
    );
    if with_output {
        let ending = if entry.status.is_failure() {
            "FAILED"
        } else {
            "RESULTS"
        };
        say!(
            "{STARS} TEST '{}' {ending} {STARS}\n{}\n{STARS}",
            plain(&name),
            plain(&entry.output)
        );
    }
}

/// Of the `total` tests, those with no entry were never started.
pub fn print_counts(
    entries: &[Entry],
    total: usize,
    elapsed: Duration,
    quiet: bool,
    lists_unsupported: bool,
) {
    let mut groups = BTreeMap::<Status, Vec<&Entry>>::new();
    for entry in entries
        .iter()
        .filter(|entry| !quiet || entry.status.is_failure())
    {
        groups.entry(entry.status).or_default().push(entry);
    }
    for (status, group) in groups.iter().filter(|(status, _)| {
        status.is_failure() || (lists_unsupported && **status == Status::Unsupported)
    }) {
        say!("{STARS}\n{} Tests ({}):", heading(*status), group.len());
        group
            .iter()
            .for_each(|entry| say!("  {}", plain(&entry.name())));
        say!();
    }
    if !quiet {
        say!("\nTesting Time: {:.2}s", elapsed.as_secs_f64());
    }
    say!("\nTotal Discovered Tests: {total}");
    if total > entries.len() {
        say!("  Skipped: {}", total - entries.len());
    }
    let width = groups
        .keys()
        .map(|status| heading(*status).len())
        .max()
        .unwrap_or(0);
    for (status, group) in groups {
        let share = 100.0 * group.len() as f64 / total as f64;
        say!(
            "  {:width$}: {} ({share:.2}%)",
            heading(status),
            group.len()
        );
    }
}

pub fn print_slowest(entries: &[Entry]) {
    let mut slowest = Vec::from_iter(entries);
    slowest.sort_by_key(|entry| Reverse(entry.elapsed));
    say!("\nSlowest Tests:");
    for entry in slowest.iter().take(LISTED) {
        say!(
            "{:.2}s: {}",
            entry.elapsed.as_secs_f64(),
            plain(&entry.name())
        );
    }
}

pub fn print_reasons<'a>(reasons: impl Iterator<Item = &'a str>) {
    let mut counts = BTreeMap::<_, usize>::new();
    reasons.for_each(|reason| *counts.entry(reason).or_default() += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| Reverse(*count));
    let rest: usize = counts.iter().skip(LISTED).map(|(_, count)| count).sum();
    counts.truncate(LISTED);
    counts.extend((rest > 0).then_some(("other reasons", rest)));
    if !counts.is_empty() {
        say!("\nWhy tests are unsupported:");
    }
    for (reason, count) in counts {
        say!("{count:>7}  {}", plain(reason));
    }
}

fn heading(status: Status) -> &'static str {
    match status {
        Status::Pass => "Passed",
        Status::Xfail => "Expectedly Failed",
        Status::Unsupported => "Unsupported",
        Status::Unresolved => "Unresolved",
        Status::Timeout => "Timed Out",
        Status::Fail => "Failed",
        Status::Xpass => "Unexpectedly Passed",
    }
}
