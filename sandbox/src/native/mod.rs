//! Runs Linux executables in a jail.
//!
//! The shell, its utilities and the file system stay in this process, as they do for a pack. Only
//! programs run in the jail. Its root is an empty file system in memory, with the toolchain mounted
//! read-only. A seccomp filter holds each system call that names a path until the host has copied
//! that file in, so a jail sees only what the test's file system offers, and that file system
//! records what was read. When the program has ended, what it changed is copied back.

mod installation;
#[cfg(has_jail)]
mod jail;
#[cfg(not(has_jail))]
#[path = "no_jail.rs"]
mod jail;
mod mounts;
mod parts;

pub use installation::{Installation, Mount, NativeFiles, Part};
pub(crate) use jail::runner;
pub(crate) use mounts::mount;
pub use parts::parts_for;
