//! Writes fresh CHECK lines into a test, with LLVM's own scripts in the jail.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use regex::{Captures, Regex};
use repro_model::Status;
use repro_runner::{Bundle, BundleError, RunError, RunOptions, Test};
use repro_sandbox::fs::{Node, Tree, path};
use repro_sandbox::{Halt, Kind, Part, Setup, Shell, Toolchain, parts_for, shell};
use serde::Serialize;
use utoipa::ToSchema;

/// Where the scripts are in LLVM's source.
pub const SCRIPTS: &str = "llvm/utils";
const MOUNT: &str = "/opt/llvm/utils";

#[derive(Serialize, ToSchema)]
pub struct Checked {
    /// The test with its new checks.
    #[serde(serialize_with = "crate::as_id")]
    #[schema(value_type = String)]
    pub bundle: Bundle,
    pub text: String,
    /// The script that wrote them.
    pub script: String,
    pub toolchain: String,
    /// How the new test ends on that toolchain.
    pub status: Status,
    /// What the script had to say.
    pub warnings: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ChecksError {
    #[error(
        "no RUN line starts llc, opt, clang, llvm-mc or llvm-mca, and only their checks can be written"
    )]
    NoTool,
    #[error("{0} cannot run here: {1}")]
    CannotRun(String, String),
    #[error("{0} wrote no checks:\n{1}")]
    Failed(String, String),
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Bundle(#[from] BundleError),
}

/// `scripts` is the folder [`SCRIPTS`] of some LLVM.
pub fn write(
    test: &Test,
    toolchain: &Arc<Toolchain>,
    scripts: Node,
    options: &RunOptions,
) -> Result<Checked, ChecksError> {
    let text =
        String::from_utf8_lossy(&test.read(&test.path).unwrap_or_default()).replace("\r\n", "\n");
    let text = with_file_check(text.trim_start_matches('\u{feff}'));
    let script = format!(
        "update_{}checks.py",
        script_for(&text).ok_or(ChecksError::NoTool)?
    );
    let with_text = |text: &str| {
        let mut tree = Tree::new();
        tree.insert("", test.source.clone());
        tree.insert_file(&test.path, text.to_owned());
        Node::Folder(tree)
    };
    let (mut tree, file) = (Tree::new(), path::join(&options.mounts.source, &test.path));
    tree.insert(&options.mounts.source, with_text(&text));
    tree.insert(MOUNT, scripts);
    let mut parts = BTreeSet::from([Part::Python]);
    if toolchain.description().kind == Kind::Native && script.contains("_cc_") {
        parts.extend(parts_for(["clang -S"]));
    }
    let mut shell = Shell::new(Setup {
        toolchain: Some(toolchain.clone()),
        tree,
        parts,
        limits: options.limits,
        cancel: options.cancel.clone(),
        ..Setup::default()
    });
    let line = format!(
        "cd /tmp && python3 -B {MOUNT}/{script} {}",
        shell::quote(&file)
    );
    let on_compile = options.on_compile.as_deref().unwrap_or(&|_| {});
    let ran = shell.run_conclusively(options.limits.time, on_compile, |shell, time| {
        shell.run(&line, 0, time)
    });
    let ran = ran.map_err(|error| RunError::Sandbox(error.to_string()))?;
    let said = String::from_utf8_lossy(&ran.stderr);
    let text = String::from_utf8_lossy(&shell.fs().read(&file).unwrap_or_default()).into_owned();
    match ran.exit {
        Ok(exit) if exit.is_success() && has_checks(&text) => {}
        // A Python trace tells less than what the tool printed before it.
        Ok(_) => {
            let own = said
                .lines()
                .filter(|line| !line.starts_with("  ") && !line.starts_with("Traceback"));
            return Err(ChecksError::Failed(
                script,
                Vec::from_iter(own.take(20)).join("\n"),
            ));
        }
        Err(Halt::Unsupported(cause)) => {
            return Err(ChecksError::CannotRun(script, cause.to_string()));
        }
        Err(Halt::Timeout) => {
            return Err(ChecksError::CannotRun(
                script,
                "its time ran out".to_owned(),
            ));
        }
        Err(Halt::Cancelled) => return Err(RunError::Cancelled.into()),
        Err(Halt::Broken(cause)) => return Err(RunError::Sandbox(cause).into()),
    }
    let new = Test {
        source: with_text(&text),
        replaced_lines: Default::default(),
        bot: None,
        ..test.clone()
    };
    let packed = Bundle::pack(&new, &[], toolchain, options)?;
    Ok(Checked {
        bundle: packed.bundle,
        text,
        script,
        toolchain: packed.outcome.toolchain,
        status: packed.outcome.status,
        warnings: said.lines().take(100).map(String::from).collect(),
    })
}

