//! Runs Linux executables in a jail.

mod installation;

pub use installation::{Installation, Mount, NativeFiles, Part};
