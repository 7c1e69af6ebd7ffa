use std::path::PathBuf;

use anyhow::{Result, ensure};
use repro_compare::{Cell, Matrix, markdown};
use repro_runner::Test;
use repro_sandbox::manifest::Manifest;
use repro_sandbox::rocm::Layout;

use crate::bot::BotFlags;
use crate::context::{Context, RunFlags};
use crate::exit::Exit;
use crate::report::{self, Format};
use crate::terminal::say;
use crate::{input, progress, verdict};

/// Run a bundle or a test, on one toolchain or on a grid of toolchains and ROCm layouts
///
/// Exits with 0 for PASS and XFAIL, 125 for UNSUPPORTED, 1 for the other results and 2 for bad
/// input, as `git bisect run` expects. A grid exits with 1 if any cell does, and with 125 only if
/// all do.
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_name = "BUNDLE_OR_TEST")]
    input: PathBuf,
    #[command(flatten)]
    options: Options,
}

// `repro gallery run` takes these too.
#[derive(clap::Args)]
pub struct Options {
    /// Toolchains' names or versions, such as llvm-22.1.8 or 19,22, or `all` [default: the newest]
    #[arg(short, long, value_name = "A,B", value_delimiter = ',')]
    toolchain: Vec<String>,
    /// ROCm layouts' names, files from `repro rocm capture`, or `all` [default: the bundle's, or none]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    rocm: Vec<String>,
    /// Show every RUN line, with all its output
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    bot: BotFlags,
    #[command(flatten)]
    flags: RunFlags,
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    run(&input::bundle_or_test(&arguments.input)?, arguments.options)
}

pub fn run(test: &Test, arguments: Options) -> Result<Exit> {
    let mut context = Context::new(&arguments.flags)?;
    arguments.bot.apply(test, &mut context.options)?;
    let layouts = layouts(&arguments.rocm)?;
    let manifests = manifests(&context, &arguments.toolchain)?;
    let cells = Cell::grid(&context.open_all(&manifests)?, &layouts);
    let bar = (cells.len() > 1).then(|| progress::bar(cells.len()));
    let matrix = context.pool.install(|| {
        let mut matrix = Matrix::run(test, &cells, &context.options, &|_, _| {
            bar.iter().for_each(|bar| bar.inc(1))
        })?;
        if arguments.format.markdown {
            matrix.explain(test, &cells, &context.options)?;
        }
        anyhow::Ok(matrix)
    })?;
    drop(bar);
    arguments
        .format
        .print(&matrix, markdown::matrix, |matrix| {
            if cells.len() > 1 {
                report::matrix(matrix);
            }
            for (cell, outcome) in cells.iter().zip(&matrix.runs) {
                if cells.len() > 1 && !arguments.verbose {
                    break;
                } else if cells.len() > 1 {
                    say!();
                }
                verdict::print(test, &cell.toolchain, outcome, arguments.verbose);
            }
        })?;
    Ok(matrix.status().into())
}

/// The toolchains that `specs` mean, each once.
fn manifests(context: &Context, specs: &[String]) -> Result<Vec<Manifest>> {
    let mut manifests = Vec::new();
    for spec in specs {
        let meant = match spec.trim() {
            "all" => context.store.releases()?,
            spec => vec![context.store.select(Some(spec))?],
        };
        for manifest in meant {
            if !manifests.contains(&manifest) {
                manifests.push(manifest);
            }
        }
    }
    if specs.is_empty() {
        manifests.push(context.store.select(None)?);
    }
    Ok(manifests)
}

/// The layouts that `specs` mean, each once.
fn layouts(specs: &[String]) -> Result<Vec<Layout>> {
    let mut layouts = Vec::<Layout>::new();
    for spec in specs {
        let meant = match spec.trim() {
            "all" => Layout::all(),
            spec => vec![Layout::find(spec)?],
        };
        for layout in meant {
            match layouts.iter().find(|known| known.name() == layout.name()) {
                None => layouts.push(layout),
                Some(known) => ensure!(
                    known.hash() == layout.hash(),
                    "two different ROCm layouts are named {}; change the name in one's file",
                    layout.name()
                ),
            }
        }
    }
    Ok(layouts)
}
