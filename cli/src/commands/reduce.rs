use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use indicatif::ProgressBar;
use repro_compare::reduce::{self, Progress, ReduceError};
use repro_model::{Outcome, Signature};
use repro_sandbox::rocm::Layout;

use crate::bot::BotFlags;
use crate::context::{Context, RunFlags};
use crate::exit::Exit;
use crate::input;
use crate::terminal::{self, count, plain, say};

/// Shrink the IR or MIR of a crash with llvm-reduce, and write a new bundle
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_name = "BUNDLE_OR_TEST")]
    input: PathBuf,
    /// The bundle to write [default: the test's name with .reduced.tar.zst]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// A toolchain's name or version [default: the newest that crashes]
    #[arg(short, long)]
    toolchain: Option<String>,
    /// A ROCm layout's name or file [default: the bundle's, or none]
    #[arg(long, value_name = "LAYOUT", value_parser = Layout::find)]
    rocm: Option<Layout>,
    /// Stop after this long, and keep the smallest input so far
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = clap::value_parser!(u64).range(1..))]
    max_time: u64,
    #[command(flatten)]
    bot: BotFlags,
    #[command(flatten)]
    flags: RunFlags,
}

/// A longer test is left to `repro export`.
const SHOWN_LINES: usize = 60;

pub fn main(arguments: Arguments) -> Result<Exit> {
    let test = input::bundle_or_test(&arguments.input)?;
    let name = repro_sandbox::fs::path::file_name(&test.path);
    let output = arguments
        .output
        .unwrap_or_else(|| format!("{name}.reduced.tar.zst").into());
    ensure!(
        output
            .canonicalize()
            .ok()
            .is_none_or(|output| arguments.input.canonicalize().ok() != Some(output)),
        "{} is the input itself; name another file with --output",
        output.display()
    );
    // Finding this out after the search would lose its result.
    let folder = std::path::absolute(&output)?.with_file_name("");
    ensure!(
        !output.is_dir() && tempfile::tempfile_in(&folder).is_ok(),
        "cannot write {}",
        output.display()
    );
    let mut context = Context::new(&arguments.flags)?;
    context.options.rocm = arguments.rocm;
    arguments.bot.apply(&test, &mut context.options)?;
    let crashes = |outcome: &Outcome| outcome.signature.as_ref().is_some_and(Signature::is_crash);
    let toolchain = context.toolchain_where(arguments.toolchain.as_deref(), &test, crashes)?;

    let spinner = ProgressBar::new_spinner();
    let on_progress = {
        let spinner = spinner.clone();
        move |Progress { attempts, lines }| {
            spinner.set_message(format!("{lines} lines after {attempts} attempts"))
        }
    };
    let time = Duration::from_secs(arguments.max_time);
    let reduced = context
        .pool
        .install(|| reduce::reduce(&test, &toolchain, &context.options, time, on_progress));
    spinner.finish_and_clear();
    let reduced = match reduced {
        Err(error @ ReduceError::Lacks(tool)) if let Some(pack) = toolchain.pack_manifest() => {
            let command = repro_toolchain::build_command(pack, &[tool], &[""; 0]);
            bail!("{error}; this builds one that has it:\n  {command}")
        }
        reduced => reduced?,
    };
    reduced.bundle.save(&output)?;

    let Progress { attempts, lines } = reduced.progress;
    let small = reduced.bundle.test();
    if let Some(text) = small.read(&small.path).filter(|_| lines <= SHOWN_LINES) {
        say!("{}", plain(&String::from_utf8_lossy(&text)));
    }
    say!(
        "On {}: {}",
        plain(&toolchain.description().name),
        plain(&reduced.signature.summary)
    );
    say!(
        "From {} to {lines} in {}",
        count(reduced.lines_before, "line"),
        count(attempts, "attempt")
    );
    say!("Wrote {}", output.display());
    if let Some(cause) = reduced.cut_short {
        terminal::note(format_args!(
            "llvm-reduce stopped early, so reducing the new bundle may get further: {cause}"
        ));
    }
    Ok(Exit::Success)
}
