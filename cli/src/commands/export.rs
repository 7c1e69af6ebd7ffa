use std::path::PathBuf;

use anyhow::Result;

use crate::context::RunFlags;
use crate::exit::Exit;
use crate::input;
use crate::terminal::{self, say};

/// Write a bundle's files, and a run.sh that tries them on a native build
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_name = "BUNDLE_OR_TEST")]
    location: PathBuf,
    /// A new or empty folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    flags: RunFlags,
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    let input = input::Subject {
        location: arguments.location,
        command: Vec::new(),
    };
    input.bundle(&arguments.flags)?.export(&arguments.folder)?;
    let script = arguments.folder.join("run.sh");
    say!(
        "Wrote {}. To try a native build:\n  {} BUILD/bin",
        terminal::path(&arguments.folder),
        terminal::path(&script)
    );
    say!(
        "The script runs the sender's commands on your machine, outside the sandbox. Read it first."
    );
    Ok(Exit::Success)
}
