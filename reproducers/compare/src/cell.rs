//! One place to run a test, and what is left of its outcome once it is compared.

use std::sync::Arc;

use repro_model::{FailureKind, Outcome, Reproduction, Signature, Status};
use repro_runner::{RunError, RunOptions, Test};
use repro_sandbox::Toolchain;
use repro_sandbox::rocm::Layout;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A toolchain and a ROCm layout.
#[derive(Clone)]
pub struct Cell {
    pub toolchain: Arc<Toolchain>,
    /// `None` for the layout that the options or the test name.
    pub layout: Option<Layout>,
}

/// An outcome without its output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<Signature>,
    /// Why this result says nothing about the failure that it is compared with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
    /// In a search for a change of output, a hash of all that a diff would compare.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
}

impl Cell {
    pub fn new(toolchain: &Arc<Toolchain>) -> Self {
        Self {
            toolchain: toolchain.clone(),
            layout: None,
        }
    }

    /// Each toolchain on each layout in turn. With no layouts, each on the test's own.
    pub fn grid(toolchains: &[Arc<Toolchain>], layouts: &[Layout]) -> Vec<Self> {
        let row = |toolchain| {
            (0..layouts.len().max(1)).map(move |index| Self {
                layout: layouts.get(index).cloned(),
                ..Self::new(toolchain)
            })
        };
        toolchains.iter().flat_map(row).collect()
    }

    pub fn run(&self, test: &Test, options: &RunOptions) -> Result<Outcome, RunError> {
        if options.cancel.is_cancelled() {
            return Err(RunError::Cancelled);
        }
        repro_runner::run(test, &self.toolchain, &self.options(options))
    }

    /// The outcome with the text that was piped and written. A run that is `known` to time out is
    /// not waited for again.
    pub(crate) fn capture(
        &self,
        test: &Test,
        options: &RunOptions,
        known: Option<&Outcome>,
    ) -> Result<Outcome, RunError> {
        match known.filter(|known| options.capture || known.status == Status::Timeout) {
            Some(known) => Ok(known.clone()),
            None => self.run(
                test,
                &RunOptions {
                    capture: true,
                    ..options.clone()
                },
            ),
        }
    }

    pub(crate) fn options(&self, options: &RunOptions) -> RunOptions {
        RunOptions {
            rocm: self.layout.clone().or(options.rocm.clone()),
            ..options.clone()
        }
    }
}

impl Finding {
    /// What `outcome` shows when it stands beside `others`. A build without assertions that does
    /// not crash is no evidence about an assertion that fails there, or that failed on the bot.
    pub fn beside<'a>(outcome: &Outcome, others: impl IntoIterator<Item = &'a Outcome>) -> Self {
        let mut finding = Self::from(outcome);
        if outcome.assertions
            || !finding.ran()
            || finding.signature.as_ref().is_some_and(Signature::is_crash)
        {
            return finding;
        }
        let asserts = |other: &Outcome| {
            let kind = other.signature.as_ref().map(|signature| signature.kind);
            other.assertions
                && other.status.is_failure()
                && matches!(
                    kind,
                    Some(FailureKind::Assertion | FailureKind::Unreachable)
                )
        };
        let on_bot = outcome
            .reproduction
            .as_ref()
            .is_some_and(|it| it.reason == Reproduction::NO_ASSERTIONS);
        finding.doubt = (on_bot || others.into_iter().any(asserts))
            .then(|| "it has no assertions, so the one that fails cannot fire here".to_owned());
        finding
    }

    /// Whether it is evidence for or against a change.
    pub fn tells(&self) -> bool {
        self.ran() && self.doubt.is_none()
    }

    /// Whether the test ran far enough to say anything about the toolchain.
    pub fn ran(&self) -> bool {
        !matches!(self.status, Status::Unsupported | Status::Unresolved)
    }

    /// Equal for outcomes that count as the same. How an expected failure fails does not matter,
    /// and where a test's time runs out depends on the machine.
    pub fn key(&self) -> (Status, Option<(u32, &str)>) {
        let detail = match (self.status, &self.signature) {
            _ if let Some(doubt) = &self.doubt => Some((0, doubt.as_str())),
            (Status::Xfail | Status::Timeout, _) => None,
            (_, Some(signature)) => Some((signature.line, signature.id.as_str())),
            (_, None) => self.reason.as_deref().map(|reason| (0, reason)),
        };
        (self.status, detail)
    }

    /// Why the status is what it is, in one line.
    pub fn explanation(&self) -> Option<String> {
        let signature = self.signature.as_ref().map(Signature::to_string);
        self.doubt.clone().or(signature).or(self.reason.clone())
    }

    /// `passes`, `fails` and so on.
    pub(crate) fn verb(&self) -> &'static str {
        match self.status {
            _ if self.doubt.is_some() => "cannot tell",
            Status::Pass => "passes",
            Status::Xfail => "fails as expected",
            Status::Xpass => "passes unexpectedly",
            Status::Fail => "fails",
            Status::Timeout => "times out",
            Status::Unsupported => "cannot run",
            Status::Unresolved => "cannot be read",
        }
    }

    /// ` at RUN line 3`, for a failure.
    pub(crate) fn place(&self) -> String {
        let signature = self
            .signature
            .iter()
            .filter(|_| self.status.is_failure() && self.tells());
        String::from_iter(signature.map(|signature| format!(" at RUN line {}", signature.line)))
    }
}

impl From<&Outcome> for Finding {
    fn from(outcome: &Outcome) -> Self {
        Self {
            status: outcome.status,
            reason: outcome.reason.clone(),
            signature: outcome.signature.clone(),
            doubt: None,
            output: None,
        }
    }
}
