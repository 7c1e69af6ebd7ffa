//! Files that the user names for a command to write.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::{DiskError, Unfinished};

/// One kind of file that repro writes.
#[derive(Clone, Copy, Debug)]
pub struct Kind {
    /// What a message calls it, such as `a bundle`.
    pub name: &'static str,
    /// Whether a regular file is of this kind, going by its content.
    pub recognizes: fn(&Path) -> bool,
}

/// A path at which a file of one kind may be written.
#[derive(Clone, Debug)]
pub struct Output {
    path: PathBuf,
    kind: Kind,
}

enum Target {
    Stdout,
    /// A FIFO or a device.
    Stream,
    /// The path behind any links, and what is there now.
    File(PathBuf, Option<Metadata>),
}

impl Output {
    /// Accepts a free path, an empty file, an earlier output of `kind`, a FIFO or a device. Call it
    /// before the work, so that a bad path costs no result.
    pub fn claim(path: &Path, kind: Kind) -> Result<Self, DiskError> {
        let output = Self {
            path: path.to_owned(),
            kind,
        };
        if let Target::File(real, _) = output.target()? {
            Unfinished::file_in(&real.with_file_name("")).map_err(DiskError::writing(path))?;
        }
        Ok(output)
    }

    /// Refuses to replace `input`, even though it may be of the output's kind.
    pub fn spare(&self, input: &Path) -> Result<(), DiskError> {
        match (self.path.metadata(), input.metadata()) {
            (Ok(output), Ok(input)) if input.is_file() && is_same(&output, &input) => {
                Err(DiskError::Input(self.path.clone()))
            }
            _ => Ok(()),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it is the file or pipe that standard output goes to, as `/dev/stdout` is.
    pub fn is_stdout(&self) -> bool {
        self.path.metadata().is_ok_and(|found| is_stdout(&found))
    }

    /// Writes the output. A file is replaced in one step, so a failure leaves what was there.
    pub fn write(
        &self,
        content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), DiskError> {
        let fill = |out: &mut dyn Write| {
            let mut out = BufWriter::new(out);
            content(&mut out).and_then(|()| out.flush())
        };
        // The path may have changed during the work, so it is judged again.
        let target = self.target()?;
        let write = || match target {
            Target::Stdout => fill(&mut io::stdout()),
            Target::Stream => fill(&mut File::options().write(true).open(&self.path)?),
            Target::File(real, old) => {
                let (unfinished, mut file) = Unfinished::file_in(&real.with_file_name(""))?;
                if let Some(old) = old {
                    file.set_permissions(old.permissions())?;
                }
                fill(&mut file)?;
                unfinished.rename(&real)
            }
        };
        write().map_err(DiskError::writing(&self.path))
    }

    fn target(&self) -> Result<Target, DiskError> {
        let (path, failed) = (&self.path, DiskError::writing(&self.path));
        let is_named_as_folder = path.as_os_str().as_encoded_bytes().ends_with(b"/");
        match path.metadata() {
            _ if is_named_as_folder || path.is_dir() => Err(failed(ErrorKind::IsADirectory.into())),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(failed(error)),
            Err(_) => Ok(Target::File(
                match fs::read_link(path) {
                    Ok(_) => return Err(failed(io::Error::other("it is a link to nothing"))),
                    Err(_) => std::path::absolute(path).map_err(failed)?,
                },
                None,
            )),
            Ok(found) if is_stdout(&found) => Ok(Target::Stdout),
            Ok(found) if !found.is_file() => Ok(Target::Stream),
            Ok(found) if found.len() > 0 && !(self.kind.recognizes)(path) => {
                Err(DiskError::OtherKind {
                    path: path.clone(),
                    kind: self.kind.name,
                })
            }
            Ok(found) if found.permissions().readonly() => {
                Err(failed(io::Error::other("it is read-only")))
            }
            Ok(found) => Ok(Target::File(
                path.canonicalize().map_err(failed)?,
                Some(found),
            )),
        }
    }
}

fn is_same(left: &Metadata, right: &Metadata) -> bool {
    (left.dev(), left.ino()) == (right.dev(), right.ino())
}

/// A terminal or `/dev/null` does not count, since two writers do each other no harm there.
fn is_stdout(file: &Metadata) -> bool {
    let stdout = io::stdout().as_fd().try_clone_to_owned();
    let stdout = stdout.and_then(|descriptor| File::from(descriptor).metadata());
    !file.file_type().is_char_device() && stdout.is_ok_and(|stdout| is_same(&stdout, file))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    const NOTE: Kind = Kind {
        name: "a note",
        recognizes: |file| fs::read(file).is_ok_and(|text| text.starts_with(b"note")),
    };

    fn write(path: &Path, text: &str) -> Result<(), DiskError> {
        Output::claim(path, NOTE)?.write(|out| out.write_all(text.as_bytes()))
    }

    #[test]
    fn an_earlier_output_is_replaced_behind_its_link_and_keeps_its_mode() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        symlink("file", &link).unwrap();
        assert!(write(&link, "note 0").is_err());
        write(&file, "note 1").unwrap();
        fs::set_permissions(&file, PermissionsExt::from_mode(0o600)).unwrap();
        write(&link, "note 2").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(&file).unwrap(), b"note 2");
        assert_eq!(file.metadata().unwrap().mode() & 0o777, 0o600);
        fs::set_permissions(&file, PermissionsExt::from_mode(0o400)).unwrap();
        assert!(write(&file, "note 3").is_err());
    }

    #[test]
    fn a_file_that_appears_during_the_work_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("file");
        let output = Output::claim(&file, NOTE).unwrap();
        fs::write(&file, "mine").unwrap();
        assert!(output.write(|out| out.write_all(b"note")).is_err());
        assert_eq!(fs::read(&file).unwrap(), b"mine");
    }

    #[test]
    fn a_failed_write_leaves_what_was_there_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("file");
        write(&file, "note").unwrap();
        let output = Output::claim(&file, NOTE).unwrap();
        assert!(output.write(|_| Err(io::Error::other("full"))).is_err());
        assert_eq!(fs::read(&file).unwrap(), b"note");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
