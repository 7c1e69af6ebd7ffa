//! Turns what a person was sent into bundles: a log's failures, a crash, or lld's archive.
//!
//! [`read`] gives the [`Case`]s in a file, and [`Case::import`] makes one a bundle with inputs from
//! a [`Source`]. Commands from a log run only in the sandbox.

mod crash;
mod git;
mod lines;
mod missing;
mod paths;
mod source;

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use regex::Regex;
use repro_lit::Build;
use repro_logs::{Command, Crash, Failure, Listing, LogError};
use repro_model::{Bot, Machine, Mounts, Origin, Status, Suite};
use repro_runner::bundle::BundleError;
use repro_runner::{Bundle, RunOptions, Test};
use repro_sandbox::Toolchain;
use repro_sandbox::fs::{Node, Tree, path};

use self::paths::Folders;
pub use self::source::Source;

/// Something that can become a bundle.
#[derive(Clone, Debug)]
pub enum Case {
    Lit(Failure),
    /// A `Stack dump:`, or clang's reproducer script.
    Crash(Crash),
    /// An archive from lld's `--reproduce`.
    Link(bytes::Bytes),
}

/// A new bundle.
#[derive(Clone, Debug)]
pub struct Imported {
    /// A file name for it, without a suffix. It comes from the log, so it may need cleaning.
    pub name: String,
    pub bundle: Bundle,
    /// What the user should know: replaced RUN lines and missing inputs.
    pub notes: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("cannot read the source folder {}: {cause}", folder.display())]
    Source {
        folder: PathBuf,
        cause: std::io::Error,
    },
    #[error("cannot read {revision} in {}: {cause}", checkout.display())]
    Git {
        checkout: PathBuf,
        revision: String,
        cause: String,
    },
    #[error("the test is missing: looked for {} in {source_name}", tried.join(" and "))]
    NoTest {
        tried: Vec<String>,
        source_name: String,
    },
    #[error("{}", no_input(files, source_name))]
    NoInput {
        files: Vec<String>,
        source_name: String,
    },
    #[error("a unit test is compiled into a program of its own, so it has no RUN lines to bundle")]
    UnitTest,
    #[error("the crash is in {program:?}, which is not one of LLVM's tools")]
    NotLlvm { program: String },
    #[error("this archive is not from lld's --reproduce: {0}")]
    Archive(String),
    #[error(transparent)]
    Bundle(#[from] BundleError),
}

/// An import runs the test only to see what it reads, which a hanging test has done by then.
const RUN_TIME: Duration = Duration::from_secs(20);

/// The cases in a log, a report, clang's reproducer script or lld's archive.
pub fn read(file: bytes::Bytes) -> Result<Vec<Case>, LogError> {
    if crash::is_archive(&file) {
        return Ok(vec![Case::Link(file)]);
    }
    if let Some(crash) = crash::read_script(&file) {
        return Ok(vec![Case::Crash(crash)]);
    }
    let log = repro_logs::read(&file)?;
    // Beside lit's failures, a loose dump is the tail of one of them.
    Ok(match log.failures.is_empty() {
        true => log.crashes.into_iter().map(Case::Crash).collect(),
        false => log.failures.into_iter().map(Case::Lit).collect(),
    })
}

/// The lit failures among `cases`.
pub fn listing(cases: &[Case]) -> Listing {
    Listing::of(cases.iter().filter_map(|case| match case {
        Case::Lit(failure) => Some(failure),
        _ => None,
    }))
}

impl Case {
    pub fn title(&self) -> String {
        match self {
            Self::Lit(failure) => failure.name(),
            Self::Crash(crash) => format!(
                "a crash of {}",
                paths::tool_name(
                    crash
                        .command
                        .split(' ')
                        .next()
                        .unwrap_or_default()
                        .trim_matches('"')
                )
            ),
            Self::Link(_) => "a link by lld".to_owned(),
        }
    }

    /// Whether importing it takes a test from LLVM's source.
    pub fn needs_test(&self) -> bool {
        matches!(self, Self::Lit(failure) if !failure.is_unit_test())
    }

    /// Makes the bundle. A lit test is run on `toolchain` to find its inputs, and the bundle pins
    /// the layout in `options`.
    pub fn import(
        &self,
        source: &Source,
        toolchain: &Arc<Toolchain>,
        options: &RunOptions,
    ) -> Result<Imported, ImportError> {
        let mut imported = match self {
            Self::Lit(failure) => import_failure(failure, source, toolchain, options)?,
            Self::Crash(crash) => crash::import(crash, source)?,
            Self::Link(archive) => crash::import_link(archive)?,
        };
        if options.rocm.is_some() {
            imported.bundle.manifest.rocm.clone_from(&options.rocm);
        }
        Ok(imported)
    }
}

