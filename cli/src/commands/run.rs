use anyhow::Result;
use indicatif::ProgressBar;
use repro_compare::Cell;
use repro_compare::plan::{Answer, Event, Goal, LayoutChoice};
use repro_runner::Test;
use repro_sandbox::Host;

use crate::bot::BotFlags;
use crate::context::{Context, RunFlags};
use crate::exit::Exit;
use crate::report::{self, Format};
use crate::terminal::{self, say};
use crate::{hints, input, verdict};

/// Run a bundle or a test, on one toolchain or on a grid of toolchains and ROCm layouts
///
/// Exits with 0 for PASS and XFAIL, 125 for UNSUPPORTED, 1 for the other results and 128 for an
/// error, as `git bisect run` expects. A grid exits with 1 if any cell does, and with 125 only if
/// all do.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: input::Subject,
    #[command(flatten)]
    options: Options,
}

// `repro gallery run` takes these too.
#[derive(clap::Args)]
pub struct Options {
    /// Versions such as 19,22, names such as native-17, build folders, or `all` [default: the newest]
    #[arg(short, long, value_name = "A,B", value_delimiter = ',')]
    toolchain: Vec<String>,
    /// linux, windows or both [default: windows for a Windows bot's failure, if that pack is at hand]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub host: Vec<Host>,
    /// ROCm layouts' names, files from `repro rocm capture`, or `all` [default: the bundle's, or none]
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = LayoutChoice::name_or_file)]
    rocm: Vec<LayoutChoice>,
    /// Run it this many times, uncached, and count each distinct outcome
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    repeat: Option<u32>,
    /// If a pack lacks a tool or a target that the test needs, build one that has it
    #[arg(long)]
    build: bool,
    /// Show every RUN line, with all its output
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    bot: BotFlags,
    #[command(flatten)]
    flags: RunFlags,
}

pub fn main(mut arguments: Arguments) -> Result<Exit> {
    let mut command = vec![
        "run".to_owned(),
        arguments.input.location.display().to_string(),
    ];
    if !arguments.input.command.is_empty() {
        command.push("--".to_owned());
        command.extend_from_slice(&arguments.input.command);
        // A command is run for its output.
        arguments.options.verbose = true;
    }
    run(&arguments.input.test()?, arguments.options, &command)
}

/// `command` is the words after `repro` that named the test.
pub fn run(test: &Test, mut arguments: Options, command: &[String]) -> Result<Exit> {
    let context = Context::new(&arguments.flags)?;
    let store = context.shelf.store();
    if arguments.toolchain.is_empty()
        && arguments.host.is_empty()
        && test.bot.as_ref().is_some_and(|bot| bot.is_on_windows())
        && !store
            .on_host(store.resolve(None)?, Host::Windows)?
            .is_absent()
    {
        arguments.host.push(Host::Windows);
    }
    if arguments.build {
        let hosts = std::mem::take(&mut arguments.host);
        let all = store.on_hosts(store.resolve_many(&arguments.toolchain)?, &hosts)?;
        let able = all
            .into_iter()
            .map(|it| build_what_lacks(&context, test, it.name));
        arguments.toolchain = able.collect::<Result<_>>()?;
    }
    let goal = Goal::Run {
        toolchains: arguments.toolchain,
        hosts: arguments.host,
        layouts: arguments.rocm,
        repeat: arguments.repeat,
        brief: !arguments.format.markdown,
    };
    let spinner = ProgressBar::new_spinner();
    let (counter, repeats) = (spinner.clone(), arguments.repeat.is_some());
    let answer = context.execute(test, goal, &arguments.bot, move |event| {
        if matches!(event, Event::Repeat) == repeats {
            counter.inc(1);
            counter.set_message(format!("{} runs done", counter.position()));
        }
    });
    spinner.finish_and_clear();
    let answer = answer?;
    let Answer::Run(matrix) = &answer else {
        unreachable!("a run gives a matrix")
    };
    arguments.format.print(&answer, || {
        if let [outcome] = &matrix.runs[..] {
            for repeats in &matrix.repeats {
                report::repeats(repeats);
                say!();
            }
            verdict::print(test, outcome, arguments.verbose);
            hints::print(
                context.shelf.store(),
                &context.shelf.opened()[0],
                outcome,
                command,
            );
            return;
        }
        report::matrix(matrix);
        for outcome in matrix.runs.iter().filter(|_| arguments.verbose) {
            say!();
            verdict::print(test, outcome, true);
        }
    })?;
    context.finish();
    Ok(matrix.status().into())
}

/// The name of a toolchain like `name` that lacks nothing for `test`, as far as building can help.
fn build_what_lacks(context: &Context, test: &Test, mut name: String) -> Result<String> {
    let (store, mut last) = (context.shelf.store(), None);
    loop {
        let toolchain = context.toolchain(Some(&name))?;
        let outcome = context
            .pool
            .install(|| Cell::new(&toolchain).run(test, &context.options))?;
        let request = hints::extension(&toolchain, &outcome);
        let Some(request) = request.filter(|it| last.replace(it.command()) != Some(it.command()))
        else {
            return Ok(name);
        };
        terminal::note(format_args!(
            "this takes about {} minutes the first time: {}",
            request.minutes(),
            request.command()
        ));
        name = store
            .reporting(|report| store.build(&request, report))?
            .name;
    }
}
