//! What every native toolchain may need beside LLVM: a C library, headers, Python and the jail.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use fs_err as fs;
use repro_sandbox::{Mount, NativeFiles, Part};

use super::fetcher::{Fetcher, Recipe};
use super::lock::{LOCK, Packages};
use super::placement::{self, Placement};
use crate::Result;

pub const OWNERS: [&str; 4] = [SYSTEM, super::hip::OWNER, PYTHON, BUBBLEWRAP];
const SYSTEM: &str = "system";
const PYTHON: &str = "python";
const BUBBLEWRAP: &str = "bubblewrap";

/// `has_c_library` says that the toolchain brings one to run on.
pub fn files(
    fetcher: &Fetcher,
    parts: &BTreeSet<Part>,
    has_c_library: bool,
) -> Result<NativeFiles> {
    let view = |owner, packages: &[_], placement| view(fetcher, owner, packages, placement);
    let (shared, mut files) = (&LOCK.shared, NativeFiles::default());
    if parts.contains(&Part::Headers) {
        let root = system_headers(fetcher)?;
        let places = ["lib64", "usr/lib64", "usr/lib", "usr/include", "usr/bin/ld"];
        files
            .mounts
            .extend(places.map(|at| mount(root.join(at), &format!("/{at}"))));
    } else if !has_c_library {
        let root = view(SYSTEM, &[&shared.system], placement::system)?;
        files.mounts.push(mount(root.join("lib64"), "/lib64"));
    }
    if parts.contains(&Part::Python) {
        files.mounts.push(mount(
            view(PYTHON, &[&shared.python], placement::program)?,
            "/opt/python",
        ));
        files
            .mounts
            .extend(["python", "python3"].map(|name| Mount::Link {
                at: format!("/usr/bin/{name}"),
                target: "/opt/python/bin/python3".to_owned(),
            }));
    }
    // The host's own comes first, since a security module may allow namespaces only to that one.
    files.bubblewrap = Some(match which::which("bwrap") {
        Ok(own) => own,
        Err(_) => view(BUBBLEWRAP, &[&shared.bubblewrap], placement::program)?.join("bin/bwrap"),
    });
    Ok(files)
}

pub fn system_headers(fetcher: &Fetcher) -> Result<PathBuf> {
    view(
        fetcher,
        SYSTEM,
        &[&LOCK.shared.system, &LOCK.shared.headers],
        placement::system,
    )
}

fn view(
    fetcher: &Fetcher,
    owner: &str,
    packages: &[&'static Packages],
    placement: Placement,
) -> Result<PathBuf> {
    let packages = packages.iter().copied().flatten().collect();
    fetcher.view(
        &Recipe {
            owner,
            packages,
            placement,
        },
        separate_c_library,
    )
}

/// A folder's tools bring their own C library, which takes the usual names. So the linker is told
/// the versioned names of the one that goes with the headers.
fn separate_c_library(root: &Path) -> io::Result<()> {
    let script = root.join("usr/lib64/libc.so");
    let Ok(mut text) = fs::read_to_string(&script) else {
        return Ok(());
    };
    for name in ["libc.so.6", "ld-linux-x86-64.so.2"] {
        let real = fs::read_link(root.join("lib64").join(name))?;
        text = text.replace(name, &real.to_string_lossy());
    }
    // The file is a hard link into its package.
    fs::remove_file(&script)?;
    fs::write(script, text)
}

pub fn mount(host: PathBuf, at: &str) -> Mount {
    let at = at.to_owned();
    Mount::Host { host, at }
}
