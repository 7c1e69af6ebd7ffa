//! Decides which of the user's paths may be replaced or deleted.
//!
//! A file is replaced only if it is an earlier [`Output`] of the same [`Kind`]. A file or folder is
//! deleted only if this process made it, as something [`Unfinished`].
//!
//! ```
//! use repro_disk::{Kind, Output};
//!
//! const GREETING: Kind = Kind {
//!     name: "a greeting",
//!     recognizes: |file| std::fs::read(file).is_ok_and(|text| text.starts_with(b"Hello")),
//! };
//! let folder = tempfile::tempdir()?;
//! let file = folder.path().join("note");
//! Output::claim(&file, GREETING)?.write(|out| out.write_all(b"Hello"))?;
//! Output::claim(&file, GREETING)?.write(|out| out.write_all(b"Goodbye"))?;
//! assert!(Output::claim(&file, GREETING).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod folder;
mod output;
mod unfinished;

pub use error::DiskError;
pub use folder::{claim_empty_folder, claim_folder};
pub use output::{Kind, Output};
pub use unfinished::{Unfinished, remove_unfinished_and};