fn has_checks(text: &str) -> bool {
    static DIRECTIVE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^\s*[;/#]+ *([A-Z][\w-]*):").unwrap());
    DIRECTIVE
        .captures_iter(text)
        .any(|found| !matches!(&found[1], "RUN" | "NOTE" | "REQUIRES"))
}

/// A test that checks nothing yet, as a reduction leaves it, gets its output piped into FileCheck.
fn with_file_check(text: &str) -> String {
    static RUN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^(.*RUN: *)(llc|opt|%clang\w*)( .*[^\\\n])$").unwrap());
    const SPARE: &str = "-o < %s -S -c -disable-output -fsyntax-only -fno-crash-diagnostics";
    if text.contains("FileCheck") {
        return text.to_owned();
    }
    let piped = |found: &Captures| {
        let words = Vec::from_iter([""].into_iter().chain(found[3].split_whitespace()));
        let is_spare = |word: &str| {
            SPARE.split(' ').any(|it| it == word)
                || word.starts_with("-emit-")
                || word.contains("-filetype=")
        };
        let options = words
            .array_windows()
            .filter(|[before, word]| *before != "-o" && !is_spare(word))
            .map(|[_, word]| *word);
        let input = match &found[2] {
            "llc" if text.contains("\n---") => "-o - %s",
            "llc" => "< %s",
            "opt" => "-S < %s",
            "%clang_cc1" => "-emit-llvm -o - %s",
            _ => "-S -emit-llvm -o - %s",
        };
        let words = [&found[2]].into_iter().chain(options);
        format!(
            "{}{} {input} | FileCheck %s",
            &found[1],
            Vec::from_iter(words).join(" ")
        )
    };
    RUN.replace_all(text, piped).into_owned()
}

/// The middle of the name of the script that the test names, or else that suits its first tool.
fn script_for(text: &str) -> Option<&str> {
    static NOTE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"autogenerated by \S*update_(\w+_)checks\.py").unwrap());
    if let Some(found) = NOTE.captures(text) {
        return Some(found.get(1)?.as_str());
    }
    let lines = Vec::from_iter(text.lines().filter(|line| line.contains("RUN:")));
    let has = |option: &str| lines.iter().any(|line| line.contains(option));
    lines
        .iter()
        .flat_map(|line| line.split([' ', '|', ':']))
        .find_map(|word| match word {
            "llc" if has("-run-pass") || has("-stop-") || text.contains("\n---") => {
                Some("mir_test_")
            }
            "llc" => Some("llc_test_"),
            "opt" if has("print<") => Some("analyze_test_"),
            "opt" => Some("test_"),
            "llvm-mc" => Some("mc_test_"),
            "llvm-mca" => Some("mca_test_"),
            _ => word.starts_with("%clang").then_some("cc_test_"),
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_command_is_piped_into_file_check() {
        for (before, after) in [
            ("llc -mcpu=a -o - %s", "llc -mcpu=a < %s"),
            ("llc -o /dev/null -O1 < %s", "llc -O1 < %s"),
            (
                "opt -S -disable-output -passes=a %s",
                "opt -passes=a -S < %s",
            ),
            (
                "%clang -c -O2 %s -o /dev/null",
                "%clang -O2 -S -emit-llvm -o - %s",
            ),
        ] {
            assert_eq!(
                with_file_check(&format!("; RUN: {before}\n")),
                format!("; RUN: {after} | FileCheck %s\n")
            );
        }
    }
}
