//! Which tests are measured, and how a lit report is read.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use repro_lit::Build;
use repro_model::Mounts;
use repro_runner::Test;
use repro_toolchain::Store;
use serde::Deserialize;

use crate::Selection;

const SUITES: [&str; 7] = [
    "llvm/test/CodeGen/SPIRV",
    "llvm/test/Transforms",
    "clang/test/Driver",
    "clang/test/CodeGenHIP",
    "clang/test/CodeGenCUDA",
    "llvm/test/CodeGen/X86",
    "llvm/test/CodeGen/AMDGPU",
];

#[derive(Deserialize)]
pub struct Reported {
    pub name: String,
    pub code: String,
    pub output: String,
    pub elapsed: f64,
}

impl Selection {
    pub fn suites(&self) -> Vec<&str> {
        match &self.suite[..] {
            [] => SUITES.into(),
            chosen => chosen.iter().map(String::as_str).collect(),
        }
    }

    /// The tests of `suites`, relative to the source tree, in an order that the seed decides.
    pub fn draw(&self, suites: &[&str], count: Option<usize>) -> Result<Vec<String>> {
        let manifest = Store::from_env()?.select(Some(&self.toolchain))?;
        let build = Build::of(&manifest.description(), &Mounts::default(), None);
        let mut tests = Vec::new();
        for suite in suites {
            let start = Test::locate(&self.source.join(suite))?;
            tests.extend(repro_lit::discover(
                &start.source,
                &start.suite,
                &start.path,
                build.clone(),
            ));
        }
        tests.sort_by_cached_key(|test| {
            *blake3::hash(format!("{} {test}", self.seed).as_bytes()).as_bytes()
        });
        tests.truncate(count.unwrap_or(usize::MAX));
        Ok(tests)
    }

    pub fn paths(&self, tests: &[String]) -> Vec<PathBuf> {
        tests.iter().map(|test| self.source.join(test)).collect()
    }
}

/// Runs `lit` or `repro lit`, and reads its JSON report.
pub fn report(command: &mut Command, scratch: &Path) -> Result<Vec<Reported>> {
    #[derive(Deserialize)]
    struct Report {
        tests: Vec<Reported>,
    }
    let file = scratch.join("report.json");
    let _ = std::fs::remove_file(&file);
    let started = command.arg("-o").arg(&file).stdout(Stdio::null()).status();
    started.with_context(|| format!("cannot start {:?}", command.get_program()))?;
    Ok(
        serde_json::from_slice::<Report>(&std::fs::read(file).context("no report was written")?)?
            .tests,
    )
}
