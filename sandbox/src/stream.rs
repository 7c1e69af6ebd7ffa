//! Open files and pipes.

use std::io::SeekFrom;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use bytes::{Bytes, BytesMut};

use crate::fs::{FsError, InodeId, Metadata, Open};
use crate::lock;
use crate::step::StepState;

/// A process's three standard streams.
#[derive(Clone)]
pub struct Io {
    pub stdin: Stream,
    pub stdout: Stream,
    pub stderr: Stream,
}

/// An open file or a pipe. Clones share their position, like duplicated descriptors.
#[derive(Clone)]
pub struct Stream {
    shared: Arc<Shared>,
    tap: Option<Tap>,
}

/// A copy of the start and the end of what one process wrote to a stream.
#[derive(Clone, Default)]
pub struct Tap(Arc<Mutex<Vec<u8>>>);

/// Takes what a line writes to [`LISTENER`], which may be more than is worth keeping.
pub trait Listener: Send + Sync {
    /// A line is about to run, or to run again.
    fn begin(&self) {}
    /// Returns how many more bytes it now holds. Those count towards the limit on output.
    fn hear(&self, bytes: &[u8]) -> usize;
}

/// The device that leads to a shell's [`Listener`], if it has one.
pub const LISTENER: &str = "/dev/listener";

struct Shared {
    step: Arc<StepState>,
    target: Target,
}

enum Target {
    /// A pipe holds all that is written, so a writer never waits and there is no SIGPIPE.
    Pipe(Mutex<BytesMut>),
    /// The reading end of a pipe whose writer has finished.
    Filled(LazyLock<Mutex<Bytes>, Box<dyn FnOnce() -> Mutex<Bytes> + Send>>),
    Listener(Arc<dyn Listener>),
    File {
        inode: InodeId,
        append: bool,
        position: Mutex<u64>,
    },
}

impl Io {
    /// Opens a file as a process with these streams sees it.
    pub fn open(&self, path: &str, open: Open) -> Result<Stream, FsError> {
        let step = &self.stdin.shared.step;
        match path {
            "/dev/stdin" => Ok(self.stdin.clone()),
            "/dev/stdout" => Ok(self.stdout.clone()),
            "/dev/stderr" => Ok(self.stderr.clone()),
            LISTENER if let Some(listener) = step.listener.get() => {
                Ok(Stream::new(step, Target::Listener(listener.clone())))
            }
            _ => Stream::open(step, path, open),
        }
    }
}

impl Stream {
    pub fn pipe(step: &Arc<StepState>) -> Self {
        Self::new(step, Target::Pipe(Mutex::default()))
    }

    pub fn filled(step: &Arc<StepState>, content: Bytes) -> Self {
        Self::deferred(step, move || content)
    }

    /// `content` is called by the first read.
    pub fn deferred(
        step: &Arc<StepState>,
        content: impl FnOnce() -> Bytes + Send + 'static,
    ) -> Self {
        let content = Box::new(move || Mutex::new(content()));
        Self::new(step, Target::Filled(LazyLock::new(content)))
    }

    fn open(step: &Arc<StepState>, path: &str, open: Open) -> Result<Self, FsError> {
        let file = Target::File {
            inode: step.fs().open(path, open)?,
            append: open.append,
            position: Mutex::new(0),
        };
        Ok(Self::new(step, file))
    }

    fn new(step: &Arc<StepState>, target: Target) -> Self {
        let step = step.clone();
        Self {
            shared: Arc::new(Shared { step, target }),
            tap: None,
        }
    }

    /// Whether both are the same pipe, or duplicates of one open file.
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shared, &other.shared)
    }

    /// Starts to copy what is written through this handle and its clones.
    pub fn tap(&mut self) -> Tap {
        self.tap.insert(Tap::default()).clone()
    }

    /// Reads at most `limit` bytes. None at all means the end.
    pub fn read(&self, limit: usize) -> Result<Bytes, FsError> {
        let take = |bytes: &mut Bytes| bytes.split_to(limit.min(bytes.len()));
        match &self.shared.target {
            Target::Pipe(written) => {
                let mut written = lock(written);
                let count = limit.min(written.len());
                Ok(written.split_to(count).freeze())
            }
            Target::Filled(content) => Ok(take(&mut lock(content))),
            Target::Listener(_) => Err(FsError::BadDescriptor),
            Target::File {
                inode, position, ..
            } => {
                let content = self.shared.step.fs().content(*inode)?;
                let mut position = lock(position);
                let bytes = take(&mut content.slice(content.len().min(*position as usize)..));
                *position += bytes.len() as u64;
                Ok(bytes)
            }
        }
    }

    pub fn read_to_end(&self) -> Result<Bytes, FsError> {
        self.read(usize::MAX)
    }

    pub fn write(&self, bytes: &[u8]) -> Result<(), FsError> {
        let step = &self.shared.step;
        match &self.shared.target {
            Target::Pipe(_) if !step.admit_output(bytes.len()) => return Err(FsError::NoSpace),
            Target::Pipe(written) => lock(written).extend_from_slice(bytes),
            Target::Listener(listener) => {
                if !step.admit_output(listener.hear(bytes)) {
                    return Err(FsError::NoSpace);
                }
            }
            Target::Filled(_) => return Err(FsError::BadDescriptor),
            Target::File {
                inode,
                append,
                position,
            } => {
                let (mut fs, mut position) = (step.fs(), lock(position));
                if *append {
                    *position = fs.describe(*inode).size;
                }
                fs.write_at(*inode, *position, bytes)?;
                *position = position.saturating_add(bytes.len() as u64);
            }
        }
        if let Some(tap) = &self.tap {
            tap.record(bytes);
        }
        Ok(())
    }

    pub fn seek(&self, to: SeekFrom) -> Result<u64, FsError> {
        let (Target::File { position, .. }, Some(metadata)) =
            (&self.shared.target, self.metadata())
        else {
            return Err(FsError::NotSeekable);
        };
        let mut position = lock(position);
        let moved = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(offset) => position.checked_add_signed(offset),
            SeekFrom::End(offset) => metadata.size.checked_add_signed(offset),
        };
        *position = moved.ok_or(FsError::Invalid)?;
        Ok(*position)
    }

    /// Describes the file. A pipe has no description.
    pub fn metadata(&self) -> Option<Metadata> {
        self.inode()
            .map(|inode| self.shared.step.fs().describe(inode))
    }

    pub fn resize(&self, size: u64) -> Result<(), FsError> {
        let inode = self.inode().ok_or(FsError::Invalid)?;
        self.shared.step.fs().resize(inode, size)
    }

    pub fn set_modified(&self, time: Option<Duration>) {
        if let Some(inode) = self.inode() {
            self.shared.step.fs().set_modified(inode, time);
        }
    }

    fn inode(&self) -> Option<InodeId> {
        match self.shared.target {
            Target::File { inode, .. } => Some(inode),
            _ => None,
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if let Target::File { inode, .. } = self.target {
            self.step.fs().close(inode);
        }
    }
}

impl Tap {
    const KEPT: usize = 8 << 10;

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&lock(&self.0)).into_owned()
    }

    fn record(&self, bytes: &[u8]) {
        let mut copy = lock(&self.0);
        let (head, rest) = bytes.split_at(bytes.len().min(Self::KEPT));
        copy.extend(head);
        copy.extend(&rest[rest.len().saturating_sub(3 * Self::KEPT)..]);
        if copy.len() > 4 * Self::KEPT {
            let middle = Self::KEPT..copy.len() - Self::KEPT;
            copy.drain(middle);
        }
    }
}
