use std::path::PathBuf;

use anyhow::Result;
use repro_compare::diff::DiffOptions;
use repro_compare::plan::{Answer, Goal, LayoutChoice, Spot};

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
    #[arg(value_name = "A")]
    before: String,
    /// The same for the other side
    #[arg(value_name = "B")]
    after: String,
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
    let spot = |side: &str| -> Result<Spot> {
        let (toolchain, layout) = Spot::split(side);
        Ok(Spot {
            toolchain: Some(toolchain.to_owned()),
            layout: layout
                .map(LayoutChoice::name_or_file)
                .transpose()?
                .or(arguments.rocm.clone()),
        })
    };
    let goal = Goal::Diff {
        sides: [spot(&arguments.before)?, spot(&arguments.after)?],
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
