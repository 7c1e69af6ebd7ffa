use std::cmp::Reverse;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use regex::Regex;
use repro_lit::Build;
use repro_lit::report::{self, Entry};
use repro_model::Status;
use repro_runner::Test;
use repro_sandbox::{Host, Toolchain};
use repro_toolchain::Profile;

use crate::context::{Context, RunFlags};
use crate::exit::Exit;
use crate::terminal::{self, say};
use crate::{output, progress, summary};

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
    /// linux, windows, or both to see which tests break only on Windows
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    host: Vec<Host>,
    /// Print only failures
    #[arg(short, long)]
    quiet: bool,
    /// Leave out the line for each test that does not fail
    #[arg(short, long)]
    succinct: bool,
    /// Show the output of every test
    #[arg(short = 'a', long)]
    show_all: bool,
    /// List the unsupported tests at the end
    #[arg(long)]
    show_unsupported: bool,
    /// List the slowest tests at the end
    #[arg(long)]
    time_tests: bool,
    /// Start no test after this many have failed
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_failures: Option<u32>,
    /// Leave out the tests whose name matches
    #[arg(long, value_name = "REGEX")]
    filter_out: Option<Regex>,
    /// Show the output of each test that fails
    #[arg(short, long, overrides_with = "verbose")]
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
    /// Write what the tools of an instrumented pack count, for `repro toolchain build --profile`
    #[arg(long, value_name = "FILE", conflicts_with = "host")]
    write_profile: Option<PathBuf>,
    #[command(flatten)]
    flags: RunFlags,
}

/// A test's result, and why it is UNSUPPORTED if it is.
type Finished = (Entry, Option<String>);

