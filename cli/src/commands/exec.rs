use std::io::{Read, Write};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use anyhow::{Context as _, Result, bail, ensure};
use bytes::Bytes;
use repro_compare::plan::LayoutChoice;
use repro_runner::{Exec, Test};
use repro_sandbox::{Exit as Ended, Halt};

use crate::context::{Context, RunFlags};
use crate::exit::Exit;
use crate::{interrupt, terminal};

/// Run one of LLVM's tools as if it were installed here
///
/// The tool sees the files and folders that its arguments name, and nothing else of this machine.
/// What it writes beside them or in the working directory is kept. Exits as the tool does, or with
/// 125 if it cannot run here and 128 for an error.
#[derive(clap::Args)]
pub struct Arguments {
    /// A version, a name or a build folder [default: the newest]
    #[arg(short, long)]
    toolchain: Option<String>,
    /// A ROCm layout's name or file [default: none]
    #[arg(long, value_name = "LAYOUT", value_parser = LayoutChoice::name_or_file)]
    rocm: Option<LayoutChoice>,
    #[command(flatten)]
    flags: RunFlags,
    /// The tool and its arguments
    #[arg(
        required = true,
        trailing_var_arg = true,
        allow_hyphen_values = true,
        value_name = "TOOL"
    )]
    command: Vec<String>,
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    let mut context = Context::new(&arguments.flags)?;
    let toolchain = context.toolchain(arguments.toolchain.as_deref())?;
    let (tool, description) = (&arguments.command[0], toolchain.description());
    ensure!(
        repro_sandbox::llvm::is_tool(tool) || description.has_tool(tool),
        "{tool:?} is not one of LLVM's tools"
    );
    let layout = arguments
        .rocm
        .map(|it| it.layout(&Test::of_input(Vec::new(), &[])));
    context.options.rocm = layout.transpose()?;
    let folder = std::env::current_dir()?;
    let exec = Exec {
        command: &arguments.command,
        folder: folder
            .to_str()
            .context("the working directory's name is not UTF-8")?,
        input: Arc::new(|| STDIN.clone()),
    };
    let ran = context
        .pool
        .install(|| exec.run(&toolchain, &context.options))?;
    std::io::stderr().write_all(&ran.stderr)?;
    let ended = match ran.exit.and_then(|ended| match ran.doubt {
        Some(doubt) if !ended.is_success() => Err(doubt.into()),
        _ => Ok(ended),
    }) {
        Ok(ended) => ended,
        Err(Halt::Unsupported(cause)) => {
            terminal::error(format_args!(
                "it cannot run on {}: {cause}",
                description.name
            ));
            return Ok(Exit::CannotRun);
        }
        Err(Halt::Broken(cause)) => bail!(cause),
        Err(Halt::Timeout | Halt::Cancelled) => bail!("{tool} ran out of time; raise --timeout"),
    };
    for (file, content) in &ran.files {
        std::fs::write(Path::new(file), content).with_context(|| format!("cannot write {file}"))?;
    }
    let mut stdout = std::io::stdout();
    stdout
        .write_all(&ran.stdout)
        .and_then(|()| stdout.flush())?;
    context.finish();
    match ended {
        Ended::Code(code) => std::process::exit(code),
        Ended::Signal(signal) => interrupt::end_by(signal),
    }
}

static STDIN: LazyLock<Bytes> = LazyLock::new(|| {
    let mut content = Vec::new();
    // A tool takes an input that cannot be read for one that has ended.
    let _ = std::io::stdin().read_to_end(&mut content);
    content.into()
});
