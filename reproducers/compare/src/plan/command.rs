//! The command line that repeats a resolved plan, for a report that a server writes.

use repro_sandbox::Limits;
use repro_sandbox::shell::quote;

use super::request::{Goal, LayoutChoice};
use super::resolved::{Candidates, Pin, Place, Resolved, Work};
use crate::diff::DiffOptions;
use crate::reduce::Keep;

#[derive(Default)]
struct Words(Vec<String>);

impl Resolved {
    /// `input` is the bundle's file or link. A layout that was given whole stands as `NAME.toml`.
    pub fn command(&self, input: &str) -> String {
        let mut words = Words::default();
        match &self.work {
            Work::Run {
                toolchains, repeat, ..
            } => {
                words.add(["run", input, "-t", &names(toolchains).join(",")]);
                words.option("--repeat", *repeat);
            }
            Work::Capture(place) => words.add(["run", input, "-t", &place.toolchain.name]),
            Work::Checks(place) => words.add(["checks", input, "-t", &place.toolchain.name]),
            Work::Diff { sides, options } => {
                words.add(["diff", input, &side(&sides[0]), &side(&sides[1])]);
                words.flag("--raw", options.raw);
                words.flag("--passes", options.passes);
                words.unusual("-U", options.context, DiffOptions::default().context);
            }
            Work::Bisection {
                candidates,
                any_failure,
                output,
            } => {
                words.add(["bisect", input]);
                match candidates {
                    Candidates::Toolchains(pins, _) | Candidates::Native(pins, _) => {
                        words.bounds(&names(pins));
                    }
                    Candidates::Layouts(pin, layouts) => {
                        words.add(["--over", "rocm", "-t", &pin.name]);
                        words.bounds(layouts);
                    }
                    Candidates::Passes(pins, _) => {
                        words.add(["--over", "passes"]);
                        words.option("-t", only(pins));
                    }
                    Candidates::Commits { good, bad, .. } => {
                        words.add(["--source", "llvm-project"]);
                        words.option("--good", good.as_ref());
                        words.option("--bad", bad.as_ref());
                    }
                }
                words.flag("--any-failure", *any_failure);
                words.flag("--output", *output);
            }
            Work::Reduction {
                toolchains,
                time,
                between,
                ..
            } => {
                words.add(["reduce", input]);
                words.option("-t", only(toolchains));
                if let Some(keep) = between {
                    words.add(["--between", &toolchains[0].name, &toolchains[1].name]);
                    words.flag("--grows", *keep == Keep::Growth);
                    if let Keep::Match(pattern) = keep {
                        words.add([&format!("--match={pattern}")]);
                    }
                }
                words.unusual("--max-time", time.as_secs(), Goal::REDUCTION_TIME.as_secs());
            }
        }
        let layouts = Vec::from_iter(self.work.layouts().into_iter().map(layout)).join(",");
        let is_said = layouts.is_empty() || matches!(self.work, Work::Diff { .. });
        words.option("--rocm", (!is_said).then_some(layouts));
        let (limits, usual) = (self.conditions.limits, Limits::default());
        words.option("--default-triple", self.conditions.default_triple.as_ref());
        words.flag("--bot-paths", self.conditions.bot_paths);
        words.unusual("--timeout", limits.time.as_secs(), usual.time.as_secs());
        words.unusual("--max-memory", limits.memory >> 20, usual.memory >> 20);
        format!("repro {}", words.0.join(" "))
    }
}

impl Words {
    fn add<const N: usize>(&mut self, words: [&str; N]) {
        self.0.extend(words.map(|word| quote(word).to_string()));
    }

    fn flag(&mut self, name: &str, is_set: bool) {
        self.0.extend(is_set.then(|| name.to_owned()));
    }

    fn option(&mut self, name: &str, value: Option<impl ToString>) {
        if let Some(value) = value {
            self.add([name, &value.to_string()]);
        }
    }

    fn unusual<T: PartialEq + ToString>(&mut self, name: &str, value: T, usual: T) {
        self.option(name, (value != usual).then_some(value));
    }

    fn bounds(&mut self, names: &[String]) {
        if let [oldest, .., newest] = names {
            self.add(["--good", oldest, "--bad", newest]);
        }
    }
}

fn names(pins: &[Pin]) -> Vec<String> {
    pins.iter().map(|pin| pin.name.clone()).collect()
}

fn only(pins: &[Pin]) -> Option<&String> {
    pins.first()
        .filter(|_| pins.len() == 1)
        .map(|pin| &pin.name)
}

fn side(place: &Place) -> String {
    let layout = place.layout.iter().map(|it| format!(":{}", layout(it)));
    place.toolchain.name.clone() + &String::from_iter(layout)
}

fn layout(choice: &LayoutChoice) -> String {
    match choice {
        LayoutChoice::Named(name) => name.clone(),
        LayoutChoice::Given(layout) => format!("{}.toml", layout.name()),
    }
}
