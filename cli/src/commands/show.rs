use std::path::PathBuf;

use anyhow::Result;
use console::style;
use indicatif::HumanBytes;
use repro_lit::{Directive, Directives};
use repro_runner::Bundle;
use repro_sandbox::fs::Node;

use crate::exit::Exit;
use crate::input;
use crate::terminal::{plain, say};

/// Describe a bundle: its test, RUN lines and files
#[derive(clap::Args)]
pub struct Arguments {
    bundle: PathBuf,
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    let bundle = input::bundle(&arguments.bundle)?;
    print_contents(&bundle);
    let test = bundle.test();
    if let Some(bot) = &test.bot {
        crate::bot::print_record(bot);
    }
    say!("\n{}", style("RUN lines").bold());
    match Directives::parse(&test.read(&test.path).unwrap_or_default()) {
        Err(problem) => say!("  {problem}"),
        Ok(directives) => {
            for (line, directive) in &directives.script {
                if let Directive::Run(command) = directive {
                    say!(
                        "{line:>6}  {}",
                        plain(test.replaced_lines.get(line).unwrap_or(command).trim())
                    );
                }
            }
        }
    }
    Ok(Exit::Success)
}

/// Prints the bundle's name and everything in it.
pub fn print_contents(bundle: &Bundle) {
    say!("{}", style(plain(&bundle.test().name())).bold());
    say!("id {}\n", bundle.id());
    for (name, node) in bundle.files.walk() {
        let (size, name) = match node {
            Node::File { content, .. } => (HumanBytes(content.size()).to_string(), name),
            Node::Link(target) => ("link".to_owned(), format!("{name} -> {target}")),
            Node::Folder(tree) if tree.is_empty() => ("folder".to_owned(), name + "/"),
            _ => continue,
        };
        say!("{size:>12}  {}", plain(&name));
    }
    if let Some(layout) = &bundle.manifest.rocm {
        say!("{:>12}  {} ({:.12})", "ROCm", layout.name(), layout.hash());
    }
    for name in &bundle.manifest.missing {
        say!("{:>12}  {}", style("left out").yellow(), plain(name));
    }
}
