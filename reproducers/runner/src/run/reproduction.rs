//! Whether a run here shows what a bot saw.

use std::fmt;

use repro_model::{Bot, Machine, Outcome, Reproduction, Signature, Status, Verdict};
use repro_sandbox::rocm::Layout;
use repro_sandbox::{Ability, Description};

use super::RunOptions;
use crate::symptom::{self, Symptom};

pub fn compare(
    bot: &Bot,
    outcome: &Outcome,
    toolchain: &Description,
    options: &RunOptions,
) -> Reproduction {
    let (verdict, reason) = judge(bot, outcome);
    let newer = bot
        .test_version
        .or(bot.llvm_version)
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
        differences: differences(bot, verdict, outcome, toolchain, options),
    }
}

fn judge(bot: &Bot, outcome: &Outcome) -> (Verdict, String) {
    let (there, here) = (bot.status, outcome.status);
    let statuses = format!("the bot saw {there}, and here it is {here}");
    let crashed = outcome.signature.as_ref().is_some_and(Signature::is_crash);
    let step = match outcome.failing_step() {
        _ if here == Status::Unsupported => return (Verdict::CannotTell, statuses),
        _ if !outcome.assertions && !crashed && symptom::is_assertion(&bot.diagnostic) => {
            return (Verdict::CannotTell, Reproduction::NO_ASSERTIONS.to_owned());
        }
        _ if !here.is_failure() => return (Verdict::NotReproduced, statuses),
        _ if here != there => return (Verdict::DifferentFailure, statuses),
        Some(step) => step,
        None => return (Verdict::Reproduced, format!("{here}, as on the bot")),
    };
    let line = step.line;
    if let Some(other) = bot.failing_line.filter(|other| *other != line) {
        let reason = format!("RUN line {other} failed on the bot, and RUN line {line} here");
        return (Verdict::DifferentFailure, reason);
    }
    let different = |there: &dyn fmt::Display, here: &dyn fmt::Display| {
        (
            Verdict::DifferentFailure,
            format!("the bot saw {there}, and here there is {here}"),
        )
    };
    let reason = match (Symptom::of(&bot.diagnostic), Symptom::of(&step.stderr)) {
        _ if here == Status::Timeout => {
            format!("RUN line {line} runs out of time, as on the bot")
        }
        (Some(there), Some(here)) if there.matches(&here) => format!("{there}, as on the bot"),
        (Some(there), Some(here)) => return different(&there, &here),
        (Some(there), None) => return different(&there, &"no diagnostic"),
        // A log that is cut off names no failing line.
        (None, Some(here)) if bot.failing_line.is_some() && bot.diagnostic.is_empty() => {
            return different(&"no diagnostic", &here);
        }
        (None, None)
            if bot.failing_line.is_some()
                && symptom::is_same_text(&bot.diagnostic, &step.stderr) =>
        {
            format!("RUN line {line} fails and prints the same as on the bot")
        }
        (None, _) => {
            let reason =
                format!("RUN line {line} fails here, but the log has no diagnostic to compare");
            return (Verdict::CannotTell, reason);
        }
    };
    (Verdict::Reproduced, reason)
}

fn differences(
    bot: &Bot,
    verdict: Verdict,
    outcome: &Outcome,
    toolchain: &Description,
    options: &RunOptions,
) -> Vec<String> {
    let (machine, name) = (&bot.machine, &toolchain.name);
    let mut differences = Vec::new();
    if bot.commit.is_none() || bot.commit != toolchain.commit {
        let version = bot
            .llvm_version
            .map(|version| format!(" of LLVM {version}"));
        differences.push(format!(
            "the bot ran its own build{}, and this is {name}",
            version.unwrap_or_default()
        ));
    }
    let limit = options.limits.time.as_secs();
    if let Some(seconds) = bot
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
    if let Some((there, here)) = symptom::checked_text(&bot.diagnostic).zip(here)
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
        let advice = match toolchain.can(Ability::OtherDefaultTriple) {
            _ if bot.is_on_windows() && toolchain.host.is_linux() => {
                "; try --host windows".to_owned()
            }
            true => format!("; try --default-triple {usual}"),
            false => String::new(),
        };
        differences.push(format!(
            "the bot's host was {host}, and the default triple here is {triple}{advice}"
        ));
    }
    if let Some(release) = machine
        .rocm
        .as_ref()
        .filter(|release| **release != outcome.rocm.name)
    {
        let layout = &outcome.rocm.name;
        let hint = machine
            .layout(Layout::names())
            .filter(|nearest| nearest != layout)
            .map(|nearest| format!("; try --rocm {nearest}"));
        differences.push(format!(
            "the bot had ROCm {release}, and the layout here is {layout}{}",
            hint.unwrap_or_default()
        ));
    }
    let may_matter = matches!(verdict, Verdict::NotReproduced | Verdict::DifferentFailure);
    if let Some(mounts) = bot
        .mounts
        .as_ref()
        .filter(|mounts| may_matter && **mounts != options.mounts)
    {
        let folder = mounts.tools.as_ref().unwrap_or(&mounts.source);
        differences.push(format!("the bot worked in {folder}; try --bot-paths"));
    }
    differences
}
