//! What a bot saw, and whether a run here shows the same.

mod machine;
mod symptom;

use std::fmt;

use repro_sandbox::manifest::Manifest;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::machine::Machine;
use self::symptom::Symptom;
use crate::lit::Mounts;
use crate::log::Origin;
use crate::{Outcome, RunOptions, Status};

/// The failure that a bundle was imported from. All its text comes from a stranger's log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Bot {
    #[serde(flatten)]
    pub origin: Origin,
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i64>,
    /// The seconds after which lit stopped the test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_limit: Option<u64>,
    /// The RUN line that failed, numbered as in the bundle's test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failing_line: Option<u32>,
    /// What that line wrote to stderr, shortened.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub diagnostic: String,
    #[serde(default)]
    pub machine: Machine,
    /// The major version of the bot's LLVM.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub llvm_version: Option<u32>,
    /// The major version of the source tree that the test was taken from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test_version: Option<u32>,
    /// The commit that the test was taken from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The bot's own paths, as [`RunOptions::mounts`] takes them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mounts: Option<Mounts>,
}

/// How a run compares with what the bot saw.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Reproduction {
    /// Set when the test is newer than the toolchain. It goes before the verdict, since a failure
    /// may then only mean that the toolchain lacks what is being tested.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caveat: Option<String>,
    pub verdict: Verdict,
    /// What was compared.
    pub reason: String,
    /// How this run's circumstances differ from the bot's.
    pub differences: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum Verdict {
    #[serde(rename = "reproduced")]
    Reproduced,
    #[serde(rename = "different failure")]
    DifferentFailure,
    #[serde(rename = "not reproduced")]
    NotReproduced,
    /// The test is UNSUPPORTED here, which shows nothing either way.
    #[serde(rename = "cannot tell")]
    CannotTell,
}

impl Bot {
    pub fn compare(
        &self,
        outcome: &Outcome,
        toolchain: &Manifest,
        options: &RunOptions,
    ) -> Reproduction {
        let (verdict, reason) = self.judge(outcome);
        let newer = self
            .test_version
            .or(self.llvm_version)
            .filter(|version| *version > toolchain.major());
        Reproduction {
            caveat: newer.map(|version| {
                format!(
                    "the test is from LLVM {version}, newer than {}",
                    toolchain.name
                )
            }),
            verdict,
            reason,
            differences: self.differences(verdict, outcome, toolchain, options),
        }
    }

    /// Whether `output` positively shows the failure that the bot printed.
    pub(crate) fn saw(&self, output: &str) -> bool {
        let symptoms = Symptom::of(&self.diagnostic).zip(Symptom::of(output));
        symptoms.is_some_and(|(there, here)| there.matches(&here))
    }

    fn judge(&self, outcome: &Outcome) -> (Verdict, String) {
        let (there, here) = (self.status, outcome.status);
        let statuses = format!("the bot saw {there}, and here it is {here}");
        let step = match outcome.failing_step() {
            _ if here == Status::Unsupported => return (Verdict::CannotTell, statuses),
            _ if !here.is_failure() => return (Verdict::NotReproduced, statuses),
            _ if here != there => return (Verdict::DifferentFailure, statuses),
            Some(step) => step,
            None => return (Verdict::Reproduced, format!("{here}, as on the bot")),
        };
        let line = step.line;
        if let Some(other) = self.failing_line.filter(|other| *other != line) {
            let reason = format!("RUN line {other} failed on the bot, and RUN line {line} here");
            return (Verdict::DifferentFailure, reason);
        }
        let is_silent = self.failing_line.is_some() && self.diagnostic.is_empty();
        let different = |there: &dyn fmt::Display, here: &dyn fmt::Display| {
            (
                Verdict::DifferentFailure,
                format!("the bot saw {there}, and here there is {here}"),
            )
        };
        let reason = match (Symptom::of(&self.diagnostic), Symptom::of(&step.stderr)) {
            _ if here == Status::Timeout => {
                format!("RUN line {line} runs out of time, as on the bot")
            }
            (Some(there), Some(here)) if there.matches(&here) => format!("{here}, as on the bot"),
            (Some(there), Some(here)) => return different(&there, &here),
            (Some(there), None) => return different(&there, &"no diagnostic"),
            (None, Some(here)) if is_silent => return different(&"no diagnostic", &here),
            _ if self.failing_line.is_some() => format!("RUN line {line} fails, as on the bot"),
            _ => format!("{here}, as on the bot; the log shows nothing more to compare"),
        };
        (Verdict::Reproduced, reason)
    }

