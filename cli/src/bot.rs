//! Imitating the bot that a bundle came from, and saying how a run compares with it.

use console::style;
use repro_model::{Bot, Outcome, Verdict};

use crate::terminal::{plain, say};

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Imitating a bot")]
pub struct BotFlags {
    /// The tools' default target, as on a bot with another host
    #[arg(long, value_name = "TRIPLE")]
    pub default_triple: Option<String>,
    /// Put the source, tools and temporary files at the paths that the bot had
    #[arg(long)]
    pub bot_paths: bool,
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
