use std::path::PathBuf;

use anyhow::Result;
use console::style;
use repro_sandbox::rocm::{Entry, Layout};
use serde_json::json;

use crate::exit::Exit;
use crate::output;
use crate::terminal::{self, plain, say};

/// List, show and capture the ROCm layouts that tests can run on
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the built-in layouts
    List {
        #[arg(long)]
        json: bool,
    },
    /// Show a layout's files
    Show {
        /// A layout's name, or a file from `repro rocm capture`
        #[arg(value_parser = Layout::find)]
        layout: Layout,
        /// Print its definition, to edit and pass to --rocm
        #[arg(long, conflicts_with = "json")]
        toml: bool,
        #[arg(long)]
        json: bool,
    },
    /// Record the names, links and version files of a real install, and no library's contents
    Capture {
        /// The install's top folder, such as /opt/rocm
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// The file to write [default: standard output]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// What outcomes call the layout
        #[arg(long, default_value = "captured")]
        name: String,
    },
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    match arguments.command {
        Command::List { json: true } => {
            let describe = |layout: Layout| json!({"name": layout.name(), "hash": layout.hash(), "description": layout.definition().description});
            terminal::json(
                &json!({ "layouts": Vec::from_iter(Layout::all().into_iter().map(describe)) }),
            )?;
        }
        Command::List { json: false } => {
            for layout in Layout::all() {
                say!(
                    "{:<8} {:.12}  {}",
                    style(layout.name()).bold(),
                    layout.hash(),
                    layout.definition().description
                );
            }
        }
        Command::Show {
            layout, json: true, ..
        } => terminal::json(&layout)?,
        Command::Show {
            layout, toml: true, ..
        } => say!("{}", layout.to_toml().trim_end()),
        Command::Show { layout, .. } => show(&layout),
        Command::Capture {
            folder,
            output,
            name,
        } => {
            let layout = Layout::capture(&folder, &name)?;
            let Some(file) = output else {
                say!("{}", layout.to_toml().trim_end());
                return Ok(Exit::Success);
            };
            output::claim(&file, output::LAYOUT)?
                .write(|out| out.write_all(layout.to_toml().as_bytes()))?;
            let entries = layout.definition().entries().len();
            say!(
                "Wrote {} with {entries} entries; pass it to --rocm",
                terminal::path(&file)
            );
        }
    }
    Ok(Exit::Success)
}

fn show(layout: &Layout) {
    let definition = layout.definition();
    say!(
        "{}  {}",
        style(layout.name()).bold(),
        plain(&definition.description)
    );
    say!("hash {}", layout.hash());
    if !definition.from_memory.is_empty() {
        say!("from memory: {}", plain(&definition.from_memory.join("; ")));
    }
    for (path, entry) in definition.entries() {
        let detail = match entry {
            Entry::Link(target) => format!(" -> {target}"),
            Entry::File(text) => text
                .lines()
                .map(|line| format!("\n{:13}{line}", ""))
                .collect(),
            _ => String::new(),
        };
        say!(
            "{:>9}  {}",
            style(entry.describe().0).dim(),
            plain(&(path + &detail))
        );
    }
}
