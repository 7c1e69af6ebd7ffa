//! The programs of this machine that building needs.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::error::IoContext;
use crate::{Error, Result};

/// The sysroot's libc++ is of this release, and needs a compiler as new.
const LLVM_MAJOR: u32 = 22;

/// Fails with one install command for all that is missing. Each pair is a program and its package.
fn refuse(missing: impl Iterator<Item = (String, String)>) -> Result<()> {
    let (programs, mut packages): (Vec<_>, Vec<_>) = missing.unzip();
    packages.dedup();
    if programs.is_empty() {
        return Ok(());
    }
    Err(Error::MissingPrograms { programs, packages })
}

/// Runs a short command and returns what it printed.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command
        .stdin(Stdio::null())
        .output()
        .doing("run", command.get_program())?;
    if !output.status.success() {
        return Err(failure(command, &output.stderr));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

pub fn failure(command: &Command, stderr: &[u8]) -> Error {
    Error::Program {
        program: command.get_program().to_string_lossy().into_owned(),
        excerpt: String::from_utf8_lossy(stderr).trim().to_owned(),
    }
}

/// The host's LLVM, which compiles the guest's.
pub struct Compilers {
    folder: PathBuf,
    pub version: String,
}

impl Compilers {
    /// Finds the compilers, and checks for the other programs that a build runs, and for `more`.
    pub fn find(more: &[(&str, &str)]) -> Result<Self> {
        let found = [format!("clang-{LLVM_MAJOR}"), "clang".to_owned()]
            .iter()
            .find_map(|name| Self::beside(name));
        let llvm = [
            ("clang", "clang"),
            ("clang++", "clang"),
            ("wasm-ld", "lld"),
            ("llc", "llvm"),
            ("llvm-ar", "llvm"),
            ("llvm-link", "llvm"),
            ("opt", "llvm"),
        ];
        let llvm = llvm
            .into_iter()
            .filter(|(name, _)| {
                !found
                    .as_ref()
                    .is_some_and(|found| found.folder.join(name).exists())
            })
            .map(|(name, package)| {
                (
                    format!("{name}-{LLVM_MAJOR}"),
                    format!("{package}-{LLVM_MAJOR}"),
                )
            });
        let others = [
            ("cmake", "cmake"),
            ("ninja", "ninja-build"),
            ("python3", "python3"),
        ];
        let others = (others.iter().chain(more))
            .filter(|(program, _)| which::which(program).is_err())
            .map(|&(program, package)| (program.to_owned(), package.to_owned()));
        refuse(llvm.chain(others))?;
        Ok(found.expect("a missing clang was refused above"))
    }

    fn beside(clang: &str) -> Option<Self> {
        // Asking clang sees through links, and through wrappers such as ccache.
        let description = output(Command::new(clang).arg("--version")).ok()?;
        let (_, version) = description.lines().next()?.split_once("version ")?;
        let folder = description
            .lines()
            .find_map(|line| line.strip_prefix("InstalledDir: "))?;
        let major: u32 = version.split('.').next()?.parse().ok()?;
        (major >= LLVM_MAJOR).then(|| Self {
            folder: folder.into(),
            version: version.to_owned(),
        })
    }

    /// The folder that holds their `bin` and `lib`.
    pub fn prefix(&self) -> PathBuf {
        self.folder.parent().unwrap_or(&self.folder).to_owned()
    }

    pub fn path(&self, program: &str) -> String {
        self.folder.join(program).to_string_lossy().into_owned()
    }
}
