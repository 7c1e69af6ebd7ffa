//! Makes a bundle of a test that lit reported.

use std::sync::Arc;
use std::time::Duration;

use repro_lit::{Build, named_paths};
use repro_logs::{Command, Failure};
use repro_model::{Bot, Machine, Mounts, Suite};
use repro_runner::{Bundle, Reach, RunOptions, Test};
use repro_sandbox::Toolchain;
use repro_sandbox::fs::{Node, Tree, path};

use crate::imported::record;
use crate::paths::{self, Folders};
use crate::{ImportError, Imported, Source, lines, missing};

/// An import runs the test only to see what it reads, which a hanging test has done by then.
const RUN_TIME: Duration = Duration::from_secs(20);

pub(crate) fn import(
    failure: &Failure,
    source: &Source,
    toolchain: &Arc<Toolchain>,
    options: &RunOptions,
) -> Result<Imported, ImportError> {
    let failure = &paths::anchor(failure);
    let folders = Folders::of(failure);
    let mut test = locate(failure, &folders, source)?;
    if !repro_lit::has_profile(&test.suite) && failure.commands.is_empty() {
        return Err(ImportError::NoCommands {
            suite: test.suite.name,
            file: test.path,
        });
    }
    let has_run_line = |text: &[u8]| memchr::memmem::find(text, b"RUN:").is_some();
    if source.is_supplied(&test.path) && !test.read(&test.path).is_some_and(|it| has_run_line(&it))
    {
        return Err(ImportError::NotATest(test.path));
    }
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
    if !pairing.replaced.is_empty() {
        if !repro_lit::has_profile(&test.suite) {
            notes = vec![format!(
                "the bundle runs the commands that the log shows, since repro does not know how {} is configured",
                test.suite.name
            )];
        }
        test.source = Reach::Stranger(own_inputs(&test, &build)).limit(&test.source);
    }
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

/// The paths that the test file's own RUN lines name, which the log's may use as well.
fn own_inputs(test: &Test, build: &Build) -> Vec<String> {
    let mounts = Mounts::default();
    let script = test.script(build.clone(), &mounts, &mut |file| test.read(file));
    let lines = script.iter().flat_map(|script| &script.lines);
    let named = lines.flat_map(|line| named_paths::in_source(&line.command, &mounts));
    let named = named.map(|file| path::normalize(&file));
    let inputs = named.filter(|file| path::strip_folder(&test.path, file).is_none());
    inputs.chain([test.path.clone()]).collect()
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
    let mut top = source.whole.clone();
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
