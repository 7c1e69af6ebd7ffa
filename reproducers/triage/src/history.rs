//! What the logs of other commits say about a failure. This needs no run, so it also serves lldb's
//! tests, unit tests and build errors.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use repro_import::Case;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Verdict;

/// A log with more failures than this shows a broken machine, and is remembered only in part.
const MAX_MARKS: usize = 2000;

/// Where a log is from.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Label {
    /// A full hash.
    pub commit: String,
    pub builder: String,
    /// What all versions of one change have in common, such as a pull request's number.
    pub change: Option<String>,
}

/// What is remembered of a log. It has none of the log's text.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Posted {
    #[serde(flatten)]
    pub label: Label,
    /// Whether a test that it does not list can be taken to have passed.
    pub is_complete: bool,
    /// A hash of each failure's name, with a hash of its diagnostic.
    pub marks: BTreeMap<String, String>,
}

/// Logs in the order in which they were posted.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct History {
    pub logs: Vec<Posted>,
}

impl Posted {
    /// A label with no builder takes the one that the log names.
    pub fn of(mut label: Label, cases: &[Case]) -> Self {
        let named = cases.iter().find_map(|case| match case {
            Case::Lit(failure) => failure.origin.builder.clone(),
            _ => None,
        });
        if label.builder.is_empty() {
            label.builder = named.unwrap_or_default();
        }
        let ran_tests = cases.iter().all(|case| matches!(case, Case::Lit(_)));
        Self {
            label,
            is_complete: ran_tests && cases.len() <= MAX_MARKS,
            marks: cases.iter().take(MAX_MARKS).map(mark).collect(),
        }
    }

    /// Without the failures that `other` does not have.
    pub fn narrowed_to(mut self, other: &Self) -> Self {
        self.marks.retain(|name, _| other.marks.contains_key(name));
        self
    }
}

impl History {
    /// Drops the logs that `has_change`, since they cannot clear it.
    pub(crate) fn leave_out(&mut self, own: &Label, mut has_change: impl FnMut(&str) -> bool) {
        self.logs.retain(|Posted { label, marks, .. }| {
            let is_version = label.change.is_some() && label.change == own.change;
            // Asking git about every clean log would be slow, and a pass is a pass either way.
            label.commit != own.commit
                && !is_version
                && (marks.is_empty() || !has_change(&label.commit))
        });
    }

    /// Whether this builder's log of `commit` is known, and free of the failure.
    pub(crate) fn is_clear(&self, case: &Case, builder: &str, commit: &str) -> bool {
        let name = mark(case).0;
        let is_its = |log: &&Posted| log.label.commit == commit && log.label.builder == builder;
        let last = self.logs.iter().rfind(is_its);
        last.is_some_and(|log| log.is_complete && !log.marks.contains_key(&name))
    }

    /// One sighting on another change clears nothing, as it may be a version of this one.
    pub(crate) fn judge(&self, case: &Case, base: &str) -> Option<(Verdict, String)> {
        let (name, diagnostic) = mark(case);
        let shows = |log: &Posted| log.marks.get(&name) == Some(&diagnostic);
        let sightings = Vec::from_iter(
            self.logs
                .iter()
                .filter(|log| shows(log))
                .map(|it| &it.label),
        );
        if sightings.iter().any(|label| label.commit == base) {
            let evidence = "the base's log has the same failure";
            return Some((Verdict::AlreadyFailing, evidence.to_owned()));
        }
        let changes = sightings
            .iter()
            .map(|it| it.change.as_ref().unwrap_or(&it.commit));
        let count = BTreeSet::from_iter(changes).len();
        if count < 2 {
            return None;
        }
        let passes = |log: &Posted| {
            let is_alike = sightings.iter().any(|it| it.builder == log.label.builder);
            is_alike && log.is_complete && !log.marks.contains_key(&name)
        };
        let (first, last) = (
            self.logs.iter().position(shows)?,
            self.logs.iter().rposition(shows)?,
        );
        let seen = format!(
            "the logs of {count} unrelated changes have the same failure, the last at {:.12}",
            self.logs[last].label.commit
        );
        match (
            self.logs[first..last].iter().any(passes),
            self.logs[last..].iter().any(passes),
        ) {
            (true, _) => Some((Verdict::Flaky, seen + ", with passes between")),
            (false, false) => Some((
                Verdict::AlreadyFailing,
                seen + ", with no pass since the first",
            )),
            // It was broken and then fixed, and this change may have broken it again.
            (false, true) => None,
        }
    }
}

fn mark(case: &Case) -> (String, String) {
    let hash = |text: &str| blake3::hash(text.as_bytes()).to_hex()[..16].to_owned();
    let diagnostic = match case {
        Case::Lit(failure) => format!("{} {}", failure.status, diagnostic(&failure.output)),
        Case::Crash(crash, _) => diagnostic(&crash.output),
        Case::Other(other) => diagnostic(&other.message),
        Case::Link(_) => String::new(),
    };
    (hash(&case.title()), hash(&diagnostic))
}

/// The first complaints in an output, without the folders and numbers that vary from run to run.
pub(crate) fn diagnostic(output: &str) -> String {
    static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^.*(?:: Failure\r?\n|[Ee]rror\b|ERROR|FAIL:|Assertion|UNREACHABLE).*")
            .unwrap()
    });
    static VARYING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"[^\s"'(]*[/\\]|0x[0-9a-fA-F]+|\b[0-9]+|\r"#).unwrap());
    let complaints = COMPLAINT.find_iter(output).take(3);
    String::from_iter(complaints.map(|line| VARYING.replace_all(line.as_str().trim(), "") + "\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lldb(folder: &str, complaint: &str) -> Vec<Case> {
        let name = "lldb-api :: a/TestA.py";
        let log = format!(
            "FAIL: {name} (1 of 9)\n******************** TEST '{name}' FAILED ********************\n\
            Exit Code: 1\n\nCommand Output (stderr):\n--\n\
            FAIL: LLDB (/{folder}/bin/clang-x86_64) :: test_a (TestA.A)\n\
            AssertionError: {complaint} in process {}\n\n--\n\n********************\n",
            folder.len()
        );
        repro_import::read(log.into()).unwrap()
    }

    /// In `story`, F is this failure, O another of the same test, and P a pass.
    fn check(story: &str, base: usize) -> Option<Verdict> {
        let post = |(number, letter): (usize, char)| {
            let label = Label {
                commit: number.to_string(),
                ..Label::default()
            };
            let folder = "b".repeat(number + 2);
            Posted::of(
                label,
                &match letter {
                    'F' => lldb(&folder, "no stop"),
                    'O' => lldb(&folder, "wrong value"),
                    _ => Vec::new(),
                },
            )
        };
        let logs = story.chars().enumerate().map(post).collect();
        Some(
            History { logs }
                .judge(&lldb("b", "no stop")[0], &base.to_string())?
                .0,
        )
    }

    #[test]
    fn history_claims_no_more_than_it_has_seen() {
        assert_eq!(check("PF", 1), Some(Verdict::AlreadyFailing));
        assert_eq!(check("PFF", 9), Some(Verdict::AlreadyFailing));
        assert_eq!(check("FPFP", 3), Some(Verdict::Flaky));
        assert_eq!(check("PO", 1), None);
        for story in ["", "FP", "FFP", "OPO"] {
            assert_eq!(check(story, 9), None, "{story}");
        }
    }
}
