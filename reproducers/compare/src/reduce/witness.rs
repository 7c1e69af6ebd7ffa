//! What a reduced test must still do, and on which toolchains.

use std::sync::Arc;

use regex::{Regex, RegexBuilder};
use repro_model::{FailureKind, Outcome, Signature, Status, words};
use repro_runner::{Mounted, RunError, RunOptions, Session, Test, fold};
use repro_sandbox::Toolchain;

use super::{Keep, ReduceError};
use crate::Finding;

/// A toolchain, and what a test did on it.
#[derive(Clone)]
pub struct Witness {
    pub toolchain: Arc<Toolchain>,
    pub headers: Mounted,
    pub outcome: Outcome,
}

#[derive(Clone)]
pub struct Claim {
    /// Each must end as it did.
    pub witnesses: Vec<Witness>,
    /// Whether it is about two of them, so that neither can be left out.
    pub is_pair: bool,
    /// How the outputs of the two must differ, if that is what it is about.
    pub outputs: Option<Outputs>,
}

#[derive(Clone)]
pub enum Outputs {
    /// Becomes one of the next two once they are seen.
    Unseen,
    /// The side with this index has more instructions.
    Longer(usize),
    Unequal,
    Matched(Regex),
}

impl Witness {
    pub fn hear(
        test: &Test,
        toolchain: &Arc<Toolchain>,
        options: &RunOptions,
    ) -> Result<Self, RunError> {
        Self::ask(test, toolchain, Mounted::default(), options)
    }

    /// The same toolchain on another test.
    pub fn again(&self, test: &Test, options: &RunOptions) -> Result<Self, RunError> {
        Self::ask(test, &self.toolchain, self.headers.clone(), options)
    }

    fn ask(
        test: &Test,
        toolchain: &Arc<Toolchain>,
        headers: Mounted,
        options: &RunOptions,
    ) -> Result<Self, RunError> {
        let options = RunOptions {
            capture: true,
            ..options.clone()
        };
        let mut session = Session::with_headers(test, toolchain, &options, headers);
        Ok(Self {
            outcome: session.run()?,
            toolchain: toolchain.clone(),
            headers: session.headers,
        })
    }

    pub fn name(&self) -> &str {
        &self.outcome.toolchain
    }

    pub fn failure(&self) -> Option<&Signature> {
        self.outcome
            .signature
            .as_ref()
            .filter(|it| it.kind != FailureKind::Timeout)
    }

    pub fn output(&self) -> &str {
        self.outcome.steps.last().map_or("", |step| &step.stdout)
    }

    /// Whether a smaller test has ended as this one did.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let pass = |it: &Signature| it.crash.as_ref().map(|crash| crash.pass.clone());
        let place = |it: &Signature| it.check.clone().map(|check| (check.text, check.input_text));
        match (self.failure(), other.failure()) {
            (Some(own), Some(new)) if own.check.is_some() => place(own) == place(new),
            // Code that has errors besides is a poor test, and may be another bug.
            (Some(own), Some(new)) => {
                own.id == new.id
                    && pass(own) == pass(new)
                    && (self.has_errors() || !other.has_errors())
            }
            (None, _) => other.outcome.status == Status::Pass,
            (Some(_), None) => false,
        }
    }

    /// Whether another program has failed for what is probably the same cause.
    pub fn resembles(&self, other: &Self) -> bool {
        let pass = |it: &Signature| it.crash.as_ref()?.pass.clone();
        match (self.failure(), other.failure()) {
            (Some(own), Some(new)) if own.program != new.program && own.is_crash() => {
                let is_same_text = fold::operands(&own.message) == fold::operands(&new.message);
                own.kind == new.kind
                    && (is_same_text || pass(own).is_some_and(|it| pass(new) == Some(it)))
            }
            (Some(own), Some(new)) => own.id == new.id,
            _ => self.agrees_with(other),
        }
    }

    /// Whether clang found fault with a place in the source.
    fn has_errors(&self) -> bool {
        let stderr = self.outcome.steps.last().map_or("", |step| &step.stderr);
        let mut places = stderr
            .lines()
            .filter_map(|line| line.split_once(": error: "));
        places.any(|(place, _)| {
            place.ends_with(|last: char| last.is_ascii_digit()) && place.contains(':')
        })
    }

    fn tell(&self) -> String {
        let finding = Finding::from(&self.outcome);
        let why = finding.explanation().map(|why| format!(" ({why})"));
        format!(
            "the test {} on {}{}",
            finding.verb(),
            self.name(),
            why.unwrap_or_default()
        )
    }
}

