//! The `repro` program: arguments and terminal output.

mod background;
mod bot;
mod commands;
mod context;
mod exit;
mod hints;
mod input;
mod interrupt;
mod launchers;
mod output;
mod progress;
mod remote;
mod report;
mod service;
mod summary;
mod terminal;
mod verdict;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::exit::Exit;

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
    Exec(commands::exec::Arguments),
    Diff(commands::diff::Arguments),
    Bisect(commands::bisect::Arguments),
    Reduce(commands::reduce::Arguments),
    Checks(commands::checks::Arguments),
    Pack(commands::pack::Arguments),
    Import(commands::import::Arguments),
    Triage(commands::triage::Arguments),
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
    let on_error = match std::env::args_os().nth(1) {
        Some(command) if command == "run" || command == "exec" => Exit::NoVerdict,
        _ => Exit::BadInput,
    };
    let parse_and_run = || match Cli::try_parse() {
        Ok(cli) => run(cli.command),
        Err(usage) => {
            terminal::usage(&usage);
            Ok(if usage.use_stderr() {
                on_error
            } else {
                Exit::Success
            })
        }
    };
    // A panic has printed its own message, and is no verdict either.
    let result = std::panic::catch_unwind(parse_and_run).unwrap_or(Ok(on_error));
    let result = result.and_then(|exit| match terminal::delivered() {
        Err(error) if !terminal::is_closed_pipe(&error) => Err(error),
        _ => Ok(exit),
    });
    let exit = result.unwrap_or_else(|error| {
        if terminal::is_closed_pipe(&error) {
            interrupt::end_by(signal_hook::consts::SIGPIPE);
        }
        terminal::error(format_args!("{error:#}"));
        on_error
    });
    interrupt::end_if_stopped();
    ExitCode::from(exit as u8)
}

fn run(command: Command) -> Result<Exit> {
    // A service finishes its work in hand when it gets a signal.
    if !matches!(command, Command::Serve(_) | Command::Worker(_)) {
        interrupt::watch()?;
    }
    match command {
        Command::Run(arguments) => commands::run::main(arguments),
        Command::Exec(arguments) => commands::exec::main(arguments),
        Command::Checks(arguments) => commands::checks::main(arguments),
        Command::Diff(arguments) => commands::diff::main(arguments),
        Command::Bisect(arguments) => commands::bisect::main(arguments),
        Command::Reduce(arguments) => commands::reduce::main(arguments),
        Command::Pack(arguments) => commands::pack::main(arguments),
        Command::Import(arguments) => commands::import::main(arguments),
        Command::Triage(arguments) => commands::triage::main(arguments),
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
    }
}
