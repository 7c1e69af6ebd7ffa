//! One module for each subcommand.

pub mod bisect;
pub mod checks;
pub mod completions;
pub mod delete;
pub mod diff;
pub mod exec;
pub mod export;
pub mod gallery;
pub mod import;
pub mod lit;
pub mod pack;
pub mod reduce;
pub mod rocm;
pub mod run;
pub mod serve;
pub mod share;
pub mod show;
pub mod token;
pub mod toolchain;
pub mod triage;
pub mod worker;
