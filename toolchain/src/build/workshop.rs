//! A build folder, which is kept between builds, and the running of long commands in it.

use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use fs_err as fs;
use include_dir::{Dir, DirEntry, include_dir};
use repro_sandbox::Cancel;

use super::Request;
use super::jail::Jail;
use crate::error::IoContext;
use crate::host::Compilers;
use crate::progress::begin;
use crate::{Amount, Error, Home, Progress, Report, Result, files};

/// The POSIX layer and the module's entry point.
pub static GUEST: Dir = include_dir!("$CARGO_MANIFEST_DIR/guest");

/// Words in a log that blame the machine rather than the source.
const MACHINE_FAULTS: [&str; 7] = [
    "bwrap: ",
    "No space left on device",
    "Disk quota exceeded",
    "interrupted by user",
    "Killed",
    "out of memory",
    "Cannot allocate memory",
];
/// How many digits of its source's hash start the name of a build folder.
pub const KEY_LENGTH: usize = 12;
const LOCK: &str = "lock";
const JAILED: &str = "jailed";
const EXCERPT_LINES: usize = 20;

pub struct Workshop<'a> {
    pub folder: PathBuf,
    pub compilers: Compilers,
    pub sysroot: PathBuf,
    pub report: Report<'a>,
    pub jobs: usize,
    jail: Option<Jail>,
    cancel: Cancel,
    lock: File,
}

