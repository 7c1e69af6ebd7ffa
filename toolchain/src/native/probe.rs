//! Asks the tools in a folder what they are, and what they need in order to start.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use repro_sandbox::llvm;
use serde::{Deserialize, Serialize};

use crate::error::IoContext;
use crate::{Error, Result, files, host};

#[derive(Serialize, Deserialize)]
pub struct Probe {
    pub version: String,
    pub triple: String,
    pub assertions: bool,
    pub expensive_checks: bool,
    pub reverse_iteration: bool,
    pub targets: Vec<String>,
    /// The dynamic loader, by the path that the tools name.
    pub loader: Option<PathBuf>,
    /// Where this machine finds each shared library.
    pub libraries: BTreeMap<String, PathBuf>,
}

impl Probe {
    /// This runs the user's own tools on the host, with no input.
    pub fn of(bin: &Path, tools: &[String]) -> Result<Self> {
        let ask = |tool: &str, flag| host::output(Command::new(bin.join(tool)).arg(flag));
        let speakers = ["llc", "opt", "llvm-mc", "clang", "flang"].into_iter();
        let speaker = speakers
            .chain(tools.iter().map(String::as_str))
            .find(|it| tools.iter().any(|tool| tool == it));
        let speaker = speaker.ok_or_else(|| {
            Error::Request(format!("{} holds none of LLVM's tools", bin.display()))
        })?;
        let mut about = ask(speaker, "--version")?;
        if speaker == "clang" {
            about += &format!("\n{}", ask(speaker, "-print-targets")?);
        } else if speaker == "opt" {
            about += &ask("llvm-objdump", "--version").unwrap_or_default();
        }
        let after = |marks: &[&str]| {
            let rest = marks
                .iter()
                .find_map(|mark| Some(about.split_once(mark)?.1));
            rest.and_then(|rest| rest.split_whitespace().next())
                .map(String::from)
        };
        let architectures = about
            .lines()
            .filter_map(|line| Some(line.split_once(" - ")?.0.trim()));
        let mut targets =
            Vec::from_iter(architectures.filter_map(llvm::target_of).map(String::from));
        targets.sort();
        targets.dedup();
        // Only a build folder says how it was configured.
        let options = files::read_text(&bin.with_file_name("CMakeCache.txt")).unwrap_or_default();
        let is_on = |option| {
            ["ON", "On", "TRUE", "1"]
                .iter()
                .any(|it| options.contains(&format!("\n{option}:BOOL={it}")))
        };
        let mut probe = Self {
            version: after(&[" version "]).ok_or_else(|| {
                Error::invalid(bin.join(speaker).display(), "it prints no version of LLVM")
            })?,
            triple: after(&["Default target:", "\nTarget:"])
                .unwrap_or("x86_64-unknown-linux-gnu".to_owned()),
            assertions: about.contains("with assertions") || about.contains("+assertions"),
            expensive_checks: is_on("LLVM_ENABLE_EXPENSIVE_CHECKS"),
            reverse_iteration: is_on("LLVM_REVERSE_ITERATION"),
            targets,
            loader: None,
            libraries: BTreeMap::new(),
        };
        probe.find_libraries(bin, tools)?;
        Ok(probe)
    }

    /// Lines of `ldd` are `NAME => PATH (ADDRESS)`, or `PATH (ADDRESS)` for the loader.
    fn find_libraries(&mut self, bin: &Path, tools: &[String]) -> Result<()> {
        let mut programs = Vec::from_iter(
            tools
                .iter()
                .filter_map(|tool| bin.join(tool).canonicalize().ok()),
        );
        programs.sort();
        programs.dedup();
        // It fails if one of them is a script or needs no library, and still lists the others.
        let listing = Command::new("ldd").args(programs).output();
        let listing = listing.doing("run", "ldd")?.stdout;
        for (entry, _) in String::from_utf8_lossy(&listing)
            .lines()
            .filter_map(|it| it.trim().rsplit_once(" (0x"))
        {
            match entry.split_once(" => ") {
                Some((name, path)) if !name.starts_with('/') => {
                    drop(self.libraries.insert(name.to_owned(), path.into()))
                }
                Some((loader, _)) => self.loader = Some(loader.into()),
                None if entry.starts_with('/') => self.loader = Some(entry.into()),
                None => {}
            }
        }
        Ok(())
    }
}
