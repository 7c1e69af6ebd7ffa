use std::path::PathBuf;

use anyhow::{Result, ensure};
use console::style;
use repro_compare::plan::{Answer, Goal};
use repro_runner::Bundle;
use repro_runner::gallery::{self, Example};
use repro_sandbox::Host;
use serde_json::json;

use super::run;
use crate::bot::BotFlags;
use crate::context::{Context, RunFlags};
use crate::exit::Exit;
use crate::terminal::{self, say};
use crate::{output, report};

/// List and run the built-in examples
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    list: ListArguments,
}

#[derive(clap::Args)]
struct ListArguments {
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the examples, which is the default
    List(ListArguments),
    /// Show an example's test and its expected outcomes
    Show {
        #[arg(value_parser = gallery::find)]
        example: &'static Example,
    },
    /// Run an example, as `repro run` would its bundle
    Run {
        #[arg(value_parser = gallery::find)]
        example: &'static Example,
        #[command(flatten)]
        options: Box<run::Options>,
    },
    /// Run the examples of one story on Linux and on Windows, in one grid
    Story {
        name: String,
        #[command(flatten)]
        flags: RunFlags,
    },
    /// Write an example's bundle
    Pack {
        #[arg(value_parser = gallery::find)]
        example: &'static Example,
        /// The bundle to write [default: the example's name with .tar.zst]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    match arguments.command.unwrap_or(Command::List(arguments.list)) {
        Command::List(ListArguments { json: true }) => {
            terminal::json(&json!({ "examples": gallery::examples() }))?
        }
        Command::List(_) => {
            for example in gallery::examples() {
                say!("{:<21} {}", style(&example.name).bold(), example.title);
            }
            say!("\n`repro gallery run NAME` runs one, and `repro gallery show NAME` shows it.");
            say!("`repro gallery story lld-suffix` runs three of them on Linux and on Windows.");
        }
        Command::Show { example } => show(example),
        Command::Run { example, options } => {
            let command = ["gallery", "run", &example.name].map(String::from);
            return run::run(&example.bundle().test(), *options, &command);
        }
        Command::Story { name, flags } => tell(&name, &flags)?,
        Command::Pack { example, output } => {
            let file = output.unwrap_or_else(|| format!("{}.tar.zst", example.name).into());
            let output = output::claim(&file, Bundle::KIND)?;
            example.bundle().save(&output)?;
            output::announce(&output);
        }
    }
    Ok(Exit::Success)
}

fn tell(story: &str, flags: &RunFlags) -> Result<()> {
    let context = Context::new(flags)?;
    let mut rows = Vec::new();
    for example in gallery::examples()
        .iter()
        .filter(|it| it.story.as_deref() == Some(story))
    {
        let goal = Goal::Run {
            toolchains: Vec::new(),
            hosts: vec![Host::Linux, Host::Windows],
            layouts: Vec::new(),
            repeat: None,
            brief: true,
        };
        let answer =
            context.execute(&example.bundle().test(), goal, &BotFlags::default(), |_| {})?;
        let Answer::Run(matrix) = answer else {
            unreachable!("a run gives a matrix")
        };
        rows.push((example.name.as_str(), matrix));
    }
    ensure!(
        !rows.is_empty(),
        "the gallery has no story {story:?}; `repro gallery` names one"
    );
    report::stack(&rows);
    context.finish();
    Ok(())
}

fn show(example: &Example) {
    say!("{}", style(&example.title).bold());
    example.report.iter().for_each(|report| say!("{report}"));
    say!("\n{}", example.text());
    for expected in &example.expected {
        let layout = expected.rocm.as_ref().or(example.rocm.as_ref());
        let layout = layout
            .map(|name| format!(" with ROCm {name}"))
            .unwrap_or_default();
        say!(
            "{:<12} on {}{layout}",
            terminal::status(expected.status),
            expected.toolchain
        );
    }
}
