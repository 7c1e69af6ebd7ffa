use std::cell::LazyCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use rayon::prelude::*;
use regex::Regex;
use repro_import::{Case, Imported, Source, Wanted};
use repro_runner::Bundle;
use repro_sandbox::Toolchain;
use repro_sandbox::rocm::Layout;

use super::show;
use crate::context::{Context, RunFlags};
use crate::exit::Exit;
use crate::terminal::{self, count, plain, say};
use crate::{input, output, progress};

/// Make a bundle of each failure in a bot's mail, a CI log or lit's report
///
/// Also takes clang's crash reproducer script, a pasted `Stack dump:` and an archive from lld's
/// --reproduce. Commands from the log run only in the sandbox. Exits with 2 if a failure could not
/// be imported.
#[derive(clap::Args)]
pub struct Arguments {
    /// The log, or - for standard input
    #[arg(default_value = "-")]
    log: PathBuf,
    /// Input files to use in place of a source tree, such as the one that a crash names
    #[arg(conflicts_with_all = ["source", "commit", "release"])]
    files: Vec<PathBuf>,
    /// Only list the failures
    #[arg(long)]
    list: bool,
    /// Print the list, or what was written, as JSON
    #[arg(long)]
    json: bool,
    /// Take only the failures whose names match
    #[arg(long, value_name = "REGEX")]
    filter: Option<Regex>,
    /// The checkout to take inputs from [default: this one, or else the toolchain's release]
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    /// Take inputs from this commit of the checkout, leaving its work tree alone
    #[arg(long, value_name = "REV")]
    commit: Option<String>,
    /// Take inputs from this release's source, such as 22
    #[arg(long, value_name = "VERSION", conflicts_with_all = ["source", "commit"])]
    release: Option<String>,
    /// The folder to write bundles in, or a name ending in .tar.zst for a single bundle
    #[arg(short, long, value_name = "PATH", default_value = ".")]
    output: PathBuf,
    /// The toolchain that tests are run on to find their inputs [default: the newest]
    #[arg(short, long)]
    toolchain: Option<String>,
    /// The ROCm layout to pin: a name, or a file from `repro rocm capture`
    #[arg(long, value_name = "LAYOUT", value_parser = Layout::find)]
    rocm: Option<Layout>,
    #[command(flatten)]
    flags: RunFlags,
}

const SUFFIX: &str = ".tar.zst";

pub fn main(arguments: Arguments) -> Result<Exit> {
    let (_, mut cases) = input::log(&arguments.log)?;
    let found = cases.len();
    if let Some(filter) = &arguments.filter {
        cases.retain(|case| filter.is_match(&case.title()));
    }
    match (found, cases.len()) {
        (0, _) => terminal::note("no failure was found in the log"),
        (_, 0) => terminal::note(format!(
            "--filter matches none of the log's {}",
            count(found, "failure")
        )),
        _ => {}
    }
    match (arguments.list, arguments.json) {
        (true, true) => terminal::json(&repro_import::listing(&cases))?,
        (true, false) => cases.iter().for_each(print_case),
        (false, true) if cases.is_empty() => terminal::json(&serde_json::json!({ "bundles": [] }))?,
        (false, false) if cases.is_empty() => {}
        (false, _) => return import_all(&cases, &arguments),
    }
    Ok(Exit::Success)
}

fn print_case(case: &Case) {
    let Case::Lit(failure) = case else {
        return say!("{}", plain(&case.title()));
    };
    let line = failure
        .failing_line
        .map(|line| format!(" (RUN line {line})"));
    say!(
        "{}: {}{}",
        terminal::status(failure.status),
        plain(&case.title()),
        line.unwrap_or_default()
    );
}