impl<'a> Workshop<'a> {
    /// Takes the folder for this process, waiting for any other build in it.
    pub fn enter(
        folder: PathBuf,
        compilers: Compilers,
        sysroot: PathBuf,
        request: &Request,
        report: Report<'a>,
    ) -> Result<Self> {
        fs::create_dir_all(&folder)?;
        let path = folder.join(LOCK);
        let lock = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(&path);
        let lock = lock.doing("create", &path)?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            begin(report, "Waiting for another build of this source");
        }
        lock.lock().doing("lock", &path)?;
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        let mut workshop = Self {
            folder,
            compilers,
            sysroot,
            report,
            jobs: request.jobs.unwrap_or_else(cores).max(1),
            jail: None,
            cancel: request.cancel.clone(),
            lock,
        };
        // What a stranger's build left behind is never run outside a jail.
        let mark = workshop.folder.join(JAILED);
        if request.jailed {
            files::update(&mark, "")?;
        }
        workshop.jail = mark.exists().then(|| Jail {
            readable: vec![
                workshop.source(),
                workshop.guest(),
                workshop.libraries(),
                workshop.sysroot.clone(),
                workshop.compilers.prefix(),
            ],
            writable: vec![workshop.wasm(), workshop.native()],
        });
        // A build that was killed has not done this.
        workshop.jail.iter().try_for_each(Jail::sweep)?;
        files::update(&workshop.log(), "")?;
        workshop.forget_other_compilers()?;
        workshop.write_guest(&GUEST)?;
        Ok(workshop)
    }

    /// Empties the build folders that were used longest ago, until the rest fit in `budget` bytes.
    /// One that a build is running in stays, and so does each lock, for any build that waits.
    pub fn trim(home: &Home, budget: u64) -> Result<()> {
        let is_ours =
            |name: &str| files::is_hex(name.split('-').next().unwrap_or(name), KEY_LENGTH);
        for folder in files::beyond_budget(files::entries_named(&home.builds(), is_ours), budget) {
            if let Ok(lock) = File::open(folder.join(LOCK))
                && lock.try_lock().is_ok()
            {
                let is_work = |name: &str| ![LOCK, JAILED].contains(&name);
                files::remove_all(files::entries_named(&folder, is_work))?;
                files::remove_file(&folder.join(JAILED))?;
            }
        }
        Ok(())
    }

    /// The private copy of LLVM's source.
    pub fn source(&self) -> PathBuf {
        self.folder.join("source")
    }

    pub fn guest(&self) -> PathBuf {
        self.folder.join("guest")
    }

    /// The sources of other libraries than LLVM's.
    pub fn libraries(&self) -> PathBuf {
        self.folder.join("libraries")
    }

    /// CMake's folder for the guest.
    pub fn wasm(&self) -> PathBuf {
        self.folder.join("wasm")
    }

    /// CMake's folder for TableGen.
    pub fn native(&self) -> PathBuf {
        self.folder.join("native")
    }

    fn log(&self) -> PathBuf {
        self.folder.join("build.log")
    }

    pub fn ninja(&self, phase: &str, folder: &Path, arguments: &[impl AsRef<str>]) -> Result<()> {
        let mut command = Command::new("ninja");
        command.current_dir(folder).arg(format!("-j{}", self.jobs));
        command.args(arguments.iter().map(AsRef::as_ref));
        self.run(phase, command)
    }

    /// Runs a step of the build, logging its output and reporting ninja's counts.
    pub fn run(&self, phase: &str, mut command: Command) -> Result<()> {
        begin(self.report, phase);
        let program = command.get_program().to_string_lossy().into_owned();
        let log = self.log();
        let mut log_file = File::options()
            .append(true)
            .open(&log)
            .doing("write", &log)?;
        let (reader, writer) = io::pipe().doing("run", &program)?;
        // Flags meant for the user's own builds would reach the guest's through these.
        for name in [
            "CFLAGS",
            "CXXFLAGS",
            "LDFLAGS",
            "CPATH",
            "C_INCLUDE_PATH",
            "CPLUS_INCLUDE_PATH",
        ] {
            command.env_remove(name);
        }
        command.env("NINJA_STATUS", "[%f/%t] ").env("LC_ALL", "C");
        // With the lock as its input, a ninja that outlives a killed repro still holds the folder.
        // A jail ends with repro, and must not be able to give the lock up.
        let input = match &self.jail {
            Some(jail) => {
                command = jail.around(&command)?;
                Stdio::null()
            }
            None => self.lock.try_clone().doing("run", &program)?.into(),
        };
        let mut child = command
            .stdin(input)
            .stdout(writer.try_clone().doing("run", &program)?)
            .stderr(writer)
            .spawn()
            .doing("run", &program)?;
        drop(command);
        let mut messages = Vec::new();
        let (sender, lines) = mpsc::sync_channel(100);
        let mut read = BufReader::new(reader)
            .split(b'\n')
            .map_while(io::Result::ok);
        std::thread::spawn(move || read.try_for_each(|line| sender.send(line)));
        loop {
            let line = match lines.recv_timeout(Duration::from_millis(100)) {
                _ if self.cancel.is_cancelled() => break drop(child.kill()),
                Ok(line) => line,
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => break,
            };
            let line = String::from_utf8_lossy(&line).into_owned();
            // A full disk also fails the step itself, which gives the better message.
            let _ = writeln!(log_file, "{line}");
            match steps(&line) {
                Some(amount) => (self.report)(Progress { phase, amount }),
                None => messages.push(line),
            }
        }
        let status = child.wait().doing("run", &program)?;
        self.jail.iter().try_for_each(Jail::sweep)?;
        if self.cancel.is_cancelled() {
            return Err(Error::Cancelled);
        } else if status.success() {
            return Ok(());
        }
        let fault = messages
            .iter()
            .find(|line| MACHINE_FAULTS.iter().any(|fault| line.contains(fault)));
        Err(match (fault, status.code()) {
            (None, Some(_)) => Error::DoesNotCompile {
                excerpt: excerpt(&messages),
                log,
            },
            _ => Error::Program {
                program,
                excerpt: fault.cloned().unwrap_or_else(|| status.to_string())
                    + "\nrun the same command again to resume",
            },
        })
    }

    /// ninja does not notice a new compiler.
    fn forget_other_compilers(&self) -> Result<()> {
        let stamp = self.folder.join("compiler");
        let identity = format!(
            "{} {}",
            self.compilers.path("clang"),
            self.compilers.version
        );
        if fs::read_to_string(&stamp).is_ok_and(|old| old != identity) {
            files::remove_folder(&self.wasm())?;
            files::remove_folder(&self.native())?;
        }
        files::update(&stamp, identity)
    }

    fn write_guest(&self, folder: &Dir) -> Result<()> {
        folder.entries().iter().try_for_each(|entry| match entry {
            DirEntry::Dir(inner) => self.write_guest(inner),
            DirEntry::File(file) => files::update(&self.guest().join(file.path()), file.contents()),
        })
    }
}

fn steps(line: &str) -> Option<Amount> {
    let (done, total) = line.strip_prefix('[')?.split_once(']')?.0.split_once('/')?;
    Some(Amount::Steps {
        done: done.parse().ok()?,
        total: total.parse().ok()?,
    })
}

/// The first error and what follows it, or else the end of the output.
fn excerpt(messages: &[String]) -> String {
    let first = messages
        .iter()
        .position(|line| line.contains("error:") || line.contains("CMake Error"));
    let first = first.unwrap_or(messages.len().saturating_sub(EXCERPT_LINES));
    let lines = messages[first..].iter().take(EXCERPT_LINES);
    let lines = lines.take_while(|line| {
        !line.starts_with("FAILED:") && !line.starts_with("ninja: build stopped")
    });
    let lines: Vec<_> = lines
        .map(|line| line.replace(|c: char| c.is_control() && c != '\t', ""))
        .collect();
    lines.join("\n")
}
