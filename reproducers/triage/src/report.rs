//! What a triage found, as data and as a comment.

use std::collections::BTreeMap;

use repro_compare::Finding;
use repro_compare::markdown::{Report, code};
use repro_import::Case;
use repro_runner::Bundle;
use repro_sandbox::shell::quote;
use serde::Serialize;
use utoipa::ToSchema;

use crate::Change;

/// How many tests of one group a comment names.
const NAMED: usize = 10;

#[derive(Clone, Serialize, ToSchema)]
pub struct Triage {
    pub summary: String,
    /// In the log's order.
    pub failures: Vec<Judged>,
    /// A full hash.
    pub base: String,
    pub head: String,
    /// Null for a side that does not build.
    pub base_toolchain: Option<String>,
    pub head_toolchain: Option<String>,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct Judged {
    pub suite: String,
    pub test: String,
    pub verdict: Verdict,
    pub evidence: String,
    /// What each side gave, if it was run.
    pub base: Option<Finding>,
    pub head: Option<Finding>,
    /// The page of the test as it is at the head, if that is on a server.
    pub link: Option<String>,
    /// Judges this test again in any checkout that has the two commits.
    pub command: Option<String>,
    #[serde(skip)]
    pub bundle: Option<Bundle>,
}

/// In the order in which a report shows them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[schema(as = TriageVerdict)]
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
    pub(crate) fn of(case: &Case, change: &Change) -> Self {
        let (listed, [base, head]) = (case.listed(), &change.revisions);
        let line = quote(&format!("FAIL: {}", case.title()));
        Self {
            suite: listed.suite,
            test: listed.test,
            verdict: Verdict::CannotTell,
            evidence: String::new(),
            base: None,
            head: None,
            link: None,
            command: (case.needs_test()).then(|| {
                format!("echo {line} | repro triage - --base {base:.12} --head {head:.12}")
            }),
            bundle: None,
        }
    }

    pub fn name(&self) -> String {
        match self.suite.as_str() {
            "" => self.test.clone(),
            suite => format!("{suite} :: {}", self.test),
        }
    }

    fn markdown(&self) -> String {
        match &self.link {
            Some(link) => format!(
                "{} ([page](<{}>))",
                code(&self.name()),
                link.replace(['<', '>', '\n'], "")
            ),
            None => code(&self.name()),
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

    pub(crate) fn summarize(failures: &[Judged]) -> String {
        let count = |verdict| failures.iter().filter(|it| it.verdict == verdict).count();
        let (caused, unknown, all) = (
            count(Verdict::CausedByChange),
            count(Verdict::CannotTell),
            failures.len(),
        );
        let failures = if all == 1 { "failure" } else { "failures" };
        let known = format!("the change caused {caused} of the log's {all} {failures}");
        match unknown {
            _ if all == 0 => "the log shows no failure".to_owned(),
            0 => known,
            _ => format!("{known}; {unknown} cannot be told"),
        }
    }

    /// The failures by verdict, in the log's order. Those that fail alike, with the same evidence,
    /// stand together.
    pub fn groups(&self) -> BTreeMap<Verdict, Vec<Vec<&Judged>>> {
        let (mut groups, mut places) = (BTreeMap::<_, Vec<Vec<_>>>::new(), BTreeMap::new());
        for it in &self.failures {
            let of_verdict = groups.entry(it.verdict).or_default();
            let place = places
                .entry((it.verdict, &it.evidence, it.failure()))
                .or_insert_with(|| {
                    of_verdict.push(Vec::new());
                    of_verdict.len() - 1
                });
            of_verdict[*place].push(it);
        }
        groups
    }

    /// The command that repeats it on a file `LOG`, building both sides.
    pub fn command(&self) -> String {
        format!("repro triage LOG --base {} --head {}", self.base, self.head)
    }

    /// One comment for GitHub. `command` repeats the triage.
    pub fn markdown(&self, command: &str) -> String {
        let mut report = Report::new("repro triage", &self.summary, command);
        for (verdict, groups) in self.groups() {
            report.add(Some(format!("#### {}", verdict.heading())));
            for group in groups {
                let mut names = Vec::from_iter(group.iter().take(NAMED).map(|it| it.markdown()));
                names.extend(
                    (group.len() > NAMED).then(|| format!("and {} more", group.len() - NAMED)),
                );
                let details = [group[0].evidence.as_str()]
                    .into_iter()
                    .chain(group[0].failure())
                    .chain(
                        group[0]
                            .command
                            .as_deref()
                            .filter(|_| group[0].head.is_some()),
                    );
                let details =
                    String::from_iter(details.map(|text| format!("\n  - {}", code(text))));
                report.add(Some(format!("- {}{details}", names.join(", "))));
            }
        }
        report.finish()
    }
}
