//! A test into which any input can be put, and what it must then do.

use std::time::{Duration, Instant};

use repro_model::Status;
use repro_runner::{RunOptions, Test};
use repro_sandbox::fs::{Node, Tree, path};

use super::isolate::Invocation;
use super::witness::{Claim, Witness};
use super::{ReduceError, require};

/// An input may take this many times as long as the first before it counts as hanging.
const PATIENCE: u32 = 10;
const LEAST_PATIENCE: Duration = Duration::from_secs(5);

pub struct Case {
    test: Test,
    /// The RUN line, unless the input has its own.
    pub heading: String,
    pub language: Language,
    /// Its witnesses have seen the input as it was at first.
    pub claim: Claim,
    /// The witness whose tools do the reducing.
    pub lead: Witness,
    pub patience: Duration,
}

pub enum Language {
    /// IR or MIR, which `llvm-reduce` reads with these options.
    Ir { flags: String },
    /// C, C++ or HIP.
    Source,
    /// A whole lit test.
    Test,
}

impl Case {
    /// The test as it is, and its text.
    pub fn of_whole(
        test: &Test,
        claim: Claim,
        options: &RunOptions,
    ) -> Result<(Self, String), ReduceError> {
        let text = String::from_utf8_lossy(&test.read(&test.path).unwrap_or_default()).into_owned();
        let case = Self {
            test: plain(test.clone()),
            heading: String::new(),
            language: Language::Test,
            lead: claim.shown().clone(),
            claim,
            patience: options.limits.time,
        };
        Ok((case.establish(&text, options)?, text))
    }

    pub fn of_command(
        test: &Test,
        command: &Invocation,
        input: &str,
        lead: &Witness,
        claim: &Claim,
        options: &RunOptions,
    ) -> Result<Self, ReduceError> {
        let folder = path::parent(&test.path);
        let (mark, language) = match command.suffix.as_str() {
            "ll" => (
                ";",
                Language::Ir {
                    flags: String::new(),
                },
            ),
            "mir" => (
                "#",
                Language::Ir {
                    flags: format!("-simplify-mir {}", command.target_flags()),
                },
            ),
            _ => ("//", Language::Source),
        };
        if matches!(language, Language::Ir { .. }) {
            require(&lead.toolchain, "llvm-reduce")?;
        }
        let line = command.run_line(&path::normalize(&path::join(
            &options.mounts.source,
            folder,
        )));
        let case = Self {
            test: plain(test.sibling(&path::join(folder, &format!("reduced.{}", command.suffix)))),
            heading: format!("{mark} RUN: {line}\n"),
            language,
            claim: claim.clone(),
            lead: lead.clone(),
            patience: options.limits.time,
        };
        case.establish(input, options)
    }

    /// Hears each witness on `input`. One that does not see what it saw in the test is let go, if
    /// the claim can do without it.
    fn establish(mut self, input: &str, options: &RunOptions) -> Result<Self, ReduceError> {
        let (test, started) = (self.with(input), Instant::now());
        let (claim, shown) = (&mut self.claim, self.lead.name());
        let needed = [shown.to_owned(), claim.shown().name().to_owned()];
        for old in std::mem::take(&mut claim.witnesses) {
            let new = old.again(&test, options)?;
            match claim.outputs {
                Some(_) if new.outcome.status == Status::Pass => claim.witnesses.push(new),
                None if old.resembles(&new) => claim.witnesses.push(new),
                _ if claim.is_pair || needed.iter().any(|it| it == old.name()) => {
                    let line = self
                        .heading
                        .split_once("RUN: ")
                        .map_or("the test", |it| it.1.trim());
                    return Err(ReduceError::NotAlone(line.to_owned()));
                }
                _ => {}
            }
        }
        if let Some(outputs) = claim.outputs.take() {
            let seen = [0, 1].map(|side| claim.witnesses[side].output());
            let outputs = outputs.settle(seen);
            if !outputs.hold(seen, seen) {
                return Err(ReduceError::NothingToKeep(
                    outputs.describe(&claim.witnesses),
                ));
            }
            claim.outputs = Some(outputs);
        }
        self.patience = (started.elapsed() * PATIENCE)
            .max(LEAST_PATIENCE)
            .min(options.limits.time);
        Ok(self)
    }

    pub fn text(&self, input: &str) -> String {
        format!("{}{input}", self.heading)
    }

    pub fn with(&self, input: &str) -> Test {
        self.with_text(self.text(input))
    }

    pub fn with_text(&self, text: String) -> Test {
        let mut tree = Tree::new();
        tree.insert("", self.test.source.clone());
        tree.insert_file(&self.test.path, text);
        Test {
            source: Node::Folder(tree),
            ..self.test.clone()
        }
    }

    /// Unless `all` are asked, a claim that is not about a pair hears only the lead.
    pub fn holds(&self, input: &str, all: bool, options: &RunOptions) -> bool {
        let (test, claim) = (self.with(input), &self.claim);
        let asked = (claim.witnesses.iter())
            .filter(|it| all || claim.is_pair || it.name() == self.lead.name());
        let hear = |old: &Witness| {
            old.again(&test, options)
                .ok()
                .filter(|new| old.agrees_with(new))
        };
        let heard: Option<Vec<_>> = asked.map(hear).collect();
        heard.is_some_and(|heard| {
            claim.outputs.as_ref().is_none_or(|outputs| {
                let [new, old] =
                    [&heard, &claim.witnesses].map(|pair| [pair[0].output(), pair[1].output()]);
                outputs.hold(new, old)
            })
        })
    }

    /// What `input` does that was to be kept.
    pub fn describe(&self, input: &str, options: &RunOptions) -> String {
        let again = |old: &Witness| old.again(&self.with(input), options).unwrap_or(old.clone());
        match &self.claim.outputs {
            Some(outputs) => {
                outputs.describe(&Vec::from_iter(self.claim.witnesses.iter().map(again)))
            }
            None => again(self.claim.shown())
                .failure()
                .map(|it| it.summary.clone())
                .unwrap_or_default(),
        }
    }
}

/// Without what belonged to the test's own lines.
fn plain(test: Test) -> Test {
    Test {
        replaced_lines: Default::default(),
        bot: None,
        ..test
    }
}
