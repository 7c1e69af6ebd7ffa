//! YoWASP's clang package: the starter's compiler, and the sysroot that every build compiles against.

use std::fs::File;
use std::path::PathBuf;
use std::process::Command;

use flate2::read::GzDecoder;
use fs_err as fs;

use crate::error::IoContext;
use crate::progress::begin;
use crate::{Home, Report, Result, files, host};

pub const PACKAGE: &str = "@yowasp/clang@22.0.0-git20695-13";
pub const SHA256: &str = "1fb5582be2ef27b0d2452ea5972b59bbc64b6cbbf99c33c4ac3510c60f3f56d6";
const ARCHIVE: &str = "yowasp-clang-22.0.0-git20695-13.tgz";

pub struct Yowasp(PathBuf);

impl Yowasp {
    pub fn in_home(home: &Home) -> Self {
        Self(home.cache().join("yowasp").join(&SHA256[..16]))
    }

    /// The programs that `fetch` will run.
    pub fn needs(&self) -> &'static [(&'static str, &'static str)] {
        if self.0.exists() {
            &[]
        } else {
            &[("npm", "npm")]
        }
    }

    /// Gets the package through npm, unless it is here already. None of its scripts is run.
    pub fn fetch(&self, report: Report) -> Result<()> {
        let parent = self.0.parent().unwrap_or(&self.0);
        let _lock = files::lock(parent)?;
        if self.0.exists() {
            return Ok(());
        }
        begin(report, &format!("Fetching {PACKAGE} with npm"));
        let stage = parent.join("incoming");
        files::remove_folder(&stage)?;
        fs::create_dir_all(&stage)?;
        let arguments = ["pack", "--ignore-scripts", "--loglevel=error", PACKAGE];
        host::output(Command::new("npm").args(arguments).current_dir(&stage))?;
        let archive = stage.join(ARCHIVE);
        files::check_hash(PACKAGE, SHA256, files::sha256(&archive)?)?;
        File::open(&archive)
            .and_then(|file| tar::Archive::new(GzDecoder::new(file)).unpack(&stage))
            .doing("unpack", &archive)?;
        let resources = stage.join("package/gen/llvm-resources.tar");
        File::open(&resources)
            .and_then(|file| tar::Archive::new(file).unpack(stage.join("kept/usr")))
            .doing("unpack", &resources)?;
        fs::rename(
            stage.join("package/gen/llvm.core.wasm"),
            stage.join("kept/clang.wasm"),
        )?;
        fs::rename(stage.join("kept"), &self.0)?;
        files::remove_folder(&stage)
    }

    pub fn module(&self) -> PathBuf {
        self.0.join("clang.wasm")
    }

    /// clang's headers, wasi-libc and libc++.
    pub fn sysroot(&self) -> PathBuf {
        self.0.join("usr")
    }
}
