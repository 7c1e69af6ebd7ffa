use std::path::PathBuf;

use repro_runner::BundleError;

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("cannot read {}: {cause}", path.display())]
    Source {
        path: PathBuf,
        cause: std::io::Error,
    },
    #[error(transparent)]
    Git(#[from] repro_git::Error),
    #[error("cannot get the release's tests; name a checkout with --source: {0}")]
    Release(Box<dyn std::error::Error + Send + Sync>),
    #[error("the test is missing: looked for {} in {source_name}", tried.join(" and "))]
    NoTest {
        tried: Vec<String>,
        source_name: String,
    },
    #[error("{}", no_input(files, source_name))]
    NoInput {
        files: Vec<String>,
        source_name: String,
    },
    #[error("the file that was supplied as {0} has no RUN line, so it is not that test")]
    NotATest(String),
    #[error("a unit test is compiled into a program of its own, so it has no RUN lines to bundle")]
    UnitTest,
    #[error(
        "{file} is there, but repro does not know how {suite} is configured; import a log that shows the test's commands"
    )]
    NoCommands { suite: String, file: String },
    #[error("it has nothing to run: {0}")]
    NothingToRun(String),
    #[error("the text has several blocks that can be {file}, which start with {}; save one as that file, and name it after the report", starts.join(" or "))]
    Ambiguous { file: String, starts: Vec<String> },
    #[error("the crash is in {program:?}, which is not one of LLVM's tools")]
    NotLlvm { program: String },
    #[error("this archive is not from lld's --reproduce: {0}")]
    Archive(String),
    #[error(transparent)]
    Bundle(#[from] BundleError),
}

impl ImportError {
    /// The files to supply.
    pub fn missing(&self) -> Vec<String> {
        match self {
            Self::NoTest { tried, .. } => tried.iter().take(1).cloned().collect(),
            Self::NotATest(file) => vec![file.clone()],
            Self::NoInput { files, .. } => files.clone(),
            _ => Vec::new(),
        }
    }
}

fn no_input(files: &[String], source_name: &str) -> String {
    match files {
        [] => "the command names no input file; if it read stdin, add the file's name to its `Program arguments:`".to_owned(),
        _ => format!("the input is missing: looked for {} in {source_name}", files.join(", ")),
    }
}
