//! The jail itself, for x86-64 Linux. Nothing that it says or holds is trusted.

mod bubblewrap;
mod calls;
mod collect;
mod filter;
mod listener;
mod mirror;
#[path = "../../../init/protocol.rs"]
mod protocol;
mod root;
mod runner;
mod socket;
mod supervisor;
mod usage;

pub use runner::runner;

/// The program in `init/`.
const INIT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/init"));
