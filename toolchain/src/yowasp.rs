//! YoWASP's clang package: the starter's compiler, and the sysroot that every build compiles against.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use flate2::read::GzDecoder;
use fs_err as fs;
use repro_sandbox::manifest::{Abi, Manifest, Module, Provenance};

use crate::error::IoContext;
use crate::progress::begin;
use crate::{Home, Report, Result, files, host, pack};

/// One release of the npm package.
#[derive(Clone, Copy)]
pub struct Package {
    pub llvm_version: &'static str,
    npm_version: &'static str,
    sha256: &'static str,
    module_sha256: &'static str,
}

/// A package's folder in a home.
pub struct Yowasp(PathBuf, Package);

const PREFIX: &str = "yowasp-";
const MODULE: &str = "clang.wasm";

impl Package {
    pub const NEWEST: Self = Self {
        llvm_version: "22.1.6",
        npm_version: "22.0.0-git20695-13",
        sha256: "1fb5582be2ef27b0d2452ea5972b59bbc64b6cbbf99c33c4ac3510c60f3f56d6",
        module_sha256: "543493113384141ee3a5a0007ed1064b9bce7e2db9636d0286c601d7d2c6af60",
    };
    const OLDER: Self = Self {
        llvm_version: "21.1.4",
        npm_version: "21.1.4-3",
        sha256: "9c082ea5cac9489966adbe381529bf13bde18646126e98b8b089d83f57fe5e27",
        module_sha256: "4677de03b671ffc7a7c9fb9eae1b9318ed94fb98e47c4f28935ea41cd9410f5d",
    };

    /// The package that a name such as `yowasp-21` means.
    pub fn find(spec: &str) -> Option<Self> {
        let wanted = format!("{}.", spec.strip_prefix(PREFIX)?);
        [Self::NEWEST, Self::OLDER]
            .into_iter()
            .find(|it| format!("{}.", it.llvm_version).starts_with(&wanted))
    }

    /// A pack of its clang alone.
    pub fn manifest(self) -> Manifest {
        Manifest {
            format: Manifest::FORMAT,
            name: format!("{PREFIX}{}", self.llvm_version),
            llvm_version: self.llvm_version.to_owned(),
            source: Provenance {
                archive: Some(self.name()),
                sha256: Some(self.sha256.to_owned()),
                ..Provenance::default()
            },
            module: Module {
                path: MODULE.to_owned(),
                sha256: self.module_sha256.to_owned(),
                abi: Abi::WasiP1,
            },
            companions: Vec::new(),
            tools: ["clang", "clang++", "clang-cl", "clang-cpp"]
                .map(String::from)
                .into(),
            targets: vec!["WebAssembly".to_owned()],
            default_triple: "wasm32-unknown-wasip1".to_owned(),
            host: repro_sandbox::Host::Linux,
            assertions: true,
            expensive_checks: false,
            features: Vec::new(),
            reverse_iteration: false,
            prefix: Some("/usr".to_owned()),
        }
    }

    fn name(self) -> String {
        format!("@yowasp/clang@{}", self.npm_version)
    }
}

impl Yowasp {
    pub fn in_home(home: &Home, package: Package) -> Self {
        Self(
            home.cache().join("yowasp").join(&package.sha256[..16]),
            package,
        )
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
        let name = &self.1.name();
        begin(report, &format!("Fetching {name} with npm"));
        let stage = parent.join("incoming");
        files::remove_folder(&stage)?;
        fs::create_dir_all(&stage)?;
        let arguments = ["pack", "--ignore-scripts", "--loglevel=error", name];
        host::output(Command::new("npm").args(arguments).current_dir(&stage))?;
        let archive = stage.join(format!("yowasp-clang-{}.tgz", self.1.npm_version));
        files::check_hash(name, self.1.sha256, files::sha256(&archive)?)?;
        File::open(&archive)
            .and_then(|file| tar::Archive::new(GzDecoder::new(file)).unpack(&stage))
            .doing("unpack", &archive)?;
        let resources = stage.join("package/gen/llvm-resources.tar");
        File::open(&resources)
            .and_then(|file| tar::Archive::new(file).unpack(stage.join("kept/usr")))
            .doing("unpack", &resources)?;
        fs::rename(
            stage.join("package/gen/llvm.core.wasm"),
            stage.join("kept").join(MODULE),
        )?;
        fs::rename(stage.join("kept"), &self.0)?;
        files::remove_folder(&stage)
    }

    /// Copies its clang and headers into the folder of a pack.
    pub fn copy_to(&self, pack: &Path) -> Result<()> {
        files::copy(&self.0.join(MODULE), &pack.join(MODULE))?;
        files::copy_folder(
            &self.sysroot().join("include"),
            &pack.join(pack::ROOT).join("include"),
        )
    }

    /// clang's headers, wasi-libc and libc++.
    pub fn sysroot(&self) -> PathBuf {
        self.0.join("usr")
    }
}
