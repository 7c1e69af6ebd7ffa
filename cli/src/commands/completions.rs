use anyhow::Result;
use clap::CommandFactory;

use crate::exit::Exit;
use crate::terminal::say;

/// Print a shell's completion script
#[derive(clap::Args)]
pub struct Arguments {
    shell: clap_complete::Shell,
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(
        arguments.shell,
        &mut crate::Cli::command(),
        "repro",
        &mut script,
    );
    say!("{}", String::from_utf8(script)?.trim_end());
    Ok(Exit::Success)
}
