//! One module for each subcommand.

pub mod completions;
pub mod export;
pub mod lit;
pub mod pack;
pub mod run;
pub mod show;
pub mod toolchain;
