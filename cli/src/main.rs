//! The `repro` program: arguments and terminal output.

mod bot;
mod commands;
mod context;
mod exit;
mod history;
mod input;
mod progress;
mod remote;
mod report;
mod service;
mod terminal;
mod verdict;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Reproduce an LLVM lit failure anywhere, on real LLVM in a wasm sandbox.
#[derive(Parser)]
#[command(name = "repro", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(commands::run::Arguments),
    Diff(commands::diff::Arguments),
    Bisect(commands::bisect::Arguments),
    Reduce(commands::reduce::Arguments),
    Pack(commands::pack::Arguments),
    Import(commands::import::Arguments),
    Show(commands::show::Arguments),
    Export(commands::export::Arguments),
    Lit(commands::lit::Arguments),
    Gallery(commands::gallery::Arguments),
    Rocm(commands::rocm::Arguments),
    Toolchain(commands::toolchain::Arguments),
    Share(commands::share::Arguments),
    Serve(commands::serve::Arguments),
    Worker(commands::worker::Arguments),
    Token(commands::token::Arguments),
    Delete(commands::delete::Arguments),
    Completions(commands::completions::Arguments),
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Run(arguments) => commands::run::main(arguments),
        Command::Diff(arguments) => commands::diff::main(arguments),
        Command::Bisect(arguments) => commands::bisect::main(arguments),
        Command::Reduce(arguments) => commands::reduce::main(arguments),
        Command::Pack(arguments) => commands::pack::main(arguments),
        Command::Import(arguments) => commands::import::main(arguments),
        Command::Show(arguments) => commands::show::main(arguments),
        Command::Export(arguments) => commands::export::main(arguments),
        Command::Lit(arguments) => commands::lit::main(arguments),
        Command::Gallery(arguments) => commands::gallery::main(arguments),
        Command::Rocm(arguments) => commands::rocm::main(arguments),
        Command::Toolchain(arguments) => commands::toolchain::main(arguments),
        Command::Share(arguments) => commands::share::main(arguments),
        Command::Serve(arguments) => commands::serve::main(arguments),
        Command::Worker(arguments) => commands::worker::main(arguments),
        Command::Token(arguments) => commands::token::main(arguments),
        Command::Delete(arguments) => commands::delete::main(arguments),
        Command::Completions(arguments) => commands::completions::main(arguments),
    };
    let exit = result.unwrap_or_else(|error| {
        terminal::error(format_args!("{error:#}"));
        exit::Exit::BadInput
    });
    ExitCode::from(exit as u8)
}
