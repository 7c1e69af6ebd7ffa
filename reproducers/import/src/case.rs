//! The things in a file that can become bundles.

use std::sync::Arc;

use repro_logs::{Crash, Failure, Listing, LogError};
use repro_runner::RunOptions;
use repro_sandbox::Toolchain;

use crate::{ImportError, Imported, Source, crash, failure, paths};

/// Something that can become a bundle.
#[derive(Clone, Debug)]
pub enum Case {
    Lit(Failure),
    /// A `Stack dump:`, or clang's reproducer script.
    Crash(Crash),
    /// An archive from lld's `--reproduce`.
    Link(bytes::Bytes),
}

/// The cases in a log, a report, clang's reproducer script or lld's archive.
pub fn read(file: bytes::Bytes) -> Result<Vec<Case>, LogError> {
    if crash::is_archive(&file) {
        return Ok(vec![Case::Link(file)]);
    }
    if let Some(crash) = crash::read_script(&file) {
        return Ok(vec![Case::Crash(crash)]);
    }
    let log = repro_logs::read(&file)?;
    // Beside lit's failures, a loose dump is the tail of one of them.
    Ok(match log.failures.is_empty() {
        true => log.crashes.into_iter().map(Case::Crash).collect(),
        false => log.failures.into_iter().map(Case::Lit).collect(),
    })
}

/// The lit failures among `cases`.
pub fn listing(cases: &[Case]) -> Listing {
    Listing::of(cases.iter().filter_map(|case| match case {
        Case::Lit(failure) => Some(failure),
        _ => None,
    }))
}

impl Case {
    pub fn title(&self) -> String {
        match self {
            Self::Lit(failure) => failure.name(),
            Self::Crash(crash) => format!(
                "a crash of {}",
                paths::tool_name(
                    crash
                        .command
                        .split(' ')
                        .next()
                        .unwrap_or_default()
                        .trim_matches('"')
                )
            ),
            Self::Link(_) => "a link by lld".to_owned(),
        }
    }

    /// Whether importing it takes a test from LLVM's source.
    pub fn needs_test(&self) -> bool {
        matches!(self, Self::Lit(failure) if !failure.is_unit_test())
    }

    /// Makes the bundle. A lit test is run on `toolchain` to find its inputs, and the bundle pins
    /// the layout in `options`.
    pub fn import(
        &self,
        source: &Source,
        toolchain: &Arc<Toolchain>,
        options: &RunOptions,
    ) -> Result<Imported, ImportError> {
        let mut imported = match self {
            Self::Lit(failure) => failure::import(failure, source, toolchain, options)?,
            Self::Crash(crash) => crash::import(crash, source)?,
            Self::Link(archive) => crash::import_link(archive)?,
        };
        if options.rocm.is_some() {
            imported.bundle.manifest.rocm.clone_from(&options.rocm);
        }
        source.complete(imported)
    }
}
