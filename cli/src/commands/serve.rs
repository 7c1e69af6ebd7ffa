use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use anyhow::{Context, Result};
use repro_server::{Access, Retention, Server, ServerOptions};

use crate::exit::Exit;
use crate::service::{self, StorageFlags, WorkerFlags};
use crate::terminal::{self, say};

/// Serve the web page and the API
///
/// It needs no set-up. On an address other than loopback, writes need a token from `repro token`.
#[derive(clap::Args)]
pub struct Arguments {
    /// HOST:PORT, where port 0 picks a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080", value_parser = address)]
    listen: SocketAddr,
    /// Where others reach the server, for links. Writes then need a token even on loopback
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// Take clients' addresses from the end of X-Forwarded-For
    #[arg(long, requires = "public_url")]
    behind_proxy: bool,
    /// Allow writes without a token, so many a minute from each address
    #[arg(long, value_name = "PER_MINUTE", num_args = 0..=1, default_missing_value = "60", value_parser = clap::value_parser!(u32).range(1..))]
    anonymous: Option<u32>,
    /// The largest bundle or log. Unpacked, a bundle may be four times this
    #[arg(long, value_name = "MIB", default_value_t = 128, value_parser = clap::value_parser!(u64).range(1..=1024))]
    max_upload: u64,
    /// How many jobs may be queued or running. One client may have a quarter of them
    #[arg(long, value_name = "JOBS", default_value_t = 2000, value_parser = clap::value_parser!(u32).range(1..))]
    max_queue: u32,
    /// How much of jobs and their results to keep. The oldest go first
    #[arg(long, value_name = "MIB", default_value_t = 1024, value_parser = clap::value_parser!(u64).range(1..=1 << 30))]
    max_results: u64,
    /// Delete each bundle this long after its last upload [default: never]
    #[arg(long, value_name = "DAYS", value_parser = days)]
    retention: Option<Duration>,
    /// Take version numbers, `all` and the default for native releases, not packs
    #[arg(long)]
    native: bool,
    /// Leave all jobs to `repro worker`
    #[arg(long, conflicts_with = "build")]
    no_worker: bool,
    #[command(flatten)]
    storage: StorageFlags,
    #[command(flatten)]
    worker: WorkerFlags,
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    let worker_options = arguments.worker.options()?;
    let options = ServerOptions {
        listen: arguments.listen,
        public_url: arguments.public_url,
        behind_proxy: arguments.behind_proxy,
        anonymous_rate: arguments.anonymous,
        source: arguments.worker.source.clone(),
        max_upload: arguments.max_upload << 20,
        max_queue: arguments.max_queue,
        limits: worker_options.limits,
        retention: Retention {
            results: arguments.max_results << 20,
            bundles: arguments.retention,
        },
    };
    arguments.storage.open(async |storage, mut store| {
        arguments.worker.offer_folders(&mut store)?;
        store.prefers_native = arguments.native;
        let shutdown = service::shutdown_on_signal()?;
        let server =
            Server::bind(storage.clone(), store.clone(), options, shutdown.clone()).await?;
        say!("Listening on http://{}", server.address());
        if server.access() == Access::Token && storage.tokens().await?.is_empty() {
            terminal::note("writes need a token; make one with `repro token create NAME`");
        }
        let work = async {
            match arguments.no_worker {
                true => Ok(()),
                false => arguments.worker.work(storage, store, shutdown).await,
            }
        };
        tokio::try_join!(async { Ok(server.run().await?) }, work)?;
        Ok(Exit::Success)
    })
}

fn days(text: &str) -> Result<Duration> {
    let days = text.parse().ok().filter(|days: &f64| *days > 0.0);
    let duration = days.and_then(|days| Duration::try_from_secs_f64(days * 86_400.0).ok());
    duration.context("expected a number of days above 0")
}

fn address(text: &str) -> Result<SocketAddr> {
    let mut addresses = text.to_socket_addrs().context("expected HOST:PORT")?;
    addresses.next().context("the host has no address")
}
