use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use repro_compare::bisect::{Conclusion, Over};
use repro_compare::plan::{Answer, Checkout, Event, Goal, LayoutChoice, Search, Spot};

use crate::bot::BotFlags;
use crate::context::{Context, RunFlags};
use crate::exit::Exit;
use crate::report::{self, Format};
use crate::{input, terminal};

/// Find the release, ROCm layout, pass or commit at which the outcome changes
///
/// Finds a fix as well as a regression. Exits with 125 if the result is inconclusive, and else
/// with 0.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: input::Subject,
    /// What to search
    #[arg(long, default_value = "toolchains", value_parser = axes(), conflicts_with = "source")]
    over: Over,
    /// Search the commits of this llvm-project checkout, building each probe
    #[arg(long, value_name = "DIR", conflicts_with = "toolchain")]
    source: Option<PathBuf>,
    /// A toolchain, layout or commit on which the test passes
    #[arg(long, value_name = "A")]
    good: Option<String>,
    /// One on which it fails
    #[arg(long, value_name = "B")]
    bad: Option<String>,
    /// Count all failures as the same, whatever their signatures
    #[arg(long)]
    any_failure: bool,
    /// Find where the output changes, even if nothing fails
    #[arg(long)]
    output: bool,
    /// The toolchain for --over rocm and --over passes [default: the newest; for passes, the newest
    /// that fails]
    #[arg(short, long)]
    toolchain: Option<String>,
    /// The ROCm layout for the other searches [default: the bundle's, or none]
    #[arg(long, value_name = "LAYOUT", value_parser = LayoutChoice::name_or_file)]
    rocm: Option<LayoutChoice>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    bot: BotFlags,
    #[command(flatten)]
    flags: RunFlags,
}

fn axes() -> impl TypedValueParser<Value = Over> {
    let axes = [
        PossibleValue::new("toolchains").help("LLVM's releases"),
        PossibleValue::new("rocm").help("The numbered ROCm layouts"),
        PossibleValue::new("passes").help("One toolchain's passes, through -opt-bisect-limit"),
    ];
    PossibleValuesParser::new(axes).try_map(|name| serde_json::from_value::<Over>(name.into()))
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    let test = arguments.input.test()?;
    let mut context = Context::new(&arguments.flags)?;
    let builds = arguments.source.is_some();
    context.checkout = arguments.source.map(Checkout::own);
    let goal = Goal::Bisection(Search {
        over: if builds {
            Over::Commits
        } else {
            arguments.over
        },
        good: arguments.good,
        bad: arguments.bad,
        spot: Spot {
            toolchain: arguments.toolchain,
            layout: arguments.rocm,
        },

        any_failure: arguments.any_failure,
        output: arguments.output,
    });
    let answer = context.execute(&test, goal, &arguments.bot, move |event| match event {
        // Only a commit takes long enough for its result to be news.
        Event::Probe(probe) if builds => terminal::note(report::probe(probe)),
        Event::Note(note) => terminal::note(note),
        _ => {}
    })?;
    let Answer::Bisection(bisection) = &answer else {
        unreachable!("a search gives a bisection")
    };
    arguments
        .format
        .print(&answer, || report::bisection(bisection))?;
    context.finish();
    Ok(match bisection.result {
        Conclusion::Inconclusive => Exit::CannotRun,
        _ => Exit::Success,
    })
}
