//! The build that gives a pack more tools and targets: as a request, as a command, and as a wait.

use std::collections::BTreeSet;
use std::num::NonZero;

use repro_sandbox::manifest::Manifest;
use repro_sandbox::shell::quote;

use super::{Origin, Request, Variant};
use crate::tools::{TEST_TOOLS, program_of};

/// The CPU minutes for a part, as `docs/toolchains.md` has them. What is not listed takes one.
const MINUTES: [(&str, usize); 6] = [
    ("llc", 22),
    ("opt", 8),
    ("clang", 42),
    ("lld", 6),
    ("FileCheck", 1),
    ("not", 0),
];
const MINUTES_FOR_A_TARGET: usize = 8;

impl Request {
    /// `manifest`'s toolchain again, with more tools and targets.
    pub fn extending(
        manifest: &Manifest,
        tools: &[impl AsRef<str>],
        targets: &[impl AsRef<str>],
    ) -> Self {
        let list = |names: BTreeSet<&str>| names.into_iter().map(String::from).collect();
        // The starter's binutils and back end came with its clang, and nobody asked for them.
        let is_starter = manifest.is_starter();
        let own_tools = (manifest.tools.iter().map(String::as_str))
            .filter(|tool| !is_starter || *tool == "clang" || TEST_TOOLS.contains(tool));
        let own_targets = manifest
            .targets
            .iter()
            .map(|target| if is_starter { "X86" } else { target });
        let source = &manifest.source;
        let folder = source.path.as_deref().unwrap_or("llvm-project").into();
        let origin = match (&source.path, &source.commit) {
            (None, None) => Origin::Release(manifest.major().to_string()),
            (_, Some(commit)) if !source.modified => Origin::Commit {
                repository: folder,
                revision: commit.clone(),
            },
            _ => Origin::Path(folder),
        };
        Self {
            tools: list(
                own_tools
                    .chain(tools.iter().map(AsRef::as_ref))
                    .map(program_of)
                    .collect(),
            ),
            targets: list(
                own_targets
                    .chain(targets.iter().map(AsRef::as_ref))
                    .collect(),
            ),
            variant: Variant::of(manifest),
            ..Self::new(origin)
        }
    }

    /// The command line that asks for its source, tools, targets and variant.
    pub fn command(&self) -> String {
        let mut words = Vec::from_iter(["repro", "toolchain", "build"].map(String::from));
        let mut option = |name: &str, value: String| {
            words.extend(
                [name.to_owned(), value]
                    .into_iter()
                    .filter(|it| !it.is_empty()),
            )
        };
        match &self.origin {
            Origin::Release(release) => option("", release.clone()),
            Origin::Path(path) => option("--source", path.display().to_string()),
            Origin::Commit {
                repository,
                revision,
            } => {
                option("--source", repository.display().to_string());
                option("--commit", revision.clone());
            }
        }
        for (name, list) in [("--tools", &self.tools), ("--targets", &self.targets)] {
            option(if list.is_empty() { "" } else { name }, list.join(","));
        }
        if !self.variant.host.is_linux() {
            option("--host", self.variant.host.name().to_lowercase());
        }
        for (is_set, flag) in [
            (!self.variant.assertions, "--no-assertions"),
            (self.variant.expensive_checks, "--expensive-checks"),
            (self.variant.reverse_iteration, "--reverse-iteration"),
        ] {
            option(if is_set { flag } else { "" }, String::new());
        }
        Vec::from_iter(words.iter().map(|word| quote(word))).join(" ")
    }

    /// About how long it takes on this machine, if nothing of it was built before.
    pub fn minutes(&self) -> usize {
        let of_tool = |tool: &String| {
            MINUTES
                .iter()
                .find(|(name, _)| name == tool)
                .map_or(1, |it| it.1)
        };
        let all = self.tools.iter().map(of_tool).sum::<usize>()
            + MINUTES_FOR_A_TARGET * self.targets.len();
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        all.div_ceil(self.jobs.unwrap_or_else(cores).max(1)) + 1
    }
}