pub fn main(arguments: Arguments) -> Result<Exit> {
    let started = Instant::now();
    let mut context = Context::with_quick_start(&arguments.flags, false)?;
    let starts: Vec<Test> = arguments
        .paths
        .iter()
        .map(|path| Test::locate(path))
        .collect::<Result<_, _>>()?;
    let store = context.shelf.store();
    let chosen = store.resolve(arguments.toolchain.as_deref())?;
    let mut toolchains = Vec::new();
    for description in store.on_hosts(vec![chosen], &arguments.host)? {
        let toolchain = context.toolchain(Some(&description.name))?;
        // Or else a check before pushing would pass with nothing checked.
        ensure!(!description.is_absent(), toolchain.absence());
        toolchains.push(toolchain);
    }
    let toolchain = &toolchains[0];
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
    if let Some(filter) = &arguments.filter_out {
        tests.retain(|(start, path)| !filter.is_match(&start.sibling(path).name()));
        ensure!(!tests.is_empty(), "every test's name matches {filter}");
    }
    let claim = |path: &Option<PathBuf>, kind| {
        path.as_ref()
            .map(|path| output::claim(path, kind))
            .transpose()
    };
    let json = claim(&arguments.output, output::JSON_REPORT)?;
    let xunit = claim(&arguments.xunit_xml_output, output::XUNIT_REPORT)?;
    let profile_file = claim(&arguments.write_profile, output::PROFILE)?;
    let profile = profile_file.as_ref().map(|_| Profile::new(toolchain));
    let profile = profile.transpose()?.map(Arc::new);
    context.options.listener = profile.clone().map(|it| it as _);
    for (start, path) in &tests {
        let test = file_of(start, path);
        json.iter()
            .chain(&xunit)
            .try_for_each(|report| report.spare(&test))?;
    }
    let keeps_output = json.is_some() || xunit.is_some();

    let runs = toolchains
        .iter()
        .flat_map(|toolchain| tests.iter().map(move |test| (toolchain, test)));
    let (per_host, tests) = (tests.len(), Vec::from_iter(runs));
    if !arguments.quiet {
        let names = toolchains.iter().map(|it| it.description().name.as_str());
        let workers = context.pool.current_num_threads();
        say!(
            "-- Testing: {} tests, {workers} workers, {} --",
            tests.len(),
            Vec::from_iter(names).join(" and ")
        );
    }
    let bar = progress::bar(tests.len());
    let (finished, failures) = (Mutex::new(0), AtomicU32::new(0));
    let run = |&(toolchain, (start, path)): &(&Arc<Toolchain>, &(&Test, String))| -> Result<Option<Finished>> {
        if arguments
            .max_failures
            .is_some_and(|most| failures.load(Relaxed) >= most)
        {
            return Ok(None);
        }
        let (test, started) = (start.sibling(path), Instant::now());
        let outcome = repro_runner::run(&test, toolchain, &context.options)?;
        let mut entry = Entry {
            suite: match toolchain.description().host {
                Host::Linux => test.suite.name.clone(),
                Host::Windows => format!("{} on imitated Windows", test.suite.name),
            },
            test: test.path_in_suite().to_owned(),
            status: outcome.status,
            output: if outcome.status == Status::Pass && !arguments.show_all {
                String::new()
            } else {
                report::output(&outcome)
            },
            elapsed: started.elapsed(),
        };
        let mut finished = finished.lock().expect("nothing panics under this lock");
        *finished += 1;
        bar.inc(1);
        let has_failed = entry.status.is_failure();
        failures.fetch_add(has_failed.into(), Relaxed);
        if has_failed
            || arguments.show_all
            || (bar.is_hidden() && !arguments.quiet && !arguments.succinct)
        {
            let with_output = arguments.show_all || (arguments.verbose && has_failed);
            bar.suspend(|| summary::print_entry(&entry, *finished, tests.len(), with_output));
        }
        if !keeps_output {
            entry.output = String::new();
            // With no report to write and no reader, the other tests would run for nobody.
            terminal::delivered()?;
        }
        Ok(Some((entry, outcome.reason)))
    };
    // Large files tend to take longest, and one that started last would leave the other cores idle.
    let mut queue = Vec::from_iter(tests.iter().enumerate());
    if context.pool.current_num_threads() > 1 {
        queue.sort_by_cached_key(|(_, (_, (start, path)))| {
            Reverse(file_of(start, path).metadata().map_or(0, |it| it.len()))
        });
    }
    let mut results = context.pool.install(|| {
        (queue.into_iter().par_bridge())
            .map(|(index, test)| Ok((index, run(test)?)))
            .collect::<Result<Vec<_>>>()
    })?;
    results.sort_by_key(|(index, _)| *index);
    let results = Vec::from_iter(results.into_iter().map(|(_, result)| result));
    drop(bar);

    let elapsed = started.elapsed();
    let status = |index: usize| Some(results.get(index)?.as_ref()?.0.status);
    let on = |host| {
        toolchains
            .iter()
            .position(|it| it.description().host == host)
    };
    let only_on_windows = on(Host::Linux)
        .zip(on(Host::Windows))
        .map(|(linux, windows)| {
            let breaks = |test: &usize| {
                status(windows * per_host + test).is_some_and(Status::is_failure)
                    && status(linux * per_host + test).is_some_and(|it| !it.is_failure())
            };
            let broken = (0..per_host).filter(breaks).map(|test| tests[test].1);
            Vec::from_iter(broken.map(|(start, path)| start.sibling(path).name()))
        });
    let (entries, reasons): (Vec<_>, Vec<_>) = results.into_iter().flatten().unzip();
    if arguments.time_tests {
        summary::print_slowest(&entries);
    }
    summary::print_counts(
        &entries,
        tests.len(),
        elapsed,
        arguments.quiet,
        arguments.show_unsupported,
    );
    if !arguments.quiet {
        let unsupported = entries
            .iter()
            .zip(&reasons)
            .filter(|(it, _)| it.status == Status::Unsupported);
        summary::print_reasons(unsupported.filter_map(|(_, reason)| reason.as_deref()));
    }
    if let Some(names) = only_on_windows {
        say!(
            "\nBreak only on Windows ({}){}",
            names.len(),
            if names.is_empty() { "" } else { ":" }
        );
        names
            .iter()
            .for_each(|name| say!("  {}", terminal::plain(name)));
    }
    if let Some(file) = json {
        file.write(|out| {
            report::write_json(&entries, elapsed, toolchain.description().major(), out)
        })?;
    }
    if let Some(file) = xunit {
        file.write(|out| report::write_xunit(&entries, elapsed, out))?;
    }
    if let Some((file, profile)) = profile_file.zip(profile) {
        file.write(|out| profile.write(out))?;
    }
    context.finish();
    let failed = entries.iter().any(|entry| entry.status.is_failure());
    Ok(if failed { Exit::Failure } else { Exit::Success })
}

fn file_of(start: &Test, path: &str) -> PathBuf {
    start.host_root.clone().unwrap_or_default().join(path)
}
