//! What a triage found, as data and as a comment.

use std::collections::BTreeMap;

use repro_compare::Finding;
use repro_compare::markdown::{Report, code};
use serde::Serialize;

/// How many tests of one group a comment names.
const NAMED: usize = 10;

#[derive(Clone, Debug, Serialize)]
pub struct Triage {
    /// In the log's order.
    pub failures: Vec<Judged>,
    pub base_toolchain: String,
    pub head_toolchain: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Judged {
    pub suite: String,
    pub test: String,
    pub verdict: Verdict,
    pub evidence: String,
    /// What each side gave, if it was run.
    pub base: Option<Finding>,
    pub head: Option<Finding>,
}

/// In the order in which a report shows them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    CausedByChange,
    CannotTell,
    Flaky,
    AlreadyFailing,
    NotReproduced,
}

impl Verdict {
    pub fn heading(self) -> &'static str {
        match self {
            Self::CausedByChange => "Caused by the change",
            Self::CannotTell => "Cannot tell",
            Self::Flaky => "Flaky",
            Self::AlreadyFailing => "Already failing",
            Self::NotReproduced => "Not reproduced",
        }
    }
}

impl Judged {
    pub fn name(&self) -> String {
        match self.suite.as_str() {
            "" => self.test.clone(),
            suite => format!("{suite} :: {}", self.test),
        }
    }

    /// How it fails at the head.
    pub fn failure(&self) -> Option<&str> {
        let head = self.head.as_ref().filter(|head| head.status.is_failure())?;
        Some(&head.signature.as_ref()?.summary)
    }
}

impl Triage {
    pub fn caused(&self) -> usize {
        self.failures
            .iter()
            .filter(|it| it.verdict == Verdict::CausedByChange)
            .count()
    }

    pub fn summary(&self) -> String {
        let unknown = self
            .failures
            .iter()
            .filter(|it| it.verdict == Verdict::CannotTell)
            .count();
        let (caused, all) = (self.caused(), self.failures.len());
        match unknown {
            _ if all == 0 => "the log shows no failure".to_owned(),
            0 => {
                format!("the change caused {caused} of the log's failures, which are {all} in all")
            }
            _ => format!(
                "the change caused {caused} of the log's failures, which are {all} in all; {unknown} cannot be told"
            ),
        }
    }

    /// The failures by verdict. Those with one signature and the same evidence stand together.
    pub fn groups(&self) -> BTreeMap<Verdict, Vec<Vec<&Judged>>> {
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for it in &self.failures {
            let id = it
                .head
                .as_ref()
                .and_then(|head| Some(&head.signature.as_ref()?.id));
            alike
                .entry((it.verdict, &it.evidence, id))
                .or_default()
                .push(it);
        }
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for ((verdict, ..), group) in alike {
            groups.entry(verdict).or_default().push(group);
        }
        groups
    }

    /// One comment for GitHub. `command` repeats the triage.
    pub fn markdown(&self, command: &str) -> String {
        let mut report = Report::new("repro triage", &self.summary(), command);
        for (verdict, groups) in self.groups() {
            report.add(Some(format!("#### {}", verdict.heading())));
            for group in groups {
                let mut names = Vec::from_iter(group.iter().take(NAMED).map(|it| code(&it.name())));
                names.extend(
                    (group.len() > NAMED).then(|| format!("and {} more", group.len() - NAMED)),
                );
                let details = [group[0].evidence.as_str()]
                    .into_iter()
                    .chain(group[0].failure());
                let details =
                    String::from_iter(details.map(|text| format!("\n  - {}", code(text))));
                report.add(Some(format!("- {}{details}", names.join(", "))));
            }
        }
        report.finish()
    }
}
