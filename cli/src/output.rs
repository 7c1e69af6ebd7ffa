//! The kinds of file that commands write, and how an earlier one is recognized.

use std::io::Read;
use std::path::Path;

use anyhow::Result;
use repro_disk::{Kind, Output};
use repro_sandbox::rocm::Layout;
use repro_toolchain::Profile;

use crate::terminal::{self, say};

pub const LAYOUT: Kind = Kind {
    name: "a ROCm layout",
    recognizes: |file| {
        let file = std::path::absolute(file).unwrap_or_default();
        Layout::find(&file.to_string_lossy()).is_ok()
    },
};

pub const JSON_REPORT: Kind = Kind {
    name: "a JSON report of lit's",
    recognizes: |file| start_without_spaces(file).starts_with(r#"{"__version__":["#),
};

pub const XUNIT_REPORT: Kind = Kind {
    name: "an xunit report",
    recognizes: |file| {
        let start = start_without_spaces(file);
        start.starts_with("<?xml") && start.contains("?><testsuites")
    },
};

pub const PROFILE: Kind = Kind {
    name: "a profile",
    recognizes: |file| start_without_spaces(file).starts_with(Profile::START),
};

/// Checks that a file of `kind` may be written at `path`. If that is standard output, what the
/// command has to say goes to standard error.
pub fn claim(path: &Path, kind: Kind) -> Result<Output> {
    let output = Output::claim(path, kind)?;
    if output.is_stdout() {
        terminal::leave_stdout_alone();
    }
    Ok(output)
}

pub fn announce(output: &Output) {
    say!("Wrote {}", terminal::path(output.path()));
}

fn start_without_spaces(file: &Path) -> String {
    let mut start = Vec::new();
    let _ = std::fs::File::open(file).and_then(|file| file.take(256).read_to_end(&mut start));
    String::from_utf8_lossy(&start).split_whitespace().collect()
}
