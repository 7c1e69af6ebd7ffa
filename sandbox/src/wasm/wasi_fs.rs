//! The in-memory file system, as `wasi-common` wants to see it.

use std::any::Any;
use std::io::{IoSlice, IoSliceMut, SeekFrom};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, UNIX_EPOCH};

use wasi_common::dir::{OpenResult, ReaddirCursor, ReaddirEntity};
use wasi_common::file::{FdFlags, FileType, Filestat, OFlags};
use wasi_common::snapshots::preview_1::types::Errno;
use wasi_common::{Error, SystemTimeSpec, WasiDir, WasiFile};

use crate::fs::{FileKind, FsError, InodeId, Metadata, Open};
use crate::step::StepState;
use crate::stream::{Io, Stream};

pub struct GuestFile(pub Stream);

pub struct GuestFolder {
    step: Arc<StepState>,
    io: Io,
    /// Counts the folder among the open files.
    _handle: Option<Stream>,
    path: String,
    /// Taken at the first read, so that removing entries while reading skips none.
    listing: OnceLock<Arc<[(String, InodeId, FileKind)]>>,
}

#[async_trait::async_trait]
impl WasiFile for GuestFile {
    fn as_any(&self) -> &dyn Any {
        self
    }

    async fn get_filetype(&self) -> Result<FileType, Error> {
        // The C library takes any character device here for a terminal, and none of them is one.
        let kind = self.0.metadata().map(|metadata| metadata.kind);
        Ok(kind
            .filter(|kind| *kind != FileKind::Device)
            .map_or(FileType::Pipe, file_type))
    }

    async fn get_filestat(&self) -> Result<Filestat, Error> {
        Ok(self.0.metadata().map_or(PIPE_STATUS, status))
    }

    async fn set_fdflags(&mut self, _: FdFlags) -> Result<(), Error> {
        Ok(())
    }

    async fn set_filestat_size(&self, size: u64) -> Result<(), Error> {
        Ok(self.0.resize(size)?)
    }

    async fn set_times(
        &self,
        _accessed: Option<SystemTimeSpec>,
        modified: Option<SystemTimeSpec>,
    ) -> Result<(), Error> {
        if let Some(modified) = modified {
            self.0.set_modified(time(modified));
        }
        Ok(())
    }

    async fn read_vectored<'a>(&self, buffers: &mut [IoSliceMut<'a>]) -> Result<u64, Error> {
        let Some(buffer) = buffers.first_mut() else {
            return Ok(0);
        };
        let bytes = self.0.read(buffer.len())?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        Ok(bytes.len() as u64)
    }

    async fn read_vectored_at<'a>(
        &self,
        buffers: &mut [IoSliceMut<'a>],
        offset: u64,
    ) -> Result<u64, Error> {
        let position = self.0.seek(SeekFrom::Current(0))?;
        self.0.seek(SeekFrom::Start(offset))?;
        let count = self.read_vectored(buffers).await;
        self.0.seek(SeekFrom::Start(position))?;
        count
    }

    async fn write_vectored<'a>(&self, buffers: &[IoSlice<'a>]) -> Result<u64, Error> {
        for buffer in buffers {
            self.0.write(buffer)?;
        }
        Ok(buffers.iter().map(|buffer| buffer.len() as u64).sum())
    }

    async fn write_vectored_at<'a>(
        &self,
        buffers: &[IoSlice<'a>],
        offset: u64,
    ) -> Result<u64, Error> {
        let position = self.0.seek(SeekFrom::Current(0))?;
        self.0.seek(SeekFrom::Start(offset))?;
        let count = self.write_vectored(buffers).await;
        self.0.seek(SeekFrom::Start(position))?;
        count
    }

    async fn seek(&self, position: SeekFrom) -> Result<u64, Error> {
        Ok(self.0.seek(position)?)
    }
}

impl GuestFolder {
    pub fn new(step: &Arc<StepState>, io: &Io, path: String) -> Self {
        Self {
            step: step.clone(),
            io: io.clone(),
            _handle: None,
            path,
            listing: OnceLock::new(),
        }
    }

    fn join(&self, name: &str) -> String {
        format!("{}/{name}", self.path)
    }

    fn metadata(&self, name: &str, follow: bool) -> Result<Metadata, FsError> {
        if follow {
            self.step.fs().metadata(&self.join(name))
        } else {
            self.step.fs().link_metadata(&self.join(name))
        }
    }
}

#[async_trait::async_trait]
impl WasiDir for GuestFolder {
    fn as_any(&self) -> &dyn Any {
        self
    }

    async fn open_file(
        &self,
        follow: bool,
        name: &str,
        flags: OFlags,
        read: bool,
        write: bool,
        descriptor_flags: FdFlags,
    ) -> Result<OpenResult, Error> {
        let open = Open {
            read,
            write,
            append: descriptor_flags.contains(FdFlags::APPEND),
            create: flags.contains(OFlags::CREATE),
            exclusive: flags.contains(OFlags::EXCLUSIVE),
            truncate: flags.contains(OFlags::TRUNCATE),
            no_follow: !follow,
        };
        let path = self.join(name);
        let stream = self.io.open(&path, open)?;
        if stream
            .metadata()
            .is_some_and(|metadata| metadata.kind == FileKind::Folder)
        {
            Ok(OpenResult::Dir(Box::new(Self {
                _handle: Some(stream),
                ..Self::new(&self.step, &self.io, path)
            })))
        } else if flags.contains(OFlags::DIRECTORY) {
            Err(FsError::NotFolder.into())
        } else {
            Ok(OpenResult::File(Box::new(GuestFile(stream))))
        }
    }

