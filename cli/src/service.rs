//! What the commands of a server's operator have in common.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use repro_server::{Capacity, Location, Shutdown, Storage, WorkerOptions};
use repro_toolchain::{Folders, Store};
use tokio::signal::unix::{SignalKind, signal};

use crate::context::LimitFlags;

#[derive(clap::Args)]
#[command(next_help_heading = "Storage")]
pub struct StorageFlags {
    /// postgres://USER@HOST/NAME [default: SQLite under REPRO_HOME]
    #[arg(
        long,
        value_name = "URL",
        env = "REPRO_DATABASE",
        hide_env_values = true
    )]
    database: Option<String>,
    /// Where bundles are kept: s3://BUCKET/PREFIX or a folder [default: under REPRO_HOME]
    #[arg(long, value_name = "PLACE", env = "REPRO_BLOBS")]
    blobs: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Running")]
pub struct WorkerFlags {
    /// The memory that all running jobs may use together [default: the machine's]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u64).range(1..=1 << 30))]
    total_memory: Option<u64>,
    /// How long after a worker's last sign of life its jobs go to another
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..=3600))]
    lease: u64,
    /// Offer this build or install of LLVM as a toolchain. Tests can read its bin and lib
    #[arg(long, value_name = "DIR")]
    toolchain_folder: Vec<PathBuf>,
    #[command(flatten)]
    limits: LimitFlags,
}

impl StorageFlags {
    /// Opens the storage, and runs `work` on a runtime that no other command pays for.
    pub fn open<T>(self, work: impl AsyncFnOnce(Storage, Store) -> Result<T>) -> Result<T> {
        tracing_subscriber::fmt()
            .with_writer(std::io::stderr)
            .with_ansi(console::colors_enabled_stderr())
            .with_max_level(tracing_subscriber::filter::LevelFilter::WARN)
            .init();
        let (store, runtime) = (Store::from_env()?, tokio::runtime::Runtime::new()?);
        let Self { database, blobs } = self;
        let result = runtime.block_on(async {
            let storage = Storage::open(store.home(), &Location { database, blobs }).await?;
            work(storage, store).await
        });
        runtime.shutdown_timeout(Duration::from_secs(1));
        result
    }
}

impl WorkerFlags {
    /// Lets `store` offer the folders that the operator named, once each has shown that it works.
    pub fn offer_folders(&self, store: &mut Store) -> Result<()> {
        store.folders = Folders::Only(self.toolchain_folder.clone());
        for folder in &self.toolchain_folder {
            store.resolve(Some(&folder.to_string_lossy()))?;
        }
        Ok(())
    }

    pub fn options(&self) -> Result<WorkerOptions> {
        let limits = self.limits.limits();
        let memory = match self.total_memory {
            Some(mebibytes) => mebibytes << 20,
            None => Capacity::machine_memory()?,
        };
        let cores = std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN);
        Ok(WorkerOptions {
            capacity: Capacity::within(memory, cores, &limits),
            limits,
            lease: Duration::from_secs(self.lease),
        })
    }
}

pub fn shutdown_on_signal() -> Result<Shutdown> {
    let shutdown = Shutdown::new();
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let (mut signal, shutdown) = (signal(kind)?, shutdown.clone());
        tokio::spawn(async move {
            signal.recv().await;
            shutdown.cancel();
        });
    }
    Ok(shutdown)
}
