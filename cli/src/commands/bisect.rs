use std::path::PathBuf;

use anyhow::{Result, ensure};
use repro_compare::bisect::{self, Bisection, Bisector, Conclusion, Probe};
use repro_compare::markdown;
use repro_runner::Test;
use repro_sandbox::rocm::Layout;

use crate::bot::BotFlags;
use crate::context::{Context, RunFlags};
use crate::exit::Exit;
use crate::report::{self, Format};
use crate::{history, input, terminal};

/// Find the release, ROCm layout, pass or commit at which the outcome changes
///
/// Finds a fix as well as a regression. Exits with 125 if the result is inconclusive, and else
/// with 0.
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_name = "BUNDLE_OR_TEST")]
    input: PathBuf,
    /// What to search
    #[arg(long, value_enum, default_value_t, conflicts_with = "source")]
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
    /// The toolchain for --over rocm and --over passes [default: the newest; for passes, the newest
    /// that fails]
    #[arg(short, long)]
    toolchain: Option<String>,
    /// The ROCm layout for the other searches [default: the bundle's, or none]
    #[arg(long, value_name = "LAYOUT", value_parser = Layout::find)]
    rocm: Option<Layout>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    bot: BotFlags,
    #[command(flatten)]
    flags: RunFlags,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Over {
    /// LLVM's releases
    #[default]
    Toolchains,
    /// The numbered ROCm layouts
    Rocm,
    /// One toolchain's passes, through -opt-bisect-limit
    Passes,
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    let test = input::bundle_or_test(&arguments.input)?;
    let mut context = Context::new(&arguments.flags)?;
    context.options.rocm.clone_from(&arguments.rocm);
    arguments.bot.apply(&test, &mut context.options)?;
    let bisection = context
        .pool
        .install(|| search(&test, &context, &arguments))?;
    arguments
        .format
        .print(&bisection, markdown::bisection, report::bisection)?;
    Ok(match bisection.result {
        Conclusion::Inconclusive => Exit::CannotRun,
        _ => Exit::Success,
    })
}

fn search(test: &Test, context: &Context, arguments: &Arguments) -> Result<Bisection> {
    let (good, bad) = (arguments.good.as_deref(), arguments.bad.as_deref());
    let toolchain = arguments.toolchain.as_deref();
    // Only a commit takes long enough for its result to be news.
    let on_probe = |probe: &Probe| {
        if arguments.source.is_some() {
            terminal::note(report::probe(probe));
        }
    };
    let bisector = Bisector {
        test,
        options: &context.options,
        any_failure: arguments.any_failure,
        on_probe: &on_probe,
    };
    if let Some(repository) = &arguments.source {
        let commits = history::commits(repository, good, bad)?;
        let jobs = context.pool.current_num_threads();
        return history::bisect(context, &bisector, repository, &commits, Some(jobs));
    }
    Ok(match arguments.over {
        Over::Toolchains => {
            ensure!(
                toolchain.is_none(),
                "--toolchain is for --over rocm and --over passes; limit the releases with --good and --bad"
            );
            let select = |spec: Option<&str>| spec.map(|_| context.store.select(spec)).transpose();
            let bounds = [select(good)?, select(bad)?];
            // A bound may be a build of one's own, which takes its place among the releases.
            let mut all = context.store.releases()?;
            all.retain(|release| {
                !bounds
                    .iter()
                    .flatten()
                    .any(|bound| bound.name == release.name)
            });
            all.extend(bounds.iter().flatten().cloned());
            all.sort_by_cached_key(|manifest| manifest.version());
            let [good, bad] = bounds
                .each_ref()
                .map(|bound| bound.as_ref().map(|it| it.name.as_str()));
            let manifests = bisect::between(&all, |manifest| &manifest.name, good, bad)?;
            bisector.toolchains(&context.open_all(manifests)?)?
        }
        Over::Rocm => {
            ensure!(
                arguments.rocm.is_none(),
                "--over rocm tries each layout; limit them with --good and --bad"
            );
            let all = bisect::numbered_layouts();
            let layouts = bisect::between(&all, Layout::name, good, bad)?;
            bisector.layouts(&context.toolchain(toolchain)?, layouts)?
        }
        Over::Passes => {
            ensure!(
                good.or(bad).is_none(),
                "--over passes takes no --good or --bad; name its toolchain with --toolchain"
            );
            bisector.passes(
                &context.toolchain_where(toolchain, test, |outcome| outcome.status.is_failure())?,
            )?
        }
    })
}
