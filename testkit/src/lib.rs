//! Real toolchains for the other crates' tests.
//!
//! Packs come from `REPRO_MIRROR` and stay in one home, `REPRO_TEST_HOME` or else
//! `target/test-home`, so that each is compiled once for all test runs. The value `user` means the
//! home that `repro` itself uses, where `scripts/first-run` put the starter.

mod server;

use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};

use repro_sandbox::Toolchain;
use repro_sandbox::manifest::Manifest;
use repro_toolchain::{Error, Home, Mirror, Store};
use tempfile::TempDir;

pub use server::{Fault, FileServer};

/// The release that `spec` means, such as `22`. `None` means that the test was reported as skipped.
pub fn toolchain(spec: &str) -> Option<Arc<Toolchain>> {
    manifest(spec).map(open)
}

/// The newest toolchain with clang and FileCheck: a release, or else the starter.
pub fn driver_toolchain() -> Option<Arc<Toolchain>> {
    driver_manifest().map(open)
}

/// The starter, if the test home has it.
pub fn starter() -> Option<Arc<Toolchain>> {
    let mut installed = store()
        .installed()
        .unwrap_or_else(|error| panic!("{error}"))
        .into_iter();
    let starter = installed.find(Manifest::is_starter).map(open);
    starter.or_else(|| skip("the starter is not installed; run scripts/test without REPRO_MIRROR"))
}

/// The store that all tests share. Tests must not remove toolchains from it.
pub fn store() -> Store {
    let home = match std::env::var_os("REPRO_TEST_HOME") {
        Some(value) if value == "user" => Home::from_env().expect("a home folder"),
        Some(folder) => Home::at(folder),
        None => Home::at(Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("target/test-home")),
    };
    let mirror = Mirror::configured(&home).expect("the test home's config file is valid");
    Store::new(home, mirror)
}

/// Installs the release that `spec` means, such as `22`, or says that the test is skipped.
pub fn manifest(spec: &str) -> Option<Manifest> {
    match store().select(Some(spec)) {
        Ok(manifest) if manifest.is_release() => Some(installed(manifest)),
        Ok(_) | Err(Error::NoToolchains | Error::NoMatch { .. }) => skip(&format!(
            "no LLVM {spec} pack is on offer; set REPRO_MIRROR"
        )),
        Err(error) => panic!("{error}"),
    }
}

/// Installs the newest toolchain with clang and FileCheck: a release, or else the starter.
pub fn driver_manifest() -> Option<Manifest> {
    let available = store()
        .available()
        .unwrap_or_else(|error| panic!("{error}"));
    available
        .into_iter()
        .filter(|manifest| manifest.has_tool("clang") && manifest.has_tool("FileCheck"))
        .max_by_key(Manifest::is_release)
        .map(installed)
        .or_else(|| skip("no toolchain has clang; run scripts/test, or set REPRO_MIRROR"))
}

/// Says that the current test is skipped. This writes past the harness's capture, to be seen.
pub fn skip<T>(reason: &str) -> Option<T> {
    let thread = std::thread::current();
    let line = format!("skipped {}: {reason}\n", thread.name().unwrap_or("a test"));
    let _ = std::io::stderr().write_all(line.as_bytes());
    None
}

/// Tests in one process share each toolchain, so that its code is loaded once.
fn open(manifest: Manifest) -> Arc<Toolchain> {
    static OPEN: Mutex<BTreeMap<String, Arc<Toolchain>>> = Mutex::new(BTreeMap::new());
    let home = store().home().clone();
    let toolchain = Toolchain::open(&home.toolchains().join(&manifest.name), &home.compiled());
    let toolchain = Arc::new(toolchain.unwrap_or_else(|error| panic!("{error}")));
    let mut open = OPEN.lock().expect("nothing panics under this lock");
    open.entry(manifest.name).or_insert(toolchain).clone()
}

/// This compiles too, so that no `repro` under test leaves that to a background process.
fn installed(manifest: Manifest) -> Manifest {
    let installed = store().install(&manifest.name, &|_| {});
    installed.unwrap_or_else(|error| panic!("{error}"));
    let compiled = open(manifest.clone()).optimize(&|_| {});
    compiled.unwrap_or_else(|error| panic!("{error}"));
    manifest
}

/// A temporary home. Its toolchains and native code are the shared ones; all else is empty.
pub struct FreshHome(TempDir);

pub fn fresh_home() -> FreshHome {
    let fresh = FreshHome(TempDir::new().expect("a temporary folder"));
    let (shared, own) = (store().home().clone(), fresh.home());
    for (target, link) in [
        (shared.toolchains(), own.toolchains()),
        (shared.compiled(), own.compiled()),
    ] {
        std::fs::create_dir_all(&target).expect("the test home is writable");
        symlink(target, link).expect("a link in a new folder");
    }
    fresh
}

impl FreshHome {
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn home(&self) -> Home {
        Home::at(self.path())
    }

    pub fn store(&self) -> Store {
        Store::new(self.home(), store().mirror().cloned())
    }

    /// A command for `program` that uses this home.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env("REPRO_HOME", self.path());
        command
    }
}
