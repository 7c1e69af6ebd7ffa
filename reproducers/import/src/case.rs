//! The things in a file that can become bundles.

use std::sync::Arc;

use repro_logs::{Crash, Failure, ListedFailure, Listing, LogError, Other};
use repro_model::{Status, Suite};
use repro_runner::RunOptions;
use repro_runner::draft::Changes;
use repro_sandbox::Toolchain;

use crate::issue::{self, Inline};
use crate::{ImportError, Imported, Source, crash, failure, intake, missing, paths};

/// Something that can become a bundle.
#[derive(Clone, Debug)]
pub enum Case {
    Lit(Failure),
    /// A `Stack dump:`, clang's reproducer script or a report's command, with the report's code.
    Crash(Crash, Arc<Inline>),
    /// It is listed, but has nothing to run.
    Other(Other),
    /// An archive from lld's `--reproduce`.
    Link(bytes::Bytes),
}

/// The cases in a log, a report, clang's reproducer script or lld's archive.
pub fn read(file: bytes::Bytes) -> Result<Vec<Case>, LogError> {
    if crash::is_archive(&file) {
        return Ok(vec![Case::Link(file)]);
    }
    if let Some(crash) = crash::read_script(&file) {
        return Ok(vec![Case::Crash(crash, Arc::default())]);
    }
    let log = repro_logs::read(&file)?;
    let others = log.others.into_iter().map(Case::Other);
    // Beside lit's failures, a loose dump is the tail of one of them.
    if !log.failures.is_empty() {
        return Ok(log
            .failures
            .into_iter()
            .map(Case::Lit)
            .chain(others)
            .collect());
    }
    let report = issue::read(&file);
    let inline = Arc::new(report.inline);
    let dumps = log
        .crashes
        .into_iter()
        .map(|crash| Case::Crash(crash, inline.clone()));
    let commands = report
        .commands
        .into_iter()
        .map(|(command, code)| Case::Crash(command, Arc::new(code)));
    let (errors, signs): (Vec<_>, Vec<_>) = others
        .partition(|it| !report.is_written && matches!(it, Case::Other(it) if it.is_build_error()));
    let choices = [
        dumps.collect(),
        errors,
        commands.collect(),
        Vec::from_iter(report.lack.map(Case::Other)),
        signs,
    ];
    Ok(choices
        .into_iter()
        .find(|cases| !cases.is_empty())
        .unwrap_or_default())
}

/// lit's failures, and those with nothing to run.
pub fn listing(cases: &[Case]) -> Listing {
    Listing {
        failures: cases
            .iter()
            .filter(|case| matches!(case, Case::Lit(_) | Case::Other(_)))
            .map(Case::listed)
            .collect(),
    }
}

impl Case {
    /// A failure outside lit has no suite, and its title in place of a test.
    pub fn listed(&self) -> ListedFailure {
        match self {
            Self::Lit(failure) => failure.into(),
            _ => ListedFailure {
                suite: String::new(),
                test: self.title(),
                status: Status::Fail,
                exit_code: None,
                commands: usize::from(!matches!(self, Self::Other(_))),
            },
        }
    }

    pub fn title(&self) -> String {
        match self {
            Self::Lit(failure) => failure.name(),
            Self::Other(other) => other.title.clone(),
            Self::Crash(crash, _) => format!(
                "a {} of {}",
                if crash.output.is_empty() {
                    "run"
                } else {
                    "crash"
                },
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

    /// The same, to import with the test file's own RUN lines wherever repro can expand those.
    pub fn without_commands(&self) -> Self {
        let mut case = self.clone();
        if let Self::Lit(failure) = &mut case
            && repro_lit::has_profile(&Suite {
                name: failure.suite.clone(),
                folder: String::new(),
            })
        {
            failure.commands.clear();
        }
        case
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
        let imported = self.import_placed(source, toolchain, options);
        let wanted = match &imported {
            _ if source.loose.is_empty() => return imported,
            Ok(Imported { bundle, .. }) => {
                let test = Some(&bundle.manifest.test)
                    .filter(|it| self.needs_test() && !source.is_supplied(it));
                test.into_iter()
                    .chain(&bundle.manifest.missing)
                    .cloned()
                    .collect()
            }
            Err(error) => error.missing(),
        };
        // No file serves twice, as a test and as its input of the same name.
        let mut loose = source.loose.clone();
        let placed = wanted.into_iter().filter_map(|file| {
            Some((
                Some(intake::take_best(&paths::tidy(&file), &mut loose)?),
                file,
            ))
        });
        match Changes::from_iter(placed.map(|(content, file)| (file, content))) {
            placed if placed.is_empty() => imported,
            placed => self.import(
                &source.clone().with_loose(loose).with_files(placed)?,
                toolchain,
                options,
            ),
        }
    }

    fn import_placed(
        &self,
        source: &Source,
        toolchain: &Arc<Toolchain>,
        options: &RunOptions,
    ) -> Result<Imported, ImportError> {
        let mut imported = match self {
            Self::Lit(failure) => failure::import(failure, source, toolchain, options)?,
            Self::Crash(crash, inline) => {
                let mut imported = crash::import(crash, inline, source)?;
                if inline.includes_headers() {
                    missing::mark_headers(&mut imported, toolchain, options)?;
                }
                imported
            }
            Self::Other(other) => return Err(ImportError::NothingToRun(other.message.clone())),
            Self::Link(archive) => crash::import_link(archive)?,
        };
        if options.rocm.is_some() {
            imported.bundle.manifest.rocm.clone_from(&options.rocm);
        }
        source.complete(imported)
    }
}
