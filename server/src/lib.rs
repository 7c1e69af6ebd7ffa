//! The HTTP API, its storage and its workers.
//!
//! A [`Server`] answers requests and queues work in a [`Storage`]. Any number of [`Worker`]s, in
//! its process or on other hosts, take the work from there. They share nothing else.

mod api;
mod catalog;
mod errands;
mod error;
mod id;
mod storage;
mod task;
mod worker;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use api::{Access, Server, ServerOptions};
pub use error::{Error, Result};
pub use storage::{Location, Retention, Storage, Token};
/// Stops the servers and workers that were given a clone of it.
pub use tokio_util::sync::CancellationToken as Shutdown;
pub use worker::{Capacity, Follow, Role, Worker, WorkerOptions};

/// A panic in one request must not take the others with it, so poisoning is ignored.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
