use anyhow::{Result, ensure};

use crate::exit::Exit;
use crate::remote::Link;
use crate::service::StorageFlags;
use crate::terminal::say;

/// Delete a bundle from a server's storage, with its jobs and results
///
/// This is for the server's operator: it works on the storage itself, not through the API. It also
/// empties the outcome caches of this machine and of all workers.
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_name = "LINK_OR_ID")]
    bundle: String,
    #[command(flatten)]
    storage: StorageFlags,
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    let id = Link::parse(&arguments.bundle).map_or(&*arguments.bundle, |link| link.id);
    arguments.storage.open(async |storage, store| {
        storage.check_blobs().await?;
        ensure!(
            storage.delete_bundle(id, store.home()).await?,
            "there is no bundle {id:?}"
        );
        say!("Deleted {id}");
        Ok(Exit::Success)
    })
}
