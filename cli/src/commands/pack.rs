use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use repro_runner::Bundle;
use repro_runner::bundle::Packed;
use repro_sandbox::rocm::Layout;

use super::show;
use crate::context::{Context, RunFlags};
use crate::exit::Exit;
use crate::terminal::{self, plain, say};
use crate::{input, output};

/// Pack a test and its inputs into a bundle
///
/// Runs the test to see what it reads, and also takes every path that a RUN line names. Exits with
/// 0 whenever it wrote a bundle, whatever the test's status.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: input::Subject,
    /// The bundle to write [default: the test's name with .tar.zst]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The toolchain to run the test on [default: the newest]
    #[arg(short, long)]
    toolchain: Option<String>,
    /// Also take this file or folder, even from outside the test's source tree
    #[arg(long, value_name = "PATH")]
    include: Vec<PathBuf>,
    /// The ROCm layout to pin: a name, or a file from `repro rocm capture`
    #[arg(long, value_name = "LAYOUT", value_parser = Layout::find)]
    rocm: Option<Layout>,
    #[command(flatten)]
    flags: RunFlags,
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    let location = &arguments.input.location;
    ensure!(
        !arguments.input.is_bundle(),
        "{} is a bundle, not a test",
        location.display()
    );
    let test = arguments.input.test()?;
    let name = repro_sandbox::fs::path::file_name(&test.path);
    let output = arguments
        .output
        .unwrap_or_else(|| format!("{name}.tar.zst").into());
    let output = output::claim(&output, Bundle::KIND)?;
    output.spare(location)?;
    let mut context = Context::new(&arguments.flags)?;
    context.options.rocm = arguments.rocm;
    let toolchain = context.toolchain(arguments.toolchain.as_deref())?;
    let pack = || Bundle::pack(&test, &arguments.include, &toolchain, &context.options);
    let Packed { bundle, outcome } = context
        .pool
        .install(pack)
        .with_context(|| format!("cannot pack {}", location.display()))?;
    for (file, _) in bundle.files.walk() {
        output.spare(&test.host_root.clone().unwrap_or_default().join(file))?;
    }
    bundle.save(&output)?;

    show::print_contents(&bundle);
    let reason = outcome
        .reason
        .map(|reason| format!(" ({reason})"))
        .unwrap_or_default();
    say!(
        "\n{} on {}{}",
        terminal::status(outcome.status),
        plain(&outcome.toolchain),
        plain(&reason)
    );
    output::announce(&output);
    outcome.notes.iter().for_each(terminal::note);
    context.finish();
    Ok(Exit::Success)
}