fn import_failure(
    failure: &Failure,
    source: &Source,
    toolchain: &Arc<Toolchain>,
    options: &RunOptions,
) -> Result<Imported, ImportError> {
    let folders = Folders::of(failure);
    let mut test = locate(failure, &folders, source)?;
    let mut options = RunOptions {
        mounts: Mounts::default(),
        ..options.clone()
    };
    options.limits.time = options.limits.time.min(RUN_TIME);
    let build = Build::of(
        toolchain.description(),
        &options.mounts,
        options.default_triple.as_deref(),
    );

    let commands = Vec::from_iter(failure.commands.iter().map(|command| Command {
        text: folders.unsubstitute(&command.text, &failure.test, &test.suite.folder),
        ..*command
    }));
    let pairing = lines::pair(&test, &build, &commands);
    let replaced = pairing.replaced.iter();
    let mut notes = Vec::from_iter(replaced.map(|(line, command)| match command.as_str() {
        "" => format!("RUN line {line} had no command on the bot, so it has none in the bundle"),
        _ => format!(
            "RUN line {line} differs from the test file's, so the bundle has the log's: {command}"
        ),
    }));
    test.replaced_lines = pairing.replaced;

    let builder = failure.origin.builder.as_deref().unwrap_or_default();
    let names = [
        Some(builder),
        folders.tools.as_deref(),
        folders.suite.as_deref(),
        Some(&failure.suite),
    ];
    let all_commands: String = failure
        .commands
        .iter()
        .flat_map(|command| [&command.text, "\n"])
        .collect();
    let mut bot = Bot {
        origin: failure.origin.clone(),
        exit_code: failure.exit_code,
        time_limit: failure.time_limit,
        failing_line: failure
            .failing_line
            .and_then(|line| pairing.numbers.get(&line).copied()),
        test_version: source.llvm_version(),
        commit: source.commit.clone(),
        mounts: folders.mounts(&test.suite.folder),
        ..record(
            failure.status,
            &failure.output,
            &Vec::from_iter(names.into_iter().flatten()),
            &all_commands,
        )
    };
    // A suite's name says how it builds its own programs, not how the tools were built.
    bot.machine.build =
        Machine::guess(&Vec::from_iter(names[..2].iter().flatten().copied()), "").build;
    test.bot = Some(bot);

    let packed = Bundle::pack(&test, &[], toolchain, &options)?;
    let script = test.script(build, &options.mounts, &mut |file| test.read(file));
    let is_checkout = test
        .read(&path::join(&test.suite.folder, "lit.cfg.py"))
        .is_some();
    let lines = script.map(|script| script.lines).unwrap_or_default();
    let missing = missing::find(&test, &lines, &packed.outcome, is_checkout);
    notes.extend(missing.iter().map(|file| match file.starts_with('/') {
        true => format!("the input {file} is missing: it was outside the bot's source tree"),
        false => format!("the input {file} is missing: looked in {}", source.name),
    }));
    let Bundle {
        mut manifest,
        files,
    } = packed.bundle;
    manifest.missing.extend(missing);
    Ok(Imported {
        name: path::file_name(&test.path).to_owned(),
        bundle: Bundle::new(manifest, files)?,
        notes,
    })
}

/// The test that `failure` is about, at its place in a checkout even if `source` is only part of one.
fn locate(failure: &Failure, folders: &Folders, source: &Source) -> Result<Test, ImportError> {
    if failure.is_unit_test() {
        return Err(ImportError::UnitTest);
    }
    let in_folder = |folder: &String| format!("{folder}/{}", failure.test);
    let usual = repro_logs::project_folder(&failure.suite);
    let mut tried = Vec::from_iter(usual.iter().chain(&folders.suite).map(in_folder));
    if tried.is_empty() {
        tried.push(format!("test/{}", failure.test));
    }
    let found = tried
        .iter()
        .filter_map(|file| source.find(file))
        .max_by_key(String::len);
    let Some(found) = found else {
        let source_name = source.name.clone();
        return Err(ImportError::NoTest { tried, source_name });
    };

    let without_tail = |whole: &str, tail: &str| {
        let names = Vec::from_iter(path::names(whole));
        names[..names.len().saturating_sub(path::names(tail).count())].join("/")
    };
    let front = without_tail(
        &usual.as_ref().map_or(failure.test.clone(), in_folder),
        &found,
    );
    let mut top = source.top.clone();
    if !front.is_empty() {
        let mut tree = Tree::new();
        tree.insert(&front, top);
        top = Node::Folder(tree);
    }
    let test_path = path::join(&front, &found);
    let suite = Suite {
        name: failure.suite.clone(),
        folder: without_tail(&test_path, &failure.test),
    };
    Ok(Test::new(top, test_path, suite))
}

/// What any kind of case can tell. `names` hint at the machine, as for [`Machine::guess`].
fn record(status: Status, output: &str, names: &[&str], commands: &str) -> Bot {
    static VERSION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?:clang version |lib[/\\]+clang[/\\]+|bin[/\\]+clang-|/llvm-)([0-9]{1,2})[^0-9a-z]",
        )
        .unwrap()
    });
    let version = VERSION
        .captures(commands)
        .or_else(|| VERSION.captures(output));
    Bot {
        origin: Origin::default(),
        status,
        exit_code: None,
        time_limit: None,
        failing_line: None,
        diagnostic: output.to_owned(),
        machine: Machine::guess(names, output),
        llvm_version: version.and_then(|found| found[1].parse().ok()),
        test_version: None,
        commit: None,
        mounts: None,
    }
}

fn no_input(files: &[String], source_name: &str) -> String {
    match files {
        [] => "the command names no input file; if it read stdin, add the file's name to its `Program arguments:`".to_owned(),
        _ => format!("the input is missing: looked for {} in {source_name}", files.join(", ")),
    }
}
