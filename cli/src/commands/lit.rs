use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rayon::prelude::*;
use regex::Regex;
use repro_lit::Build;
use repro_lit::report::{self, Entry};
use repro_model::Status;
use repro_runner::Test;

use crate::context::{Context, RunFlags};
use crate::exit::Exit;
use crate::terminal::{self, plain, say};
use crate::{output, progress};

/// Run files or folders of tests, as llvm-lit does
///
/// Exits with 1 if any test has an unexpected result.
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A toolchain's name or version [default: the newest]
    #[arg(short, long)]
    toolchain: Option<String>,
    /// Print only failures
    #[arg(short, long)]
    quiet: bool,
    /// Show the output of each test that fails
    #[arg(short, long)]
    verbose: bool,
    /// Run only the tests whose name matches
    #[arg(long, value_name = "REGEX")]
    filter: Option<Regex>,
    /// Write lit's JSON report
    #[arg(short, long, value_name = "JSON")]
    output: Option<PathBuf>,
    /// Write lit's xunit report
    #[arg(long, value_name = "FILE")]
    xunit_xml_output: Option<PathBuf>,
    #[command(flatten)]
    flags: RunFlags,
}

const STARS: &str = "********************";

pub fn main(arguments: Arguments) -> Result<Exit> {
    let started = Instant::now();
    let context = Context::with_quick_start(&arguments.flags, false)?;
    let starts: Vec<Test> = arguments
        .paths
        .iter()
        .map(|path| Test::locate(path))
        .collect::<Result<_, _>>()?;
    let toolchain = context.toolchain(arguments.toolchain.as_deref())?;
    let build = Build::of(toolchain.description(), &context.options.mounts, None);
    let mut tests = Vec::new();
    for start in &starts {
        tests.extend(
            repro_lit::discover(&start.source, &start.suite, &start.path, build.clone())
                .into_iter()
                .map(|path| (start, path)),
        );
    }
    tests.sort_by_key(|(start, path)| (&start.suite.name, &start.host_root, path.clone()));
    tests.dedup_by(|left, right| (&left.0.host_root, &left.1) == (&right.0.host_root, &right.1));
    ensure!(!tests.is_empty(), "found no tests there");
    if let Some(filter) = &arguments.filter {
        tests.retain(|(start, path)| filter.is_match(&start.sibling(path).name()));
        ensure!(!tests.is_empty(), "no test's name matches {filter}");
    }
    let claim = |path: &Option<PathBuf>, kind| {
        path.as_ref()
            .map(|path| output::claim(path, kind))
            .transpose()
    };
    let json = claim(&arguments.output, output::JSON_REPORT)?;
    let xunit = claim(&arguments.xunit_xml_output, output::XUNIT_REPORT)?;
    for (start, path) in &tests {
        let test = start.host_root.clone().unwrap_or_default().join(path);
        json.iter()
            .chain(&xunit)
            .try_for_each(|report| report.spare(&test))?;
    }
    let keeps_output = json.is_some() || xunit.is_some();

    if !arguments.quiet {
        let workers = context.pool.current_num_threads();
        say!(
            "-- Testing: {} tests, {workers} workers, {} --",
            tests.len(),
            toolchain.description().name
        );
    }
    let bar = progress::bar(tests.len());
    let finished = Mutex::new(0);
    let run = |(start, path): &(&Test, String)| -> Result<Entry> {
        let (test, started) = (start.sibling(path), Instant::now());
        let outcome = repro_runner::run(&test, &toolchain, &context.options)?;
        let mut entry = Entry {
            suite: test.suite.name.clone(),
            test: test.path_in_suite().to_owned(),
            status: outcome.status,
            output: if outcome.status == Status::Pass {
                String::new()
            } else {
                report::output(&outcome)
            },
            elapsed: started.elapsed(),
        };
        let mut finished = finished.lock().expect("nothing panics under this lock");
        *finished += 1;
        bar.inc(1);
        if entry.status.is_failure() || (bar.is_hidden() && !arguments.quiet) {
            bar.suspend(|| print_entry(&entry, *finished, tests.len(), arguments.verbose));
        }
        if !keeps_output {
            entry.output = String::new();
            // With no report to write and no reader, the other tests would run for nobody.
            terminal::delivered()?;
        }
        Ok(entry)
    };
    let entries = context.pool.install(|| {
        tests
            .par_iter()
            .with_max_len(1)
            .map(run)
            .collect::<Result<Vec<_>>>()
    })?;
    drop(bar);

    let elapsed = started.elapsed();
    print_summary(&entries, elapsed, arguments.quiet);
    if let Some(file) = json {
        file.write(|out| {
            report::write_json(&entries, elapsed, toolchain.description().major(), out)
        })?;
    }
    if let Some(file) = xunit {
        file.write(|out| report::write_xunit(&entries, elapsed, out))?;
    }
    context.finish();
    let failed = entries.iter().any(|entry| entry.status.is_failure());
    Ok(if failed { Exit::Failure } else { Exit::Success })
}

fn print_entry(entry: &Entry, position: usize, total: usize, verbose: bool) {
    let name = entry.name();
    say!(
        "{}: {} ({position} of {total})",
        terminal::status(entry.status),
        plain(&name)
    );
    if verbose && entry.status.is_failure() {
        say!(
            "{STARS} TEST '{}' FAILED {STARS}\n{}\n{STARS}",
            plain(&name),
            plain(&entry.output)
        );
    }
}

fn print_summary(entries: &[Entry], elapsed: Duration, quiet: bool) {
    let mut groups = BTreeMap::<Status, Vec<&Entry>>::new();
    for entry in entries
        .iter()
        .filter(|entry| !quiet || entry.status.is_failure())
    {
        groups.entry(entry.status).or_default().push(entry);
    }
    for (status, group) in groups.iter().filter(|(status, _)| status.is_failure()) {
        say!("{STARS}\n{} Tests ({}):", heading(*status), group.len());
        group
            .iter()
            .for_each(|entry| say!("  {}", plain(&entry.name())));
        say!();
    }
    if !quiet {
        say!("\nTesting Time: {:.2}s", elapsed.as_secs_f64());
    }
    say!("\nTotal Discovered Tests: {}", entries.len());
    let width = groups
        .keys()
        .map(|status| heading(*status).len())
        .max()
        .unwrap_or(0);
    for (status, group) in groups {
        let share = 100.0 * group.len() as f64 / entries.len() as f64;
        say!(
            "  {:width$}: {} ({share:.2}%)",
            heading(status),
            group.len()
        );
    }
}

fn heading(status: Status) -> &'static str {
    match status {
        Status::Pass => "Passed",
        Status::Xfail => "Expectedly Failed",
        Status::Unsupported => "Unsupported",
        Status::Unresolved => "Unresolved",
        Status::Timeout => "Timed Out",
        Status::Fail => "Failed",
        Status::Xpass => "Unexpectedly Passed",
    }
}
