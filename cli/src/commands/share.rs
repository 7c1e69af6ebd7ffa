use anyhow::Result;

use crate::context::RunFlags;
use crate::exit::Exit;
use crate::input;
use crate::remote::Remote;
use crate::terminal::{self, plain, say};

/// Upload a bundle or a test to a server and print its link
///
/// Anyone who has the link can read the bundle. The server also starts to run it on every release,
/// so that the link shows a verdict even to those who have no token.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: input::Subject,
    /// Where `repro serve` answers
    #[arg(long, value_name = "URL", env = "REPRO_SERVER")]
    server: String,
    /// A token from the server's operator. Others on this machine can see a flag, but not the variable
    #[arg(long, env = "REPRO_TOKEN", hide_env_values = true)]
    token: Option<String>,
    #[command(flatten)]
    flags: RunFlags,
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    let bundle = arguments.input.bundle(&arguments.flags)?;
    let remote = Remote::new(&arguments.server, arguments.token.as_deref());
    say!("{}", plain(&remote.upload(&bundle)?));
    if let Err(error) = remote.start_run(&bundle) {
        terminal::note(format_args!(
            "it is shared, but no run was started: {error:#}"
        ));
    }
    Ok(Exit::Success)
}
