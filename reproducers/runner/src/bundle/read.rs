//! Reads a bundle from a stranger. Nothing in it reaches the disk.

use std::io::{self, BufRead, Cursor, Read, Seek};
use std::path::Path;

use repro_sandbox::fs::{Node, Tree, path};
use tar::{Archive, EntryType};

use super::{
    Bundle, BundleError, FILES, FORMAT, MANIFEST, MAX_ENTRIES, MAX_SIZE, Manifest, io_error,
};

const MAX_MANIFEST: u64 = 16 << 20;
/// For a long name or other extension header, which the `tar` crate reads into memory.
const MAX_HEADER: u64 = 64 << 10;
const MAX_PATH: usize = 2048;
const MAX_DEPTH: usize = 128;

impl Bundle {
    pub fn open(file: &Path) -> Result<Self, BundleError> {
        let file = std::fs::File::open(file).map_err(io_error(file))?;
        Self::read(io::BufReader::new(file), MAX_SIZE)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, BundleError> {
        Self::read(Cursor::new(bytes), MAX_SIZE)
    }

    /// Reads a bundle whose files come to at most `max_size` bytes.
    pub fn read(mut input: impl BufRead + Seek, max_size: u64) -> Result<Self, BundleError> {
        match input.fill_buf().map_err(BundleError::Damaged)? {
            [] => return Err(BundleError::Empty),
            start if !start.starts_with(&Self::MAGIC) => return Err(BundleError::NotZstd),
            _ => {}
        }
        measure(&mut input, max_size)?;
        input.rewind().map_err(BundleError::Damaged)?;

        let (mut manifest, mut files, mut stray) = (None, Tree::new(), None);
        let mut archive = unpack(input, max_size)?;
        for entry in archive.entries().map_err(BundleError::Damaged)? {
            let mut entry = entry.map_err(BundleError::Damaged)?;
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let name = &check_path(&name)?;
            let kind = entry.header().entry_type();
            let executable = entry.header().mode().is_ok_and(|mode| mode & 0o100 != 0);
            let target = entry
                .link_name_bytes()
                .map(|target| String::from_utf8_lossy(&target).into_owned());
            if entry.size()
                > if name == MANIFEST {
                    MAX_MANIFEST
                } else {
                    max_size
                }
            {
                return Err(bad_entry(name, "is too large"));
            }
            let mut content = Vec::new();
            entry
                .read_to_end(&mut content)
                .map_err(BundleError::Damaged)?;
            let node = match (kind, target) {
                (EntryType::Regular, _) if name == MANIFEST => {
                    manifest = Some(read_manifest(&content)?);
                    continue;
                }
                (EntryType::Regular, _) if executable => Node::executable(content),
                (EntryType::Regular, _) => Node::file(content),
                (EntryType::Directory, _) => Node::Folder(Tree::new()),
                (EntryType::Symlink, Some(target)) => Node::Link(target),
                _ => {
                    return Err(bad_entry(
                        name,
                        "is not a file, a folder or a symbolic link",
                    ));
                }
            };
            check_place(&files, name, &node)?;
            if !name.is_empty() && path::strip_folder(name, FILES).is_none() {
                stray.get_or_insert_with(|| bad_entry(name, "is outside files/"));
            }
            files.insert(name, node);
        }
        let manifest = manifest
            .ok_or_else(|| BundleError::Manifest("is missing, so it is no bundle".to_owned()))?;
        match (stray, files.get(FILES)) {
            (Some(error), _) => Err(error),
            (None, Some(Node::Folder(files))) => Self::new(manifest, files),
            (None, _) => Self::new(manifest, Tree::new()),
        }
    }

    /// Checks that `manifest` and `files` make a bundle that any repro can read back.
    pub fn new(manifest: Manifest, files: Tree) -> Result<Self, BundleError> {
        let entries = files.walk();
        let mut size = 0;
        for (name, node) in &entries {
            check_path(&path::join(FILES, name))?;
            if let Node::File { content, .. } = node {
                size += content.size();
            }
        }
        if size > MAX_SIZE {
            return Err(BundleError::TooLarge(MAX_SIZE));
        } else if entries.len() > MAX_ENTRIES {
            return Err(BundleError::TooMany);
        }
        for name in [&manifest.test, &manifest.suite.folder]
            .into_iter()
            .chain(manifest.aliases.values())
        {
            check_path(name)?;
        }
        for name in manifest.missing.iter().chain(manifest.aliases.keys()) {
            check_length(name)?;
        }
        for mounts in manifest.bot.iter().flat_map(|bot| &bot.mounts) {
            for folder in [&mounts.source, &mounts.build]
                .into_iter()
                .chain(&mounts.tools)
            {
                check_length(folder)?;
            }
        }
        let bundle = Self { manifest, files };
        let test = &bundle.manifest.test;
        match bundle.test().read(test) {
            Some(_) => Ok(bundle),
            None => Err(BundleError::Manifest(format!(
                "names the test {test:?}, which is not among the files"
            ))),
        }
    }
}

/// The tar stream ends where no bundle of `max_size` bytes could still go on.
fn unpack(input: impl BufRead, max_size: u64) -> Result<Archive<impl Read>, BundleError> {
    let decoder = zstd::Decoder::with_buffer(input).map_err(BundleError::Damaged)?;
    Ok(Archive::new(decoder.take(stream_limit(max_size))))
}

fn stream_limit(max_size: u64) -> u64 {
    max_size + MAX_MANIFEST + MAX_ENTRIES as u64 * 4096
}

/// Goes through the archive without keeping anything, so that a bomb costs no memory.
fn measure(input: impl BufRead, max_size: u64) -> Result<(), BundleError> {
    let mut archive = unpack(input, max_size)?;
    let (mut size, mut count) = (0u64, 0);
    for entry in archive.entries().map_err(BundleError::Damaged)?.raw(true) {
        let entry = entry.map_err(BundleError::Damaged)?;
        let kind = entry.header().entry_type();
        let is_extension =
            kind.is_gnu_longname() || kind.is_gnu_longlink() || kind.is_pax_local_extensions();
        if is_extension && entry.size() > MAX_HEADER {
            return Err(bad_entry(
                &String::from_utf8_lossy(&entry.path_bytes()),
                "is an oversized header",
            ));
        }
        size = size.saturating_add(entry.size());
        count += usize::from(!is_extension);
        if size > max_size + MAX_MANIFEST {
            return Err(BundleError::TooLarge(max_size));
        } else if count > MAX_ENTRIES + 2 {
            return Err(BundleError::TooMany);
        }
    }
    // The checksum comes after the archive's end, and so may any amount of padding.
    let mut rest = archive.into_inner().take(MAX_MANIFEST);
    match io::copy(&mut rest, &mut io::sink()).map_err(BundleError::Damaged)? {
        MAX_MANIFEST => Err(BundleError::Damaged(io::Error::other(
            "data goes on after the archive's end",
        ))),
        _ => Ok(()),
    }
}

fn read_manifest(content: &[u8]) -> Result<Manifest, BundleError> {
    let invalid = |error| BundleError::Manifest(format!("is not valid: {error}"));
    let value: serde_json::Value = serde_json::from_slice(content).map_err(invalid)?;
    match value["format"].as_u64() {
        Some(format) if format > FORMAT.into() => Err(BundleError::NewerFormat(format)),
        _ => serde_json::from_value(value).map_err(invalid),
    }
}

/// The path without `.`, if it stays inside the bundle.
fn check_path(name: &str) -> Result<String, BundleError> {
    check_length(name)?;
    if name.starts_with('/') {
        Err(bad_entry(name, "has an absolute path"))
    } else if path::names(name).any(|part| part == "..") {
        Err(bad_entry(name, "has '..' in its path"))
    } else {
        Ok(path::normalize(name))
    }
}

fn check_length(name: &str) -> Result<(), BundleError> {
    if name.len() > MAX_PATH || path::names(name).count() > MAX_DEPTH {
        return Err(bad_entry(
            &name[..name.floor_char_boundary(100)],
            "has too long a path",
        ));
    } else if name.contains('\0') {
        return Err(bad_entry(name, "has a NUL in its path"));
    }
    Ok(())
}

fn check_place(files: &Tree, name: &str, node: &Node) -> Result<(), BundleError> {
    let mut existing = Node::Folder(files.clone());
    for part in path::names(name) {
        existing = match existing {
            Node::Link(_) => return Err(bad_entry(name, "would be written through a link")),
            Node::File { .. } => return Err(bad_entry(name, "lies below a file")),
            folder => match folder.child(part) {
                Some(child) => child,
                None => return Ok(()),
            },
        };
    }
    match existing {
        Node::Link(_) => Err(bad_entry(name, "would be written through a link")),
        _ if existing.is_folder() && node.is_folder() => Ok(()),
        _ => Err(bad_entry(name, "appears twice")),
    }
}

fn bad_entry(name: &str, problem: &'static str) -> BundleError {
    BundleError::Entry {
        path: name.to_owned(),
        problem,
    }
}
