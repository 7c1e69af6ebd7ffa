use anyhow::Result;
use repro_server::Capacity;

use crate::exit::Exit;
use crate::service::{self, StorageFlags, WorkerFlags};
use crate::terminal::{count, say};

/// Run a server's jobs
///
/// Give it the server's --database and --blobs. It needs the same toolchains as the server, or a
/// mirror that offers them. A job runs under the server's limits, and is left to other workers if
/// those are above this one's --timeout or --max-memory.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    storage: StorageFlags,
    #[command(flatten)]
    worker: WorkerFlags,
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    let options = arguments.worker.options()?;
    arguments.storage.open(async |storage, mut store| {
        arguments.worker.offer_folders(&mut store)?;
        storage.check_blobs().await?;
        let shutdown = service::shutdown_on_signal()?;
        let Capacity { slots, threads } = options.capacity;
        let (slots, threads) = (count(slots, "job"), count(threads, "thread"));
        say!("Running up to {slots} at once, each on {threads}");
        arguments.worker.work(storage, store, shutdown).await?;
        Ok(Exit::Success)
    })
}