    async fn readdir(
        &self,
        cursor: ReaddirCursor,
    ) -> Result<Box<dyn Iterator<Item = Result<ReaddirEntity, Error>> + Send>, Error> {
        let listing = match self.listing.get() {
            Some(listing) => listing.clone(),
            None => {
                let listing = self.step.fs().list(&self.join("."))?;
                self.listing.get_or_init(|| listing.into()).clone()
            }
        };
        Ok(Box::new((u64::from(cursor)..listing.len() as u64).map(
            move |index| {
                let (name, inode, kind) = &listing[index as usize];
                Ok(ReaddirEntity {
                    next: (index + 1).into(),
                    inode: inode.0,
                    name: name.clone(),
                    filetype: file_type(*kind),
                })
            },
        )))
    }

    async fn create_dir(&self, name: &str) -> Result<(), Error> {
        Ok(self.step.fs().create_folder(&self.join(name))?)
    }

    async fn symlink(&self, target: &str, name: &str) -> Result<(), Error> {
        Ok(self.step.fs().create_link(target, &self.join(name))?)
    }

    async fn remove_dir(&self, name: &str) -> Result<(), Error> {
        Ok(self.step.fs().remove_folder(&self.join(name))?)
    }

    async fn unlink_file(&self, name: &str) -> Result<(), Error> {
        Ok(self.step.fs().remove_file(&self.join(name))?)
    }

    async fn read_link(&self, name: &str) -> Result<PathBuf, Error> {
        Ok(self.step.fs().read_link(&self.join(name))?.into())
    }

    async fn get_filestat(&self) -> Result<Filestat, Error> {
        Ok(status(self.metadata(".", true)?))
    }

    async fn get_path_filestat(&self, name: &str, follow: bool) -> Result<Filestat, Error> {
        Ok(status(self.metadata(name, follow)?))
    }

    async fn rename(&self, name: &str, folder: &dyn WasiDir, to: &str) -> Result<(), Error> {
        Ok(self
            .step
            .fs()
            .rename(&self.join(name), &own(folder)?.join(to))?)
    }

    async fn hard_link(&self, name: &str, folder: &dyn WasiDir, to: &str) -> Result<(), Error> {
        Ok(self
            .step
            .fs()
            .create_hard_link(&self.join(name), &own(folder)?.join(to))?)
    }

    async fn set_times(
        &self,
        name: &str,
        _accessed: Option<SystemTimeSpec>,
        modified: Option<SystemTimeSpec>,
        follow: bool,
    ) -> Result<(), Error> {
        let inode = self.metadata(name, follow)?.inode;
        if let Some(modified) = modified {
            self.step.fs().set_modified(inode, time(modified));
        }
        Ok(())
    }
}

impl From<FsError> for Error {
    fn from(error: FsError) -> Self {
        Error::from(match error {
            FsError::NotFound => Errno::Noent,
            FsError::Exists => Errno::Exist,
            FsError::NotFolder => Errno::Notdir,
            FsError::IsFolder => Errno::Isdir,
            FsError::NotEmpty => Errno::Notempty,
            FsError::Denied => Errno::Acces,
            FsError::Loop => Errno::Loop,
            FsError::Invalid => Errno::Inval,
            FsError::NameTooLong => Errno::Nametoolong,
            FsError::NoSpace => Errno::Nospc,
            FsError::TooManyOpen => Errno::Mfile,
            FsError::ListTooLong => Errno::TooBig,
            FsError::NotSeekable => Errno::Spipe,
            FsError::BadDescriptor => Errno::Badf,
            FsError::Halted => Errno::Io,
        })
    }
}

const PIPE_STATUS: Filestat = Filestat {
    device_id: 2,
    inode: 0,
    filetype: FileType::Pipe,
    nlink: 1,
    size: 0,
    atim: None,
    mtim: None,
    ctim: None,
};

fn status(metadata: Metadata) -> Filestat {
    let modified = Some(UNIX_EPOCH + metadata.modified);
    Filestat {
        device_id: 1,
        inode: metadata.inode.0,
        filetype: file_type(metadata.kind),
        nlink: metadata.links.into(),
        size: metadata.size,
        atim: modified,
        mtim: modified,
        ctim: modified,
    }
}

fn file_type(kind: FileKind) -> FileType {
    match kind {
        FileKind::File => FileType::RegularFile,
        FileKind::Folder => FileType::Directory,
        FileKind::Link => FileType::SymbolicLink,
        FileKind::Device => FileType::CharacterDevice,
    }
}

fn time(time: SystemTimeSpec) -> Option<Duration> {
    match time {
        SystemTimeSpec::SymbolicNow => None,
        SystemTimeSpec::Absolute(time) => time.into_std().duration_since(UNIX_EPOCH).ok(),
    }
}

fn own(folder: &dyn WasiDir) -> Result<&GuestFolder, FsError> {
    folder.as_any().downcast_ref().ok_or(FsError::BadDescriptor)
}