impl Claim {
    pub fn of_failure(mut witnesses: Vec<Witness>) -> Result<Self, ReduceError> {
        let failures = || witnesses.iter().rev().filter_map(Witness::failure);
        let Some(wanted) = failures()
            .find(|it| it.is_crash())
            .or(failures().next())
            .cloned()
        else {
            let told = witnesses.last().map(Witness::tell).unwrap_or_default();
            return Err(ReduceError::NothingToKeep(
                told + "; --between keeps a difference in output",
            ));
        };
        witnesses.retain(|it| it.failure().is_some_and(|own| own.id == wanted.id));
        Ok(Self {
            witnesses,
            is_pair: false,
            outputs: None,
        })
    }

    pub fn of_difference(witnesses: Vec<Witness>, keep: &Keep) -> Result<Self, ReduceError> {
        let is_judged = |it: &&Witness| it.failure().is_some() || it.outcome.status == Status::Pass;
        if let Some(unjudged) = witnesses.iter().find(|it| !is_judged(it)) {
            return Err(ReduceError::NothingToKeep(unjudged.tell()));
        }
        let passing = witnesses.iter().filter(|it| it.failure().is_none()).count();
        let crashes = witnesses
            .iter()
            .any(|it| it.failure().is_some_and(Signature::is_crash));
        let outputs = match keep {
            Keep::Any if passing == 1 || crashes => None,
            Keep::Any => Some(Outputs::Unseen),
            Keep::Growth => Some(Outputs::Longer(1)),
            Keep::Match(pattern) => Some(Outputs::Matched(
                RegexBuilder::new(pattern).multi_line(true).build()?,
            )),
        };
        if outputs.is_none() && witnesses[0].agrees_with(&witnesses[1]) {
            return Err(ReduceError::NothingToKeep(format!(
                "both fail in the same way: {}",
                witnesses[1].tell()
            )));
        }
        Ok(Self {
            witnesses,
            is_pair: true,
            outputs,
        })
    }

    /// The witness whose outcome a result shows.
    pub fn shown(&self) -> &Witness {
        let rank = |it: &&Witness| {
            it.failure()
                .filter(|_| self.outputs.is_none())
                .map(Signature::is_crash)
        };
        self.witnesses
            .iter()
            .max_by_key(rank)
            .expect("a claim has a witness")
    }

    /// The failure that it is about.
    pub fn signature(&self) -> Option<&Signature> {
        self.shown().failure().filter(|_| self.outputs.is_none())
    }
}

impl Outputs {
    pub fn settle(self, outputs: [&str; 2]) -> Self {
        match (self, outputs.map(instructions)) {
            (Self::Unseen, [before, after]) if before != after => {
                Self::Longer(usize::from(after > before))
            }
            (Self::Unseen, _) => Self::Unequal,
            (settled, _) => settled,
        }
    }

    /// `original` are the outputs of the test as it was given.
    pub fn hold(&self, outputs: [&str; 2], original: [&str; 2]) -> bool {
        match self {
            Self::Longer(side) => instructions(outputs[*side]) > instructions(outputs[1 - side]),
            Self::Unseen | Self::Unequal => !code(outputs[0]).eq(code(outputs[1])),
            Self::Matched(pattern) => {
                let sides = outputs.map(|it| pattern.is_match(it));
                sides[0] != sides[1] && sides[0] == pattern.is_match(original[0])
            }
        }
    }

    pub fn describe(&self, pair: &[Witness]) -> String {
        let [before, after] = [0, 1].map(|side| words::version(pair[side].name()));
        match self {
            Self::Matched(pattern) => {
                let matching = pair.iter().filter(|it| pattern.is_match(it.output()));
                let names = Vec::from_iter(matching.map(|it| words::version(it.name())));
                let names = if names.is_empty() {
                    "neither".to_owned()
                } else {
                    words::list(names)
                };
                format!("of {before} and {after}, the output matches `{pattern}` on {names}")
            }
            _ => {
                let [old, new] = [0, 1].map(|side| instructions(pair[side].output()));
                let others =
                    if old == new && self.hold([pair[0].output(), pair[1].output()], [""; 2]) {
                        " other"
                    } else {
                        ""
                    };
                format!(
                    "the output has {old} instructions on {before}, and {new}{others} on {after}"
                )
            }
        }
    }
}

/// The instructions in assembly, IR or MIR. Releases differ in their directives and comments whatever
/// the input.
fn code(output: &str) -> impl Iterator<Item = &str> {
    let text = output.split("\t.amdgpu_metadata").next().unwrap_or(output);
    let indented = text
        .lines()
        .filter(|line| line.starts_with([' ', '\t']))
        .map(str::trim);
    let is_code = |line: &&str| {
        line.starts_with(|first: char| first.is_alphabetic() || "%$".contains(first))
            && !line
                .split_whitespace()
                .next()
                .is_some_and(|word| word.ends_with(':'))
    };
    indented.filter(is_code)
}

fn instructions(output: &str) -> usize {
    code(output).count()
}
