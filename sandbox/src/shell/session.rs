//! One test's sandbox: its files and its shell's state, from one command line to the next.

use std::sync::{Arc, LazyLock, Mutex, MutexGuard};
use std::time::Duration;

use bytes::Bytes;

use super::interpreter::Interpreter;
use super::{glob, utilities};
use crate::fs::{FileSystem, FsError, Node, Tree};
use crate::process::{self, Environment, Exit, Launch};
use crate::step::Step;
use crate::{Cancel, Halt, Limits, Toolchain, Unsupported, lock};

/// What a [`Shell`] starts with.
#[derive(Clone, Default)]
pub struct Setup {
    pub toolchain: Option<Arc<Toolchain>>,
    /// Where to mount the toolchain, if not at its usual prefix.
    pub prefix: Option<String>,
    /// Files to lay over the system's and the toolchain's.
    pub tree: Tree,
    pub limits: Limits,
    pub cancel: Cancel,
}

pub struct Shell {
    /// The working directory.
    pub folder: String,
    pub environment: Environment,
    pub cancel: Cancel,
    folder_stack: Vec<String>,
    fs: Arc<Mutex<FileSystem>>,
    toolchain: Option<Arc<Toolchain>>,
    limits: Limits,
    oracle: Option<process::Oracle>,
}

/// What one command line did.
#[derive(Clone, Debug)]
pub struct Ran {
    /// How the line ended. Anything but an exit leaves it unjudged.
    pub exit: Result<Exit, Halt>,
    /// Something that was missing, and that may be why the test goes on to fail.
    pub doubt: Option<Unsupported>,
    pub stdout: Bytes,
    pub stderr: Bytes,
    pub stages: Vec<Stage>,
    /// The files that the line wrote and left in place, sorted by path.
    pub files: Vec<(String, Bytes)>,
    /// Whether a later line could tell that this one ran.
    pub changed: bool,
}

/// One command of a pipeline.
#[derive(Clone, Debug)]
pub struct Stage {
    /// The program and its arguments, without a leading `env` or `not`.
    pub words: Vec<String>,
    /// How the program itself ended, before any `not`.
    pub exit: Exit,
    /// Whether the command counted as a success, after any `not`.
    pub succeeded: bool,
    /// What it sent to the next command.
    pub piped: Option<Bytes>,
}

static SYSTEM: LazyLock<Tree> = LazyLock::new(|| {
    let mut tree = Tree::new();
    for device in FileSystem::DEVICES {
        tree.insert(device, Node::file(""));
    }
    tree.insert_link("/proc/self/cwd", FileSystem::WORKING_FOLDER);
    tree.insert_folder("/tmp");
    tree.insert_folder("/home/user");
    tree.insert_link("/bin", "usr/bin");
    for name in utilities::names() {
        tree.insert(&format!("/usr/bin/{name}"), process::utility_file(name));
    }
    tree
});

impl Shell {
    pub fn new(setup: Setup) -> Self {
        let mut tree = SYSTEM.clone();
        let mut search_path = "/usr/bin".to_owned();
        if let Some(toolchain) = &setup.toolchain {
            let prefix = setup
                .prefix
                .as_deref()
                .unwrap_or(toolchain.manifest().prefix());
            tree.insert(prefix, Node::Folder(toolchain.tree().clone()));
            search_path = format!("{prefix}/bin:{search_path}");
        }
        tree.insert("/", Node::Folder(setup.tree));
        let environment = [("PATH", search_path.as_str()), ("HOME", "/home/user")];
        Self {
            folder: "/".to_owned(),
            environment: environment
                .map(|(name, value)| (name.into(), value.into()))
                .into(),
            cancel: setup.cancel,
            folder_stack: Vec::new(),
            fs: Arc::new(Mutex::new(FileSystem::new(tree, setup.limits.files))),
            toolchain: setup.toolchain,
            limits: setup.limits,
            oracle: None,
        }
    }

    pub fn fs(&self) -> MutexGuard<'_, FileSystem> {
        lock(&self.fs)
    }

    /// The paths that `pattern` matches, or the pattern itself if none does.
    pub fn expand_glob(&self, pattern: &str) -> Vec<String> {
        glob::expand(&mut self.fs(), &self.folder, pattern).unwrap_or_default()
    }

    /// Makes `path` a program that the host answers. It succeeds if `oracle` accepts the content of
    /// the file that its last argument names.
    pub fn add_oracle(
        &mut self,
        path: &str,
        oracle: impl Fn(&[u8]) -> bool + Send + Sync + 'static,
    ) -> Result<(), FsError> {
        self.oracle = Some(Arc::new(oracle));
        let mut fs = self.fs();
        fs.write(path, process::ORACLE.as_bytes())?;
        let inode = fs.metadata(path)?.inode;
        fs.set_mode(inode, 0o755);
        Ok(())
    }

    /// An independent copy.
    pub fn fork(&self) -> Self {
        Self {
            folder: self.folder.clone(),
            environment: self.environment.clone(),
            cancel: self.cancel.clone(),
            folder_stack: self.folder_stack.clone(),
            fs: Arc::new(Mutex::new(self.fs().clone())),
            toolchain: self.toolchain.clone(),
            limits: self.limits,
            oracle: self.oracle.clone(),
        }
    }

    /// Runs one command line, for at most `time`. `number` seeds its clock, random numbers and
    /// inode numbers, so each line that one shell runs needs its own.
    pub fn run(&mut self, line: &str, number: u32, time: Duration) -> Ran {
        let limits = Limits {
            time,
            ..self.limits
        };
        let (toolchain, cancel) = (self.toolchain.clone(), self.cancel.clone());
        let step = Step::begin(
            toolchain,
            self.fs.clone(),
            number,
            limits,
            cancel,
            self.oracle.clone(),
        );
        let launch = Launch {
            folder: self.folder.clone(),
            environment: self.environment.clone(),
            ..Launch::detached(&step)
        };
        let mut interpreter = Interpreter::new(&step, launch, self.folder_stack.clone());
        let exit = interpreter.run_line(line);
        let Interpreter {
            state,
            folder_stack,
            stages,
            ..
        } = interpreter;
        let state_changed = (&state.folder, &state.environment, &folder_stack)
            != (&self.folder, &self.environment, &self.folder_stack);
        (self.folder, self.environment) = (state.folder, state.environment);
        self.folder_stack = folder_stack;
        let (files, files_changed) = {
            let mut fs = self.fs();
            (fs.written(), fs.changed())
        };
        Ran {
            exit: exit.map_err(|halt| step.halt(halt)),
            doubt: step.doubt(),
            stdout: state.io.stdout.read_to_end().unwrap_or_default(),
            stderr: state.io.stderr.read_to_end().unwrap_or_default(),
            stages,
            files,
            changed: state_changed || files_changed,
        }
    }
}
