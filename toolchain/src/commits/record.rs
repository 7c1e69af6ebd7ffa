//! The files of one stored build, each as a chain of zstd frames.
//!
//! The first frame is a whole version of the file. Each later one is compressed against the version
//! before it. The frames that a build adds are kept together in one blob.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use fs_err as fs;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::error::IoContext;
use crate::link::Inputs;
use crate::{Error, Result, files, pack};

const FORMAT: u32 = 1;
const LEVEL: i32 = 9;
/// Reading a file takes a step for each frame.
const MAX_FRAMES: usize = 16;
/// The most that a record, a frame or a file may come to. LLVM's largest object has 30 MB.
const MAX_SIZE: u64 = 256 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    format: u32,
    pub blobs: Vec<Blob>,
    wraps: BTreeSet<String>,
    files: Vec<Entry>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Blob {
    pub sha256: String,
    pub size: u64,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    role: Role,
    /// A path in the pack. For the linker's inputs, only a way to find their older versions.
    name: String,
    sha256: String,
    frames: Vec<Frame>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    Object,
    Member,
    File,
}

/// The number of a blob, an offset and a size.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Frame(usize, u64, u64);

impl Record {
    pub fn read(store: &Path, name: &str) -> Result<Self> {
        let path = store.join(name);
        let json = expand(&fs::read(&path)?, &[]).doing("read", &path)?;
        let what = path.display().to_string();
        let record: Self = pack::parse_versioned(&json, &what, FORMAT)?;
        let frames = record.files.iter().flat_map(|entry| &entry.frames);
        let is_sound = (record.blobs.iter()).all(|blob| files::is_hex(&blob.sha256, 64))
            && frames
                .into_iter()
                .all(|&Frame(blob, _, size)| blob < record.blobs.len() && size <= MAX_SIZE);
        match is_sound {
            true => Ok(record),
            false => Err(Error::invalid(what, "it names data that it cannot have")),
        }
    }

    /// Gives its name in `store`.
    pub fn write(&self, store: &Path) -> Result<String> {
        let json = serde_json::to_vec(self).expect("a record is plain data");
        put(store, &shrink(&json, &[])?)
    }

    /// Describes the pack in `folder` and its `inputs`, and adds to `store` what `last` lacks.
    pub fn make(store: &Path, folder: &Path, inputs: &Inputs, last: &Self) -> Result<Self> {
        let older = HashMap::<_, _>::from_iter(last.files.iter().map(|it| (&it.name, it)));
        let (mut fresh, mut entries) = (Vec::new(), Vec::new());
        for (role, name, path) in contents(folder, inputs)? {
            let content = fs::read(path)?;
            let sha256 = files::sha256_of_bytes(&content);
            let frames = match older.get(&name) {
                Some(old) if old.sha256 == sha256 => old.frames.clone(),
                old => {
                    let mut frames = old.map(|old| old.frames.clone()).unwrap_or_default();
                    if frames.len() >= MAX_FRAMES {
                        frames.truncate(1);
                    }
                    let frame = shrink(&content, &last.content(store, &frames)?)?;
                    let (offset, size) = (fresh.len() as u64, frame.len() as u64);
                    frames.push(Frame(last.blobs.len(), offset, size));
                    fresh.extend(frame);
                    frames
                }
            };
            entries.push(Entry {
                role,
                name,
                sha256,
                frames,
            });
        }
        let mut blobs = last.blobs.clone();
        blobs.push(Blob {
            sha256: put(store, &fresh)?,
            size: fresh.len() as u64,
        });
        // Only the blobs that are still used are listed, so that the others can go.
        let frames = entries.iter().flat_map(|entry| &entry.frames);
        let used = Vec::from_iter(BTreeSet::from_iter(frames.map(|frame| frame.0)));
        for frame in entries.iter_mut().flat_map(|entry| &mut entry.frames) {
            frame.0 = used.partition_point(|blob| *blob < frame.0);
        }
        Ok(Self {
            format: FORMAT,
            blobs: used.iter().map(|&blob| blobs[blob].clone()).collect(),
            wraps: inputs.wraps.clone(),
            files: entries,
        })
    }

    /// Writes the pack's files into `folder`, and the linker's inputs into `objects`.
    pub fn extract(&self, store: &Path, folder: &Path, objects: &Path) -> Result<Inputs> {
        let mut inputs = Inputs {
            objects: Vec::new(),
            members: Vec::new(),
            wraps: self.wraps.clone(),
        };
        for (number, entry) in self.files.iter().enumerate() {
            let extension = if entry.name.ends_with(".a") { "a" } else { "o" };
            let mut path = objects.join(format!("{number}.{extension}"));
            match entry.role {
                Role::Object => inputs.objects.push(path.clone()),
                Role::Member => inputs.members.push(path.clone()),
                Role::File if pack::is_data(Path::new(&entry.name)) => {
                    path = folder.join(&entry.name);
                }
                Role::File => {
                    let reason = format!("{:?} is not a file of a pack", entry.name);
                    return Err(Error::invalid("a stored commit", reason));
                }
            }
            let content = self.content(store, &entry.frames)?;
            let what = format!("{:?} in {}", entry.name, store.display());
            files::check_hash(&what, &entry.sha256, files::sha256_of_bytes(&content))?;
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(path, content)?;
        }
        Ok(inputs)
    }

    fn content(&self, store: &Path, frames: &[Frame]) -> Result<Vec<u8>> {
        let next = |before: Vec<u8>, &Frame(blob, offset, size): &Frame| {
            let (path, mut frame) = (store.join(&self.blobs[blob].sha256), vec![0; size as usize]);
            let read =
                std::fs::File::open(&path).and_then(|it| it.read_exact_at(&mut frame, offset));
            read.and_then(|()| expand(&frame, &before))
                .doing("read", path)
        };
        frames.iter().try_fold(Vec::new(), next)
    }
}

/// Each file to keep, with its role and its name.
fn contents(folder: &Path, inputs: &Inputs) -> Result<Vec<(Role, String, PathBuf)>> {
    let mut all = Vec::new();
    for (role, paths) in [
        (Role::Object, &inputs.objects),
        (Role::Member, &inputs.members),
    ] {
        for path in paths {
            // CMake names the folder after the library, so these two parts are enough.
            let start = path.ancestors().nth(2).unwrap_or(path);
            let name = path.strip_prefix(start).unwrap_or(path);
            all.push((role, name.to_string_lossy().into_owned(), path.clone()));
        }
    }
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let path = entry.doing("read", folder)?.into_path();
        let name = path.strip_prefix(folder).unwrap_or(&path);
        if path.is_file() && pack::is_data(name) {
            all.push((Role::File, name.to_string_lossy().into_owned(), path));
        }
    }
    Ok(all)
}

fn put(store: &Path, content: &[u8]) -> Result<String> {
    let name = files::sha256_of_bytes(content);
    files::update(&store.join(&name), content)?;
    Ok(name)
}

fn shrink(content: &[u8], before: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = zstd::Encoder::with_ref_prefix(Vec::new(), LEVEL, before)?;
    encoder.set_pledged_src_size(Some(content.len() as u64))?;
    encoder.window_log(pack::WINDOW_LOG)?;
    encoder.long_distance_matching(before.len() > 1 << 20)?;
    encoder.write_all(content)?;
    encoder.finish()
}

fn expand(frame: &[u8], before: &[u8]) -> io::Result<Vec<u8>> {
    let mut content = Vec::new();
    let decoder = zstd::Decoder::with_ref_prefix(frame, before)?;
    decoder.take(MAX_SIZE).read_to_end(&mut content)?;
    Ok(content)
}