    fn differences(
        &self,
        verdict: Verdict,
        outcome: &Outcome,
        toolchain: &Manifest,
        options: &RunOptions,
    ) -> Vec<String> {
        let (machine, name) = (&self.machine, &toolchain.name);
        let mut differences = Vec::new();
        if self.commit.is_none() || self.commit != toolchain.source.commit {
            let version = self
                .llvm_version
                .map(|version| format!(" of LLVM {version}"));
            differences.push(format!(
                "the bot ran its own build{}, and this is {name}",
                version.unwrap_or_default()
            ));
        }
        let limit = options.limits.time.as_secs();
        if let Some(seconds) = self
            .time_limit
            .filter(|seconds| outcome.status == Status::Timeout && *seconds > limit)
        {
            differences.push(format!(
                "the bot allowed {seconds} seconds, and this run {limit}; try --timeout {seconds}"
            ));
        }
        let here = outcome
            .failing_step()
            .and_then(|step| symptom::checked_text(&step.stderr));
        if let Some((there, here)) = symptom::checked_text(&self.diagnostic).zip(here)
            && verdict == Verdict::Reproduced
            && !symptom::agree(&there, &here)
        {
            differences.push(format!(
                "FileCheck pointed at \"{there:.120}\" on the bot, and at \"{here:.120}\" here"
            ));
        }
        let is_here_too = |build: &&String| match build.as_str() {
            Machine::EXPENSIVE_CHECKS => toolchain.expensive_checks,
            Machine::REVERSE_ITERATION => toolchain.reverse_iteration,
            Machine::NO_ASSERTIONS => !toolchain.assertions,
            _ => false,
        };
        let builds = Vec::from_iter(
            machine
                .build
                .iter()
                .filter(|build| !is_here_too(build))
                .cloned(),
        );
        if !builds.is_empty() {
            differences.push(format!(
                "the bot's tools were built with {}",
                builds.join(" and ")
            ));
        }
        let triple = options
            .default_triple
            .as_ref()
            .unwrap_or(&toolchain.default_triple);
        if let Some((host, usual)) = machine
            .host()
            .zip(machine.triple())
            .filter(|(_, usual)| usual != triple)
        {
            differences.push(format!("the bot's host was {host}, and the default triple here is {triple}; try --default-triple {usual}"));
        }
        if let Some(release) = machine
            .rocm
            .as_ref()
            .filter(|release| **release != outcome.rocm.name)
        {
            let layout = &outcome.rocm.name;
            let hint = machine
                .layout()
                .filter(|nearest| nearest != layout)
                .map(|nearest| format!("; try --rocm {nearest}"));
            differences.push(format!(
                "the bot had ROCm {release}, and the layout here is {layout}{}",
                hint.unwrap_or_default()
            ));
        }
        let may_matter = matches!(verdict, Verdict::NotReproduced | Verdict::DifferentFailure);
        if let Some(mounts) = self
            .mounts
            .as_ref()
            .filter(|mounts| may_matter && **mounts != options.mounts)
        {
            let folder = mounts.tools.as_ref().unwrap_or(&mounts.source);
            differences.push(format!("the bot worked in {folder}; try --bot-paths"));
        }
        differences
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Reproduced => "reproduced",
            Self::DifferentFailure => "different failure",
            Self::NotReproduced => "not reproduced",
            Self::CannotTell => "cannot tell",
        })
    }
}
