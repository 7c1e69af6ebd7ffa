use std::path::PathBuf;
use std::sync::Once;
use std::time::Duration;

use anyhow::Result;
use indicatif::ProgressBar;
use repro_compare::plan::{Answer, Event, Goal, LayoutChoice, Spot};
use repro_compare::reduce::{Keep, Progress};
use repro_runner::Bundle;

use crate::bot::BotFlags;
use crate::context::{Context, RunFlags};
use crate::exit::Exit;
use crate::terminal::{self, count, plain, say};
use crate::{input, interrupt, output};

/// Shrink a test that fails, or that two toolchains treat differently, and write a new bundle
///
/// The input of a crash is shrunk as IR, MIR, C, C++ or HIP. A failed check is cut down to its
/// function. Ctrl-C stops the search, and keeps the smallest input so far.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: input::Subject,
    /// The bundle to write [default: the test's name with .reduced.tar.zst]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// A toolchain's name or version [default: every release that fails as the newest does]
    #[arg(short, long)]
    toolchain: Option<String>,
    /// Keep what sets these two apart: how they end, or else their output
    #[arg(long, num_args = 2, value_names = ["A", "B"], conflicts_with = "toolchain", action = clap::ArgAction::Set)]
    between: Vec<String>,
    /// With --between, keep that B's output has more instructions
    #[arg(long, requires = "between")]
    grows: bool,
    /// With --between, keep that this regular expression matches in only one's output
    #[arg(
        long = "match",
        value_name = "PATTERN",
        requires = "between",
        conflicts_with = "grows"
    )]
    pattern: Option<String>,
    /// A ROCm layout's name or file [default: the bundle's, or none]
    #[arg(long, value_name = "LAYOUT", value_parser = LayoutChoice::name_or_file)]
    rocm: Option<LayoutChoice>,
    /// Stop after this long, and keep the smallest input so far
    #[arg(long, value_name = "SECONDS", default_value_t = Goal::REDUCTION_TIME.as_secs(), value_parser = clap::value_parser!(u64).range(1..))]
    max_time: u64,
    #[command(flatten)]
    bot: BotFlags,
    #[command(flatten)]
    flags: RunFlags,
}

/// A longer test is left to `repro export`.
const SHOWN_LINES: usize = 60;

pub fn main(arguments: Arguments) -> Result<Exit> {
    let test = arguments.input.test()?;
    let name = repro_sandbox::fs::path::file_name(match arguments.input.command.is_empty() {
        true => &test.path,
        false => test.path.trim_end_matches(".test"),
    });
    let output = arguments
        .output
        .unwrap_or_else(|| format!("{name}.reduced.tar.zst").into());
    let output = output::claim(&output, Bundle::KIND)?;
    output.spare(&arguments.input.location)?;
    let context = Context::new(&arguments.flags)?;
    let goal = Goal::Reduction {
        spot: Spot {
            toolchain: arguments.toolchain,
            layout: arguments.rocm,
        },
        time: Duration::from_secs(arguments.max_time),
        between: (arguments.between.try_into().ok())
            .map(|pair| (pair, Keep::of(arguments.grows, arguments.pattern))),
    };
    let spinner = ProgressBar::new_spinner();
    let (status, enough, started) = (spinner.clone(), context.enough.clone(), Once::new());
    let answer = context.execute(&test, goal, &arguments.bot, move |event| {
        if let Event::Reducing(Progress { attempts, lines }) = event {
            // Only from the first attempt on is there anything to keep.
            started.call_once(|| {
                interrupt::stops(&enough);
                terminal::note("reducing; Ctrl-C keeps the smallest input so far");
            });
            status.set_message(format!("{lines} lines after {attempts} attempts"))
        }
    });
    spinner.finish_and_clear();
    let Answer::Reduction(reduced) = answer? else {
        unreachable!("a reduction gives a reduced test")
    };
    reduced.bundle.save(&output)?;

    let Progress { attempts, lines } = reduced.progress;
    if lines <= SHOWN_LINES {
        say!("{}", plain(&reduced.text));
    }
    say!(
        "On {}: {}",
        plain(&repro_model::words::list(&reduced.toolchains)),
        plain(&reduced.kept)
    );
    say!(
        "From {} to {lines} in {}",
        count(reduced.lines_before, "line"),
        count(attempts, "attempt")
    );
    output::announce(&output);
    if let Some(cause) = reduced.cut_short {
        terminal::note(format_args!(
            "the search stopped early, so reducing the new bundle may get further: {cause}"
        ));
    }
    context.finish();
    Ok(Exit::Success)
}
