use std::io::Write;

use anyhow::{Result, ensure};

use crate::exit::Exit;
use crate::service::StorageFlags;
use crate::terminal::{plain, say};

/// Manage the tokens that let clients write to a server
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    storage: StorageFlags,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token and print it, this once
    Create { name: String },
    /// Print the tokens' names
    List,
    /// Stop a token from working, at once
    Revoke { name: String },
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    arguments.storage.open(async |storage, _| {
        match arguments.action {
            Action::Create { name } => {
                let show = |token: &str| writeln!(std::io::stdout(), "{token}");
                storage.create_token(&name, show).await?;
            }
            Action::List => {
                for name in storage.token_names().await? {
                    say!("{}", plain(&name));
                }
            }
            Action::Revoke { name } => {
                let was_there = storage.revoke_token(&name).await?;
                ensure!(was_there, "there is no token named {name:?}");
            }
        }
        Ok(Exit::Success)
    })
}
