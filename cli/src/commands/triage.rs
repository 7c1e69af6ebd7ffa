use std::path::PathBuf;

use anyhow::Result;
use console::style;
use repro_triage::{Change, Triage};

use crate::context::{Context, RunFlags};
use crate::exit::Exit;
use crate::input;
use crate::report::Format;
use crate::terminal::{plain, say};

/// Say for each failure in a log whether a change caused it
///
/// Runs each test as it is at the base and at the head, on that side's tools. A side with no
/// toolchain is built, which runs its CMake on this machine. Exits with 1 only if the change caused
/// a failure.
#[derive(clap::Args)]
pub struct Arguments {
    /// The log, or - for standard input
    log: PathBuf,
    /// The llvm-project checkout. Its work tree is left alone
    #[arg(long, value_name = "DIR", default_value = ".")]
    source: PathBuf,
    /// The commit before the change
    #[arg(long, value_name = "REV")]
    base: String,
    /// The commit that the log is from
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    head: String,
    /// Tools that are built from the base, such as a build folder [default: built here]
    #[arg(long, value_name = "TOOLCHAIN")]
    base_toolchain: Option<String>,
    /// The same for the head
    #[arg(long, value_name = "TOOLCHAIN")]
    head_toolchain: Option<String>,
    /// How many more times to run each test at the head, to see whether it is flaky
    #[arg(long, value_name = "N", default_value_t = 10)]
    repeat: u32,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    flags: RunFlags,
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    let cases = input::log(&arguments.log)?;
    let context = Context::new(&arguments.flags)?;
    let change = Change {
        repository: arguments.source,
        revisions: [arguments.base, arguments.head],
        toolchains: [arguments.base_toolchain, arguments.head_toolchain],
    };
    let triage = context.pool.install(|| {
        let sides = change.prepare(&cases, &context.shelf, &context.options)?;
        anyhow::Ok(sides.triage(&cases, &context.options, arguments.repeat)?)
    })?;
    (arguments.format).print_with(
        &triage,
        |command| triage.markdown(command),
        || print(&triage),
    )?;
    context.finish();
    Ok(if triage.caused() > 0 {
        Exit::Failure
    } else {
        Exit::Success
    })
}

fn print(triage: &Triage) {
    say!("{}", triage.summary());
    for (verdict, groups) in triage.groups() {
        say!("\n{}", style(verdict.heading()).bold());
        for group in groups {
            group.iter().for_each(|it| say!("  {}", plain(&it.name())));
            for line in [group[0].evidence.as_str()]
                .into_iter()
                .chain(group[0].failure())
            {
                say!("    {}", plain(line));
            }
        }
    }
}
