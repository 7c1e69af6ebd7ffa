//! Fetches a release's source with apt, through a private sources list that needs no root.

use std::path::{Path, PathBuf};
use std::process::Command;

use fs_err as fs;

use crate::progress::begin;
use crate::{Error, Home, Report, Result, files, host};

/// Suites that hold the releases which this machine's own suite lacks.
const OTHER_SUITES: [&str; 3] = ["bookworm", "trixie", "sid"];
pub const LIBRARIES: [&str; 2] = ["zlib", "libzstd"];
const STAGE: &str = "apt-partial";
const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";
const ADVICE: &str = "download the release's llvm-project tarball and pass it with --source";

/// The source archive of `release`, such as `22` or `22.1.8`.
pub fn fetch(home: &Home, release: &str, report: Report) -> Result<PathBuf> {
    let release = release.trim_start_matches("llvm-");
    if !release
        .split('.')
        .all(|number| number.parse::<u32>().is_ok())
    {
        return Err(Error::Request(format!(
            "{release:?} is not a release number such as 22; give a folder or a tarball with --source"
        )));
    }
    let major = release.split('.').next().unwrap_or(release);
    let (archive, version) = fetch_package(home, &format!("llvm-toolchain-{major}"), report)?;
    if !format!("{version}.").starts_with(&format!("{release}.")) {
        let message = format!("Debian has LLVM {version} but not {release}; {ADVICE}");
        return Err(Error::Request(message));
    }
    Ok(archive)
}

/// A source package's archive and version.
pub fn fetch_package(home: &Home, package: &str, report: Report) -> Result<(PathBuf, String)> {
    let folder = folder(home);
    let _lock = files::lock(&folder)?;
    if let Some(found) = find(&folder, package)? {
        return Ok(found);
    }
    begin(
        report,
        &format!("Fetching the source of {package} with apt"),
    );
    download(&folder, package)
}

/// Deletes the archives that were fetched.
pub fn clean(home: &Home) -> Result<()> {
    let _lock = files::lock(&folder(home))?;
    let is_ours = |name: &str| {
        let package = name.split('_').next().unwrap_or(name);
        ((name.starts_with("llvm-toolchain-") || LIBRARIES.contains(&package))
            && name.contains(".orig.tar."))
            || name.starts_with("tests-llvm-toolchain-")
            || matches!(name, "tests-partial" | STAGE)
    };
    files::remove_all(files::entries_named(&folder(home), is_ours))
}

fn folder(home: &Home) -> PathBuf {
    home.cache().join("sources")
}

fn find(folder: &Path, package: &str) -> Result<Option<(PathBuf, String)>> {
    let mut entries = fs::read_dir(folder)?.flatten();
    Ok(entries.find_map(|entry| {
        let name = entry.file_name();
        let version = name.to_str()?.strip_prefix(package)?.strip_prefix('_')?;
        let version = version
            .split_once(".orig.tar.")
            .filter(|(_, end)| !end.ends_with(".asc"))?
            .0;
        Some((entry.path(), version.to_owned()))
    }))
}

fn download(folder: &Path, package: &str) -> Result<(PathBuf, String)> {
    let sites = crate::apt::sites();
    let advice = match LIBRARIES.contains(&package) {
        true => "; name the tools, since only `all` needs it".to_owned(),
        false => format!("; {ADVICE}"),
    };
    let Some((main, _)) = sites
        .iter()
        .find(|(address, _)| address.ends_with("/debian/"))
    else {
        let message =
            format!("{package} comes from Debian's archive, which apt here does not use{advice}");
        return Err(Error::Request(message));
    };
    let stage = folder.join(STAGE);
    for part in ["lists/partial", "none"] {
        fs::create_dir_all(stage.join(part))?;
    }
    let others = OTHER_SUITES.map(|suite| (main.clone(), suite.to_owned()));
    let mut cause = String::new();
    for sites in [sites.clone(), sites.iter().cloned().chain(others).collect()] {
        let lines = sites.iter().map(|(address, suite)| {
            format!("deb-src [signed-by={KEYRING}] {address} {suite} main\n")
        });
        files::update(&stage.join("sources.list"), lines.collect::<String>())?;
        // One suite that is down must not hide a package that another has.
        let updated = host::output(apt(&stage).arg("update"));
        let fetched =
            host::output(apt(&stage).args(["source", "--download-only", "--tar-only", package]));
        match (fetched, find(&stage, package)?) {
            (Ok(_), Some((archive, version))) => {
                let kept = folder.join(archive.file_name().unwrap_or_default());
                fs::rename(&archive, &kept)?;
                files::remove_folder(&stage)?;
                return Ok((kept, version));
            }
            (fetched, _) => {
                cause = updated
                    .and(fetched)
                    .err()
                    .map(|error| error.to_string())
                    .unwrap_or_default()
            }
        }
    }
    Err(Error::Request(format!(
        "cannot get Debian's {package}{advice}\n{cause}"
    )))
}

fn apt(stage: &Path) -> Command {
    let mut command = Command::new("apt-get");
    command.current_dir(stage).args([
        "-qq",
        "-oDir::Cache::pkgcache=",
        "-oDir::Cache::srcpkgcache=",
    ]);
    let options = [
        ("Etc::SourceList", "sources.list"),
        ("Etc::SourceParts", "none"),
        ("State::Lists", "lists"),
    ];
    for (option, name) in options {
        command.arg(format!("-oDir::{option}={}", stage.join(name).display()));
    }
    command
}
