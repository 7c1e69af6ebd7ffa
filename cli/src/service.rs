//! What the commands of a server's operator have in common.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use repro_compare::bisect::Needs;
use repro_compare::plan::Checkout;
use repro_server::{Capacity, Follow, Location, Role, Shutdown, Storage, Worker, WorkerOptions};
use repro_toolchain::{Commits, Folders, Store};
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
    /// An LLVM checkout to take logs' tests from. Clients can read its test suites
    #[arg(long, value_name = "DIR", help_heading = "Commits")]
    pub source: Option<PathBuf>,
    /// Fetch the revisions that jobs name from this remote of the checkout
    #[arg(
        long,
        value_name = "REMOTE",
        requires = "source",
        help_heading = "Commits"
    )]
    fetch: Option<String>,
    /// Also build commits, in a jail, for triage and bisection
    #[arg(long, requires = "source", help_heading = "Commits")]
    build: bool,
    /// Build and store each new commit of this branch while no job needs the builder
    #[arg(
        long,
        value_name = "BRANCH",
        requires = "build",
        help_heading = "Commits"
    )]
    follow: Option<String>,
    /// The tools that --follow builds
    #[arg(
        long,
        value_name = "A,B",
        value_delimiter = ',',
        default_value = "FileCheck,count,not,split-file,llc,opt",
        help_heading = "Commits"
    )]
    tools: Vec<String>,
    /// The back ends that --follow builds
    #[arg(
        long,
        value_name = "A,B",
        value_delimiter = ',',
        default_value = "AMDGPU,SPIRV,X86",
        help_heading = "Commits"
    )]
    targets: Vec<String>,
    /// The disk space for stored commits. The oldest go first
    #[arg(long, value_name = "MIB", default_value_t = Commits::BUDGET >> 20, value_parser = clap::value_parser!(u64).range(1..=1 << 30), help_heading = "Commits")]
    max_commits: u64,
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

        Ok(WorkerOptions {
            capacity: Capacity::within(memory, cores(), &limits),
            limits,
            lease: Duration::from_secs(self.lease),
            checkout: self.source.clone().map(|folder| Checkout {
                folder,
                remote: self.fetch.clone(),
                jailed: true,
                keeps_builds: false,
            }),
            role: Role::Runner,
        })
    }

    /// Takes jobs until `shutdown`, with a builder beside the runner if one was asked for.
    pub async fn work(&self, storage: Storage, mut store: Store, shutdown: Shutdown) -> Result<()> {
        store.commits_budget = self.max_commits << 20;
        let options = self.options()?;
        let follow = self.follow.clone().map(|branch| Follow {
            branch,
            needs: Needs {
                tools: self.tools.iter().cloned().collect(),
                targets: self.targets.iter().cloned().collect(),
            },
        });
        let builder = WorkerOptions {
            capacity: Capacity {
                slots: 1,
                threads: cores().get(),
            },
            role: Role::Builder(follow),
            ..options.clone()
        };
        let run =
            |options| Worker::new(storage.clone(), store.clone(), options).run(shutdown.clone());
        if let Some(checkout) = options.checkout.as_ref().filter(|_| self.build) {
            checkout.repository().output(["rev-parse", "--git-dir"])?;
            repro_toolchain::check_builder()?;
            tokio::try_join!(run(options), run(builder))?;
            return Ok(());
        }
        Ok(run(options).await?)
    }
}

fn cores() -> NonZero<usize> {
    std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN)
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