fn import_all(cases: &[Case], arguments: &Arguments) -> Result<Exit> {
    let is_one_file = arguments.output.to_string_lossy().ends_with(SUFFIX);
    ensure!(
        !is_one_file || cases.len() == 1,
        "the log has {}; give a folder with -o, or pick one with --filter",
        count(cases.len(), "failure")
    );
    let mut context = Context::new(&arguments.flags)?;
    context.options.rocm.clone_from(&arguments.rocm);
    let toolchain = context.toolchain(arguments.toolchain.as_deref())?;
    let source = source(cases, arguments, &context, &toolchain)?;

    let bar = progress::bar(cases.len());
    let (mut exit, mut names, mut written) = (Exit::Success, HashMap::new(), Vec::new());
    // Bundles are held in memory until they are written, so only a few are made at a time.
    for batch in cases.chunks(context.pool.current_num_threads() * 8) {
        let import = |case: &Case| case.import(&source, &toolchain, &context.options);
        let imports = batch.par_iter().map(import).inspect(|_| bar.inc(1));
        for (case, imported) in batch
            .iter()
            .zip(context.pool.install(|| imports.collect::<Vec<_>>()))
        {
            let Imported {
                name,
                bundle,
                notes,
            } = match imported {
                Ok(imported) => imported,
                Err(error) => {
                    bar.suspend(|| {
                        terminal::error(format!("cannot import {}: {error}", case.title()))
                    });
                    exit = Exit::BadInput;
                    continue;
                }
            };
            let file = match is_one_file {
                true => arguments.output.clone(),
                false => place(&arguments.output, &name, &bundle, &mut names)?,
            };
            let output = output::claim(&file, Bundle::KIND)?;
            bundle.save(&output)?;
            bar.suspend(|| {
                if !arguments.json {
                    show::print_contents(&bundle);
                    output::announce(&output);
                    say!();
                }
                notes.iter().for_each(terminal::note);
            });
            let files = bundle
                .files
                .walk()
                .into_iter()
                .filter(|(_, node)| !node.is_folder());
            let files = Vec::from_iter(files.map(|(name, _)| name));
            written.push(serde_json::json!({"name": case.title(), "file": file, "id": bundle.id(), "files": files, "notes": notes}));
        }
    }
    if arguments.json {
        terminal::json(&serde_json::json!({ "bundles": written }))?;
    }
    context.finish();
    Ok(exit)
}

/// A file in `folder` that holds no other bundle, named after the test. `tried` counts the files
/// of each name that are known to be taken.
fn place(
    folder: &Path,
    name: &str,
    bundle: &Bundle,
    tried: &mut HashMap<String, u32>,
) -> Result<PathBuf> {
    std::fs::create_dir_all(folder)
        .with_context(|| format!("cannot create {}", folder.display()))?;
    let is_plain = |character: char| character.is_alphanumeric() || "._+-".contains(character);
    let stem = format!(
        "{:.100}",
        name.replace(|it| !is_plain(it), "_")
            .trim_start_matches(['.', '-'])
    );
    let stem = if stem.is_empty() { "failure" } else { &stem };
    let (count, bytes) = (
        tried.entry(stem.to_owned()).or_default(),
        LazyCell::new(|| bundle.to_bytes()),
    );
    loop {
        *count += 1;
        let number = if *count == 1 {
            String::new()
        } else {
            format!("-{count}")
        };
        let file = folder.join(format!("{stem}{number}{SUFFIX}"));
        let is_same = || file.is_file() && std::fs::read(&file).is_ok_and(|old| old == *bytes);
        if file.symlink_metadata().is_err() || is_same() {
            return Ok(file);
        }
    }
}

fn source(
    cases: &[Case],
    arguments: &Arguments,
    context: &Context,
    toolchain: &Toolchain,
) -> Result<Source> {
    let wanted = Wanted {
        folder: arguments.source.clone(),
        commit: arguments.commit.clone(),
        release: arguments.release.clone(),
        files: arguments.files.clone(),
        log: Some(arguments.log.clone()).filter(|log| log.is_file()),
    };
    let store = context.shelf.store();
    Ok(Source::choose(
        &wanted,
        cases.iter().any(Case::needs_test),
        |version| {
            let version = version.map(String::from).unwrap_or_else(|| {
            let version = toolchain.description().major();
            terminal::note(format!("this is no LLVM checkout and --source names none, so inputs come from LLVM {version}"));
            version.to_string()
        });
            let folder = store
                .reporting(|report| repro_toolchain::release_tests(store.home(), &version, report));
            folder.map(|folder| (version, folder))
        },
    )?)
}
