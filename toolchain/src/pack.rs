//! Reading and writing toolchain packs.

use std::io::{self, Read, Write};
use std::path::{Component, Path};

use fs_err as fs;
use repro_sandbox::manifest::Manifest;
use serde::de::DeserializeOwned;
use serde_json::Value;
use walkdir::WalkDir;

use crate::error::IoContext;
use crate::{Error, Result, files};

pub const LICENSE: &str = "LICENSE.TXT";
pub const ROOT: &str = "root";

/// A module holds at most 4 GiB of memory, and the largest real pack unpacks to 0.2 GiB.
const MAX_UNPACKED: u64 = 4 << 30;
pub const WINDOW_LOG: u32 = 27;

/// Parses JSON that carries a `format`, and says to upgrade if that is too new.
pub fn parse_versioned<T: DeserializeOwned>(bytes: &[u8], what: &str, newest: u32) -> Result<T> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let value: Value =
        serde_json::from_slice(bytes).map_err(|error| Error::invalid(what, error))?;
    check_format(value["format"].as_u64().unwrap_or(0), what, newest)?;
    serde_json::from_value(value).map_err(|error| Error::invalid(what, error))
}

pub fn check_format(format: u64, what: &str, newest: u32) -> Result<()> {
    if format > newest.into() {
        let what = what.to_owned();
        return Err(Error::NewerFormat { what, format });
    }
    Ok(())
}

/// Whether `name` is safe as one file name, in an address and on a terminal.
pub fn is_plain_name(name: &str) -> bool {
    name.len() <= 200
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "._+-".contains(character))
}

/// Refuses a manifest whose words could act as paths or terminal codes.
pub fn check_manifest(manifest: &Manifest, what: &str) -> Result<()> {
    let modules = manifest
        .modules()
        .flat_map(|module| [&module.path, &module.sha256]);
    [&manifest.name, &manifest.llvm_version]
        .into_iter()
        .chain(modules)
        .chain(&manifest.tools)
        .chain(&manifest.targets)
        .find(|name| !is_plain_name(name))
        .map_or(Ok(()), |name| {
            Err(Error::invalid(
                what,
                format!("{name:?} is not a plain name"),
            ))
        })
}

/// The manifest of an unpacked pack.
pub fn read_manifest(folder: &Path) -> Result<Manifest> {
    let path = folder.join(Manifest::FILE_NAME);
    let bytes = fs::read(&path)?;
    let what = path.display().to_string();
    let manifest = parse_versioned(&bytes, &what, Manifest::FORMAT)?;
    check_manifest(&manifest, &what)?;
    Ok(manifest)
}

pub fn write_manifest(folder: &Path, manifest: &Manifest) -> Result<()> {
    let json = serde_json::to_string_pretty(manifest).expect("a manifest is plain data");
    files::update(&folder.join(Manifest::FILE_NAME), json + "\n")
}

/// Unpacks the pack that `expected` describes.
///
/// Only the manifest, the licence, the wasm modules and `root/` are taken. Native code is cached by
/// module hash, so a module that does not have its stated hash is refused.
pub fn unpack(pack: impl Read, expected: &Manifest, folder: &Path) -> Result<()> {
    let what = format!("the pack of {}", expected.name);
    let damaged = |error: io::Error| Error::invalid(&what, error);
    let mut decoder = zstd::Decoder::new(pack).map_err(damaged)?;
    decoder.window_log_max(WINDOW_LOG).map_err(damaged)?;
    fs::create_dir_all(folder.join(ROOT))?;
    let mut archive = tar::Archive::new(decoder.take(MAX_UNPACKED));
    for entry in archive.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        let path = entry.path().map_err(damaged)?.into_owned();
        let kind = entry.header().entry_type();
        if !is_inside(&path) || !(kind.is_file() || kind.is_dir()) {
            let reason = format!("{path:?} is not a plain file inside the pack");
            return Err(Error::invalid(&what, reason));
        }
        let target = folder.join(&path);
        if kind.is_file() && belongs(expected, &path) {
            fs::create_dir_all(target.parent().unwrap_or(folder))?;
            fs::File::create(&target)
                .and_then(|mut file| io::copy(&mut entry, &mut file))
                .doing("unpack", &target)?;
        }
    }
    if read_manifest(folder)? != *expected {
        return Err(Error::invalid(
            what,
            "its manifest differs from the index's",
        ));
    }
    expected.modules().try_for_each(|module| {
        let found = files::sha256(&folder.join(&module.path))?;
        files::check_hash(&format!("{} in {what}", module.path), &module.sha256, found)
    })
}

/// Packs a toolchain's folder. The same content gives the same bytes.
pub fn write(folder: &Path, manifest: &Manifest, output: impl Write) -> io::Result<()> {
    let mut encoder = zstd::Encoder::new(output, 17)?;
    encoder.long_distance_matching(true)?;
    encoder.window_log(WINDOW_LOG)?;
    let mut archive = tar::Builder::new(encoder);
    let mut append = |path: &Path, content: &[u8]| {
        let mut header = tar::Header::new_gnu();
        header.set_mode(0o644);
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, path, content)
    };
    let manifest_path = Path::new(Manifest::FILE_NAME);
    append(manifest_path, &serde_json::to_vec_pretty(manifest)?)?;
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let entry = entry?;
        let path = entry
            .path()
            .strip_prefix(folder)
            .map_err(io::Error::other)?;
        if entry.file_type().is_file() && belongs(manifest, path) && path != manifest_path {
            append(path, &fs::read(entry.path())?)?;
        }
    }
    archive.into_inner()?.finish()?.flush()
}

fn belongs(manifest: &Manifest, path: &Path) -> bool {
    let modules = manifest.modules().map(|module| module.path.as_str());
    is_data(path) || (modules.chain([Manifest::FILE_NAME])).any(|name| path == Path::new(name))
}

/// Whether a pack may have this file beside its manifest and its modules.
pub fn is_data(path: &Path) -> bool {
    is_inside(path) && (path.starts_with(ROOT) || path == Path::new(LICENSE))
}

fn is_inside(path: &Path) -> bool {
    path.components()
        .all(|part| matches!(part, Component::Normal(_)))
}
