use std::path::PathBuf;

use anyhow::{Result, ensure};
use repro_compare::plan::{Answer, Checkout, Goal, Spot};
use repro_disk::Kind;

use crate::bot::BotFlags;
use crate::context::{Context, RunFlags};
use crate::exit::Exit;
use crate::terminal::{self, plain, say};
use crate::{input, output};

/// Write fresh CHECK lines into a test, with LLVM's own update_*_test_checks.py in the jail
///
/// A test is changed in place. Of a bundle, such as `repro reduce` writes, the test is written as a
/// new file. Exits with 1 if the test does not pass with its new checks.
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_name = "BUNDLE_OR_TEST")]
    location: PathBuf,
    /// A new file to write [default: the test itself, or a bundle's test in this folder]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The toolchain whose output the checks expect [default: the newest]
    #[arg(short, long)]
    toolchain: Option<String>,
    /// An llvm-project checkout to take the scripts from [default: the test's, or else the release's source]
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    #[command(flatten)]
    flags: RunFlags,
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    let subject = input::Subject {
        location: arguments.location,
        command: Vec::new(),
    };
    let test = subject.test()?;
    let new = Kind {
        name: "empty",
        recognizes: |_| false,
    };
    let output = match arguments.output {
        Some(file) => output::claim(&file, new)?,
        None if subject.is_bundle() => {
            output::claim(repro_sandbox::fs::path::file_name(&test.path).as_ref(), new)?
        }
        None => {
            ensure!(
                test.host_root.is_some(),
                "name a file to write with --output"
            );
            output::claim(
                &subject.location,
                Kind {
                    name: "a test",
                    recognizes: |_| true,
                },
            )?
        }
    };
    let mut context = Context::new(&arguments.flags)?;
    context.checkout = arguments.source.map(Checkout::own);
    let goal = Goal::Checks(Spot {
        toolchain: arguments.toolchain,
        layout: None,
    });
    let Answer::Checks(checked) = context.execute(&test, goal, &BotFlags::default(), |_| {})?
    else {
        unreachable!("it was asked for checks")
    };
    checked.warnings.iter().for_each(terminal::note);
    output.write(|file| file.write_all(checked.text.as_bytes()))?;
    output::announce(&output);
    say!(
        "With the checks from {}: {} on {}",
        checked.script,
        terminal::status(checked.status),
        plain(&checked.toolchain)
    );
    context.finish();
    Ok(checked.status.into())
}
