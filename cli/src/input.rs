//! What users name on the command line: a bundle, its link, or a test on disk.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use bytes::Bytes;
use repro_import::Case;
use repro_runner::bundle::MAX_SIZE;
use repro_runner::{Bundle, BundleError, Test};

use crate::context::{Context, RunFlags};
use crate::remote::Link;
use crate::terminal;

/// A bundle, a test, or a file and the command to run on it.
#[derive(clap::Args)]
pub struct Subject {
    /// A bundle, its link or a test; with a command, its input. `-` is standard input
    #[arg(value_name = "FILE")]
    pub location: PathBuf,
    /// One of LLVM's tools and its options, to run on FILE
    #[arg(last = true)]
    pub command: Vec<String>,
}

impl Subject {
    pub fn is_bundle(&self) -> bool {
        self.command.is_empty() && (as_link(&self.location).is_some() || is_bundle(&self.location))
    }

    pub fn test(&self) -> Result<Test> {
        let file = if self.is_bundle() {
            bundle(&self.location)?.test()
        } else if self.location == Path::new("-") {
            let mut content = Vec::new();
            std::io::stdin()
                .take(MAX_SIZE + 1)
                .read_to_end(&mut content)?;
            ensure!(
                content.len() as u64 <= MAX_SIZE,
                "the input is larger than {} MiB",
                MAX_SIZE >> 20
            );
            Test::of_input(content, &self.command)
        } else {
            test(&self.location)?
        };
        Ok(if self.command.is_empty() {
            file
        } else {
            file.with_command(&self.command)?
        })
    }

    /// The bundle itself, or else the test packed as `repro pack` would.
    pub fn bundle(&self, flags: &RunFlags) -> Result<Bundle> {
        if self.is_bundle() {
            return bundle(&self.location);
        }
        let (test, context) = (self.test()?, Context::new(flags)?);
        let toolchain = context.toolchain(None)?;
        let bundle = context
            .pool
            .install(|| Bundle::pack(&test, &[], &toolchain, &context.options))?
            .bundle;
        for (file, _) in bundle
            .files
            .walk()
            .iter()
            .filter(|(_, node)| !node.is_folder())
        {
            terminal::note(format_args!("packed {file}"));
        }
        context.finish();
        Ok(bundle)
    }
}

pub fn bundle(location: &Path) -> Result<Bundle> {
    if let Some(text) = as_link(location) {
        let link = Link::parse(text);
        let link = link.with_context(|| format!("{text} is not a bundle's link, as /b/ID is"))?;
        return link
            .download()
            .with_context(|| format!("cannot fetch {text}"));
    }
    match Bundle::open(location) {
        Err(error @ BundleError::Io { .. }) => Err(error.into()),
        opened => opened.with_context(|| format!("cannot open {}", location.display())),
    }
}

fn test(location: &Path) -> Result<Test> {
    let (test, name) = (Test::locate(location)?, location.display());
    if location.is_dir() {
        bail!("{name} is a folder; `repro lit` runs the tests in one");
    } else if !location.is_file() {
        bail!("{name} is not a regular file");
    } else if is_bundle(location) {
        bail!("{name} is a bundle, not a test");
    }
    File::open(location).with_context(|| format!("cannot read {name}"))?;
    Ok(test)
}

fn as_link(location: &Path) -> Option<&str> {
    location.to_str().filter(|text| Link::is_link(text))
}

/// The name counts too, so that a damaged bundle is not taken for a test without RUN lines.
fn is_bundle(location: &Path) -> bool {
    let mut start = [0; 4];
    let mut has_magic = || {
        File::open(location)
            .and_then(|mut file| file.read_exact(&mut start))
            .is_ok()
            && start == Bundle::MAGIC
    };
    let suffix = location.extension().and_then(|suffix| suffix.to_str());
    matches!(suffix, Some("zst" | "tzst" | "tar" | "gz" | "xz" | "zip"))
        || (location.is_file() && has_magic())
}

/// The failures in a log, which is on standard input for `-`.
/// The log's text comes with them.
pub fn log(location: &Path) -> Result<(Bytes, Vec<Case>)> {
    let (name, mut bytes) = (location.display(), Vec::new());
    let read = if location == Path::new("-") {
        if std::io::IsTerminal::is_terminal(&std::io::stdin()) {
            terminal::note("paste the log, then press Ctrl-D");
        }
        std::io::stdin()
            .take(repro_logs::MAX_BYTES + 1)
            .read_to_end(&mut bytes)
    } else {
        let size = location.metadata().map_or(0, |file| file.len());
        ensure!(
            size <= repro_logs::MAX_BYTES,
            repro_logs::LogError::TooLarge
        );
        bytes.reserve_exact(size as usize + 1);
        File::open(location)
            .and_then(|file| file.take(repro_logs::MAX_BYTES + 1).read_to_end(&mut bytes))
    };
    read.with_context(|| format!("cannot read {name}"))?;
    let text = Bytes::from(bytes);
    let cases =
        repro_import::read(text.clone()).with_context(|| format!("cannot import {name}"))?;
    Ok((text, cases))
}
