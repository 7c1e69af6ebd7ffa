//! Imitating the bot that a bundle came from, and saying how a run compares with it.

use anyhow::{Context as _, Result};
use console::style;
use repro_model::{Bot, Outcome, Verdict};
use repro_runner::{RunOptions, Test};

use crate::terminal::{plain, say};

#[derive(clap::Args)]
#[command(next_help_heading = "Imitating a bot")]
pub struct BotFlags {
    /// The tools' default target, as on a bot with another host
    #[arg(long, value_name = "TRIPLE", value_parser = triple)]
    default_triple: Option<String>,
    /// Put the source, tools and temporary files at the paths that the bot had
    #[arg(long)]
    bot_paths: bool,
}

impl BotFlags {
    pub fn apply(&self, test: &Test, options: &mut RunOptions) -> Result<()> {
        options.default_triple.clone_from(&self.default_triple);
        if self.bot_paths {
            let mounts = test.bot.as_ref().and_then(|bot| bot.mounts.clone());
            options.mounts = mounts.context(
                "--bot-paths needs a bundle that was imported from a log with paths in it",
            )?;
        }
        Ok(())
    }
}

fn triple(text: &str) -> Result<String, &'static str> {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "_.-".contains(character);
    match text.contains('-') && text.chars().all(is_plain) {
        true => Ok(text.to_owned()),
        false => Err("a triple looks like aarch64-unknown-linux-gnu"),
    }
}

pub fn print_caveat(outcome: &Outcome) {
    if let Some(caveat) = outcome
        .reproduction
        .as_ref()
        .and_then(|it| it.caveat.as_ref())
    {
        say!("{} {}", style("caution:").yellow().bold(), plain(caveat));
    }
}

pub fn print_reproduction(outcome: &Outcome) {
    let Some(reproduction) = &outcome.reproduction else {
        return;
    };
    let verdict = match reproduction.verdict {
        Verdict::Reproduced => style(reproduction.verdict).bold(),
        _ => style(reproduction.verdict).yellow().bold(),
    };
    say!("\n{verdict}: {}", plain(&reproduction.reason));
    for difference in &reproduction.differences {
        say!("  - {}", plain(difference));
    }
}

/// Prints what a bundle records of its bot.
pub fn print_record(bot: &Bot) {
    say!("\n{}", style("What the bot saw").bold());
    let facts = [
        ("status", Some(bot.status.to_string())),
        ("RUN line", bot.failing_line.map(|line| line.to_string())),
        ("builder", bot.origin.builder.clone()),
        ("link", bot.origin.link.clone()),
        ("host", bot.machine.host()),
        (
            "built with",
            Some(bot.machine.build.join(", ")).filter(|all| !all.is_empty()),
        ),
        ("ROCm", bot.machine.rocm.clone()),
        ("commit", bot.commit.clone()),
    ];
    for (label, fact) in facts {
        if let Some(fact) = fact {
            say!("{label:>12}  {}", plain(&fact));
        }
    }
    for line in bot.diagnostic.lines().take(12) {
        say!("  | {}", plain(line));
    }
}
