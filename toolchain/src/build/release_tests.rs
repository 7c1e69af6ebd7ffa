//! A release's tests, for importing a failure without a checkout.

use std::path::{Component, Path, PathBuf};

use fs_err::{self as fs, File};
use liblzma::read::XzDecoder;

use super::debian;
use crate::error::IoContext;
use crate::progress::begin;
use crate::{Home, Report, Result, files};

/// A folder with the tests of `release`, such as `22`, laid out as in llvm-project. They are
/// fetched and unpacked the first time.
pub fn release_tests(home: &Home, release: &str, report: Report) -> Result<PathBuf> {
    let archive = debian::fetch(home, release, report)?;
    let mut name = std::ffi::OsString::from("tests-");
    name.push(archive.file_stem().unwrap_or_default());
    let folder = archive.with_file_name(name).with_extension("");
    let _lock = files::lock(archive.parent().unwrap_or(&archive))?;
    if !folder.join("llvm/utils").exists() {
        files::remove_folder(&folder)?;
        begin(report, &format!("Unpacking the tests of LLVM {release}"));
        let partial = archive.with_file_name("tests-partial");
        files::renew_folder(&partial)?;
        let top = unpack_tests(File::open(&archive)?, &partial).doing("unpack", &archive)?;
        fs::rename(partial.join(top), &folder)?;
        files::remove_folder(&partial)?;
    }
    Ok(folder)
}

/// Unpacks the tests, the scripts that write their checks, and the files that make a checkout with
/// a version. Gives the top folder's name.
fn unpack_tests(archive: File, folder: &Path) -> std::io::Result<PathBuf> {
    let mut top = PathBuf::new();
    for entry in tar::Archive::new(XzDecoder::new_multi_decoder(archive)).entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        let text = path.to_string_lossy();
        let is_wanted = text.contains("/test/")
            || text.contains("/cmake/Modules/")
            || text.contains("/llvm/utils/update_")
            || text.contains("/llvm/utils/UpdateTestChecks/")
            || text.ends_with("/llvm/CMakeLists.txt");
        if is_wanted && entry.unpack_in(folder)? {
            let names = path.components().filter(|part| *part != Component::CurDir);
            top = names.take(1).collect();
        }
    }
    Ok(top)
}
