//! A release's tests, for importing a failure without a checkout.

use std::path::PathBuf;
use std::process::Command;

use super::debian;
use crate::progress::begin;
use crate::{Home, Report, Result, files, host};

/// The tests, and the files that make the folder a checkout with a version.
const MEMBERS: [&str; 3] = ["*/test/*", "*/cmake/Modules/*", "*/llvm/CMakeLists.txt"];

/// A folder with the tests of `release`, such as `22`, laid out as in llvm-project. They are
/// fetched and unpacked the first time.
pub fn release_tests(home: &Home, release: &str, report: Report) -> Result<PathBuf> {
    let archive = debian::fetch(home, release, report)?;
    let mut name = std::ffi::OsString::from("tests-");
    name.push(archive.file_stem().unwrap_or_default());
    let folder = archive.with_file_name(name).with_extension("");
    let _lock = files::lock(archive.parent().unwrap_or(&archive))?;
    if !folder.exists() {
        host::require(&[("tar", "tar"), ("xz", "xz-utils")])?;
        begin(report, &format!("Unpacking the tests of LLVM {release}"));
        let partial = archive.with_file_name("tests-partial");
        files::remove_folder(&partial)?;
        files::create_folder(&partial)?;
        let mut tar = Command::new("tar");
        tar.arg("-xf").arg(&archive).arg("-C").arg(&partial);
        host::output(
            tar.args(["--strip-components=1", "--wildcards"])
                .args(MEMBERS),
        )?;
        files::rename(&partial, &folder)?;
    }
    Ok(folder)
}
