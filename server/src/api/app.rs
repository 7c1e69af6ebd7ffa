//! The server's settings, and the state that its handlers share.

use std::net::SocketAddr;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;

use repro_sandbox::Limits;
use repro_toolchain::Store;
use serde::Serialize;
use tokio::sync::Semaphore;
use utoipa::ToSchema;

use super::metrics::Metrics;
use super::rate::RateLimit;
use crate::catalog::Catalog;
use crate::errands::Errands;
use crate::{Result, Retention, Shutdown, Storage};

/// How many of the largest uploads fit in memory at once.
const UPLOADS_AT_ONCE: u64 = 8;
/// How many bundles and logs are unpacked in memory at once.
const ROOMS: usize = 4;

#[derive(Clone, Debug)]
pub struct ServerOptions {
    pub listen: SocketAddr,
    /// Where others reach the server, such as `https://repro.example.org`.
    pub public_url: Option<String>,
    /// Whether a proxy in front appends each client's address to `X-Forwarded-For`.
    pub behind_proxy: bool,
    /// How many writes a minute an address may make without a token, if any.
    pub anonymous_rate: Option<u32>,
    /// An LLVM checkout to take the inputs of logs' tests from.
    pub source: Option<PathBuf>,
    /// In bytes.
    pub max_upload: u64,
    /// How many tasks may be queued or running.
    pub max_queue: u32,
    /// What each test may use. Results that were reached under other limits are not used.
    pub limits: Limits,
    pub retention: Retention,
}

/// What a write needs. Reading needs only an id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    /// Nothing: only this machine can reach the server.
    Open,
    Token,
    /// A token, or else a share of a limited rate.
    Anonymous,
}

/// What every handler gets.
#[derive(Clone)]
pub struct App(Arc<Shared>);

pub struct Shared {
    pub options: ServerOptions,
    pub access: Access,
    pub storage: Storage,
    pub catalog: Catalog,
    pub errands: Errands,
    pub rate_limit: RateLimit,
    /// In KiB.
    pub upload_memory: Arc<Semaphore>,
    pub rooms: Arc<Semaphore>,
    pub metrics: Metrics,
    pub shutdown: Shutdown,
}

impl App {
    pub fn new(
        storage: Storage,
        store: Store,
        options: ServerOptions,
        shutdown: Shutdown,
    ) -> Result<Self> {
        let is_private = options.listen.ip().is_loopback()
            && options.public_url.is_none()
            && !options.behind_proxy;
        let shared = Shared {
            access: match options.anonymous_rate {
                _ if is_private => Access::Open,
                Some(_) => Access::Anonymous,
                None => Access::Token,
            },
            storage,
            errands: Errands::new(store.clone(), options.source.clone())?,
            catalog: Catalog::new(store),
            rate_limit: RateLimit::per_minute(options.anonymous_rate.unwrap_or(60)),
            upload_memory: Semaphore::new((UPLOADS_AT_ONCE * options.max_upload / 1024) as usize)
                .into(),
            rooms: Semaphore::new(ROOMS).into(),
            metrics: Metrics::new(),
            options,
            shutdown,
        };
        Ok(Self(Arc::new(shared)))
    }
}

impl Shared {
    /// The most that a bundle's files may come to.
    pub fn max_unpacked(&self) -> u64 {
        4 * self.options.max_upload
    }
}

impl Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}
