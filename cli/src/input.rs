//! What users name on the command line: a bundle, its link, or a test on disk.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use repro_runner::{Bundle, BundleError, Test};

use crate::remote::Link;

pub fn bundle_or_test(location: &Path) -> Result<Test> {
    match as_link(location).is_some() || is_bundle(location) {
        true => Ok(bundle(location)?.test()),
        false => test(location),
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

pub fn test(location: &Path) -> Result<Test> {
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
