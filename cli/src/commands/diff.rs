use std::path::PathBuf;

use anyhow::{Result, ensure};
use repro_compare::diff::DiffOptions;
use repro_compare::plan::{Answer, Goal, LayoutChoice, Spot};
use repro_sandbox::Host;

use crate::bot::BotFlags;
use crate::context::{Context, RunFlags};
use crate::exit::Exit;
use crate::input;
use crate::report::{self, Format};

/// Show what changed between two toolchains or ROCm layouts
///
/// Compares each RUN line's status, output and files, and what it piped into FileCheck. Exits with
/// 125 if a side cannot run the test, and else with 0.
#[derive(clap::Args)]
pub struct Arguments {
    /// A bundle, its link or a test; with a command, its input. `-` is standard input
    #[arg(value_name = "FILE")]
    location: PathBuf,
    /// A toolchain, such as 19 or a build folder, or a toolchain and a ROCm layout, such as 22:6.2
    #[arg(value_name = "A", required_unless_present = "host")]
    before: Option<String>,
    /// The same for the other side
    #[arg(value_name = "B", required_unless_present = "host")]
    after: Option<String>,
    /// Each side's host, as in linux,windows. Then B is by default A, and A the newest
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    host: Vec<Host>,
    /// One of LLVM's tools and its options, to run on FILE
    #[arg(last = true)]
    command: Vec<String>,
    /// The ROCm layout of a side that names none [default: the bundle's, or none]
    #[arg(long, value_name = "LAYOUT", value_parser = LayoutChoice::name_or_file)]
    rocm: Option<LayoutChoice>,
    /// Find the first pass after which the IR or MIR differs
    #[arg(long)]
    passes: bool,
    /// Compare version banners and temporary names too
    #[arg(long)]
    raw: bool,
    /// Show every change, not only the most telling
    #[arg(long)]
    full: bool,
    /// How many unchanged lines to show round a change
    #[arg(short = 'U', long, value_name = "LINES", default_value_t = DiffOptions::default().context)]
    context: usize,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    bot: BotFlags,
    #[command(flatten)]
    flags: RunFlags,
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    let test = input::Subject {
        location: arguments.location,
        command: arguments.command,
    }
    .test()?;
    let context = Context::new(&arguments.flags)?;
    ensure!(
        arguments.host.len() <= 2,
        "a diff has two sides, so --host takes at most two"
    );
    let store = context.shelf.store();
    let spot = |side: Option<&String>, host: Option<&Host>| -> Result<Spot> {
        let (toolchain, layout) = side.map(|it| Spot::split(it)).unzip();
        Ok(Spot {
            toolchain: match host {
                Some(host) => Some(store.on_host(store.resolve(toolchain)?, *host)?.name),
                None => toolchain.map(String::from),
            },
            layout: layout
                .flatten()
                .map(LayoutChoice::name_or_file)
                .transpose()?
                .or(arguments.rocm.clone()),
        })
    };
    let before = arguments.before.as_ref();
    let goal = Goal::Diff {
        sides: [
            spot(before, arguments.host.first())?,
            spot(arguments.after.as_ref().or(before), arguments.host.last())?,
        ],
        options: DiffOptions {
            raw: arguments.raw,
            passes: arguments.passes,
            context: arguments.context,
        },
    };
    let answer = context.execute(&test, goal, &arguments.bot, |_| {})?;
    let Answer::Diff(diff) = &answer else {
        unreachable!("a diff gives a diff")
    };
    arguments
        .format
        .print(&answer, || report::diff(diff, arguments.full))?;
    context.finish();
    let both_ran = diff.before.finding.ran() && diff.after.finding.ran();
    Ok(if both_ran {
        Exit::Success
    } else {
        Exit::CannotRun
    })
}
