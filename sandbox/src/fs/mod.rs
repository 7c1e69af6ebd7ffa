//! The only file system that a guest sees.
//!
//! A [`Tree`] is an immutable description of files. A [`FileSystem`] starts from one and keeps
//! every change in memory.

mod change;
mod error;
mod host;
mod lazy;
mod lookup;
mod observations;
pub mod path;
mod system;
mod tree;

pub use change::Open;
pub use error::FsError;
pub use host::HostFolder;
pub(crate) use host::unless_absent;
pub use lazy::{FolderSource, LazyFolder};
pub use observations::{Access, Observations, Sighting};
pub use system::{FileKind, FileSystem, InodeId, Metadata};
pub use tree::{Content, Node, Tree};
