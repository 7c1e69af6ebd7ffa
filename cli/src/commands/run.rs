use std::path::PathBuf;

use anyhow::Result;
use repro_reproducers::Test;
use repro_sandbox::rocm::Layout;
use serde_json::json;

use crate::bot::BotFlags;
use crate::context::{Context, RunFlags};
use crate::exit::Exit;
use crate::{input, terminal, verdict};

/// Run a bundle or a test
///
/// Exits with 0 for PASS and XFAIL, 125 for UNSUPPORTED, 1 for the other results and 2 for bad
/// input, as `git bisect run` expects.
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_name = "BUNDLE_OR_TEST")]
    input: PathBuf,
    #[command(flatten)]
    options: Options,
}

// `repro gallery run` takes these too.
#[derive(clap::Args)]
pub struct Options {
    /// A toolchain's name or version, such as llvm-22.1.8 or 22 [default: the newest]
    #[arg(short, long)]
    toolchain: Option<String>,
    /// A ROCm layout's name, or a file from `repro rocm capture` [default: the bundle's, or none]
    #[arg(long, value_name = "LAYOUT", value_parser = Layout::find)]
    rocm: Option<Layout>,
    /// Show every RUN line, with all its output
    #[arg(short, long)]
    verbose: bool,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    bot: BotFlags,
    #[command(flatten)]
    flags: RunFlags,
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    run(&input::bundle_or_test(&arguments.input)?, arguments.options)
}

pub fn run(test: &Test, arguments: Options) -> Result<Exit> {
    let mut context = Context::new(&arguments.flags)?;
    context.options.rocm = arguments.rocm;
    arguments.bot.apply(test, &mut context.options)?;
    let toolchain = context.toolchain(arguments.toolchain.as_deref())?;
    let outcome = context
        .pool
        .install(|| repro_reproducers::run(test, &toolchain, &context.options))?;
    if arguments.json {
        terminal::json(&json!({ "runs": [&outcome] }))?;
    } else {
        verdict::print(test, toolchain.manifest(), &outcome, arguments.verbose);
    }
    Ok(outcome.status.into())
}
