use std::io::Write;

use anyhow::{Result, ensure};
use repro_server::Token;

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
    Create {
        name: String,
        /// Let it have commits built, which runs their CMake in a jail on a builder
        #[arg(long)]
        build: bool,
    },
    /// Print the tokens' names
    List,
    /// Stop a token from working, at once
    Revoke { name: String },
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    arguments.storage.open(async |storage, _| {
        match arguments.action {
            Action::Create { name, build } => {
                let show = |token: &str| writeln!(std::io::stdout(), "{token}");
                storage
                    .create_token(
                        &Token {
                            name,
                            may_build: build,
                        },
                        show,
                    )
                    .await?;
            }
            Action::List => {
                for Token { name, may_build } in storage.tokens().await? {
                    say!(
                        "{}{}",
                        plain(&name),
                        if may_build { " (may build)" } else { "" }
                    );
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
