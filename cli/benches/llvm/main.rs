//! Measures `repro` on LLVM's own tests: `cargo bench --bench llvm -- --help`.

mod bundles;
mod cases;
mod conformance;
mod features;
#[path = "../inputs/mod.rs"]
mod inputs;
mod speed;
mod suites;
mod timing;

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

#[derive(Parser)]
#[command(name = "cargo bench --bench llvm --")]
struct Cli {
    #[command(subcommand)]
    job: Option<Job>,
    /// Cargo passes this
    #[arg(long, global = true, hide = true)]
    bench: bool,
}

#[derive(Subcommand)]
enum Job {
    /// Run the suites, and explain each test that does not pass
    Conformance(Selection),
    /// Compare bundles with their tests in place, and llc's and opt's output with a native build's
    Bundles(Selection),
    /// Time repro beside stock lit with a native build
    Speed {
        #[command(flatten)]
        selection: Selection,
        /// The tools of a second native build, which has assertions as packs do
        #[arg(long, value_name = "DIR")]
        asserting: Option<PathBuf>,
    },
    /// Time the other commands, on small and large inputs
    Features {
        /// An llvm-project source tree of release 22
        source: PathBuf,
    },
}

#[derive(clap::Args)]
pub struct Selection {
    /// An llvm-project source tree
    source: PathBuf,
    #[arg(short, long, default_value = "22")]
    toolchain: String,
    /// Only this folder of tests, such as clang/test/Driver. `speed` makes one draw from A,B
    #[arg(long)]
    suite: Vec<String>,
    /// Draw this many tests: from all suites together, or for `speed` from each
    #[arg(long)]
    sample: Option<usize>,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The tools of a native build of the same release
    #[arg(long, default_value = "/usr/lib/llvm-22/bin")]
    native: PathBuf,
}

fn main() -> Result<()> {
    match Cli::parse().job {
        Some(Job::Conformance(selection)) => conformance::main(&selection),
        Some(Job::Bundles(selection)) => bundles::main(&selection),
        Some(Job::Speed {
            selection,
            asserting,
        }) => speed::main(&selection, asserting.as_deref()),
        Some(Job::Features { source }) => features::main(&source.canonicalize()?),
        None => Ok(Cli::command().print_help()?),
    }
}

fn repro() -> Command {
    Command::new(env!("CARGO_BIN_EXE_repro"))
}

impl Selection {
    /// A subcommand of `repro` on the chosen toolchain.
    fn repro(&self, subcommand: &str) -> Command {
        let mut command = repro();
        command.args([subcommand, "-t", &self.toolchain]);
        command
    }
}
