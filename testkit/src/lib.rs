//! Real toolchains for the other crates' tests.
//!
//! They stay in one home, `REPRO_TEST_HOME` or else `target/test-home`, so that each is fetched and
//! compiled once for all test runs. The value `user` means the home that `repro` itself uses.
//!
//! Nothing here lets a test pass without its toolchain. One that needs a [`pack`] is marked
//! `#[ignore]`, and `scripts/test` runs those too when `REPRO_MIRROR` is set.

mod server;

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use repro_sandbox::{Exit, Part, Setup, Shell, Toolchain};
use repro_toolchain::{Home, Mirror, Store};
use tempfile::TempDir;

pub use server::{Fault, FileServer};

/// The release that `spec` means, such as `22`: the mirror's pack, or with no mirror a native one.
pub fn toolchain(spec: &str) -> Arc<Toolchain> {
    // Tests in one process share each toolchain, so that its code is loaded once.
    static OPEN: Mutex<BTreeMap<String, Arc<Toolchain>>> = Mutex::new(BTreeMap::new());
    let mut store = store();
    store.prefers_native = store.mirror().is_none();
    let description = or_panic(store.resolve(Some(spec)));
    let fresh = Arc::new(or_panic(store.open(&description)));
    let toolchain = OPEN
        .lock()
        .expect("nothing panics under this lock")
        .entry(description.name)
        .or_insert(fresh)
        .clone();
    // This compiles too, so that no `repro` under test leaves that to a background process.
    or_panic(toolchain.optimize(&|_| {}));
    or_panic(toolchain.fetch());
    toolchain
}

/// The name of [`toolchain`].
pub fn name(spec: &str) -> String {
    toolchain(spec).description().name.clone()
}

/// The mirror's pack of a release.
pub fn pack(spec: &str) -> Arc<Toolchain> {
    assert!(
        store().mirror().is_some(),
        "this test needs packs; set REPRO_MIRROR"
    );
    toolchain(spec)
}

/// A pack that has clang and may have nothing else.
pub fn wasm_clang() -> Arc<Toolchain> {
    toolchain(if store().mirror().is_some() {
        "22"
    } else {
        "yowasp-22"
    })
}

/// A folder with native tools that also run outside a jail, as a user's own install does.
pub fn native_folder() -> PathBuf {
    let toolchain = toolchain("native-22");
    let (name, parts) = (toolchain.description().name.clone(), [Part::Clang].into());
    let mut shell = Shell::new(Setup {
        toolchain: Some(toolchain),
        parts,
        ..Setup::default()
    });
    assert_eq!(shell.run("true", 0, Duration::MAX).exit, Ok(Exit::SUCCESS));
    let views = or_panic(store().home().native().join(name).read_dir()).flatten();
    let mut views = views.map(|view| view.path());
    views
        .find(|view| view.join("bin/clang").exists())
        .expect("the shell fetched it")
}

#[track_caller]
fn or_panic<T>(result: Result<T, impl std::fmt::Display>) -> T {
    result.unwrap_or_else(|error| panic!("{error}"))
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

/// A temporary home. Its toolchains and native code are the shared ones; all else is empty.
pub struct FreshHome(TempDir);

pub fn fresh_home() -> FreshHome {
    let fresh = FreshHome(TempDir::new().expect("a temporary folder"));
    let (shared, own) = (store().home().clone(), fresh.home());
    for (target, link) in [
        (shared.toolchains(), own.toolchains()),
        (shared.compiled(), own.compiled()),
        (shared.native(), own.native()),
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
