//! Runs the steps of a build whose source is a stranger's.

use std::path::{Path, PathBuf};
use std::process::Command;

use fs_err as fs;
use walkdir::WalkDir;

use crate::Result;
use crate::error::IoContext;

/// The host's programs and libraries, and nothing of its users'.
const SYSTEM: [&str; 6] = [
    "/usr",
    "/bin",
    "/lib",
    "/lib64",
    "/etc/alternatives",
    "/etc/ld.so.cache",
];

pub struct Jail {
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
}

impl Jail {
    pub const NEEDS: (&str, &str) = ("bwrap", "bubblewrap");

    /// The same command with no network, and no other file, variable or process of the host.
    pub fn around(&self, command: &Command) -> Result<Command> {
        let mut jail = Command::new(Self::NEEDS.0);
        jail.args([
            "--unshare-all",
            "--unshare-user",
            "--die-with-parent",
            "--new-session",
        ]);
        jail.args([
            "--uid",
            "1000",
            "--cap-drop",
            "ALL",
            "--proc",
            "/proc",
            "--remount-ro",
            "/proc",
        ]);
        jail.args(["--dev", "/dev", "--tmpfs", "/tmp", "--clearenv"]);
        jail.args(["--setenv", "PATH", "/usr/bin:/bin:/usr/local/bin"]);
        for (name, value) in command
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?)))
        {
            jail.arg("--setenv").args([name, value]);
        }
        for path in SYSTEM
            .iter()
            .map(Path::new)
            .chain(self.readable.iter().map(PathBuf::as_path))
        {
            jail.arg("--ro-bind-try").args([path, path]);
        }
        for folder in &self.writable {
            fs::create_dir_all(folder)?;
            jail.arg("--bind").args([folder, folder]);
        }
        jail.arg("--chdir")
            .arg(command.get_current_dir().unwrap_or(Path::new("/")));
        jail.arg("--")
            .arg(command.get_program())
            .args(command.get_args());
        Ok(jail)
    }

    /// Leaves only files and folders. The host reads and writes there next, and would follow a link.
    pub fn sweep(&self) -> Result<()> {
        for folder in self.writable.iter().filter(|folder| folder.exists()) {
            for entry in WalkDir::new(folder) {
                let entry = entry.doing("read", folder)?;
                if !entry.file_type().is_file() && !entry.file_type().is_dir() {
                    fs::remove_file(entry.path())?;
                }
            }
        }
        Ok(())
    }
}
