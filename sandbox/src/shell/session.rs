//! One test's sandbox: its files and its shell's state, from one command line to the next.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};
use std::time::Duration;

use bytes::Bytes;

use super::interpreter::{Interpreter, Stage};
use super::programs::Programs;
use super::{glob, utilities};
use crate::fs::{FileSystem, FsError, Node, Tree};
use crate::process::{self, Environment, Exit, Launch};
use crate::step::StepState;
use crate::stream::{Listener, Stream};
use crate::{
    Cancel, CompileProgress, Halt, Host, Limits, Part, Toolchain, ToolchainError, Unsupported, lock,
};

/// Gives all of an input. It is called only once a program reads.
pub type Input = Arc<dyn Fn() -> Bytes + Send + Sync>;

/// What a [`Shell`] starts with.
#[derive(Clone, Default)]
pub struct Setup {
    pub toolchain: Option<Arc<Toolchain>>,
    /// Where to mount the toolchain, if not at its usual prefix.
    pub prefix: Option<String>,
    /// Files to lay over the system's and the toolchain's.
    pub tree: Tree,
    /// What must be supplied beside LLVM's own tools. A pack can have only Python.
    pub parts: BTreeSet<Part>,
    /// Varies what is random in a run.
    pub seed: u64,
    pub limits: Limits,
    pub cancel: Cancel,
}

pub struct Shell {
    /// The working directory.
    pub folder: String,
    pub environment: Environment,
    pub cancel: Cancel,
    /// Each line's standard input, if that is not empty.
    pub input: Option<Input>,
    pub listener: Option<Arc<dyn Listener>>,
    folder_stack: Vec<String>,
    fs: Arc<Mutex<FileSystem>>,
    programs: Arc<Programs>,
    /// Why the toolchain could not be mounted, which ends every line.
    fault: Option<String>,
    limits: Limits,
    seed: u64,
    /// Whether a line here or on a fork ran out of time or crashed as a stack overflow does.
    was_strained: Arc<AtomicBool>,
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

/// A test that takes longer than this is better off waiting for optimized code.
const UNOPTIMIZED_TIME: Duration = Duration::from_secs(15);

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
        let host = (setup.toolchain.as_ref()).map_or(Host::Linux, |it| it.description().host);
        let mut search_path = "/usr/bin".to_owned();
        let mut mounted = None;
        if let Some(toolchain) = &setup.toolchain {
            let prefix = setup
                .prefix
                .as_deref()
                .unwrap_or(toolchain.description().prefix());
            mounted = Some(toolchain.mount(&mut tree, &setup.tree, prefix, &setup.parts));
            search_path = host.list([&*format!("{prefix}/bin"), &search_path]);
        }
        let mut environment = vec![("HOME", host.spell("/home/user"))];
        if host == Host::Windows {
            // clang finds these on many a bot, and then names them with `.exe`. None can be run.
            for name in ["as", "gcc", "ld", "link"] {
                let stand_in = Node::executable(format!("#!{name}"));
                tree.insert(&format!("/mingw/bin/{name}.exe"), stand_in);
            }
            search_path += r";C:\mingw\bin";
            // Bots work in Visual Studio's prompt, and clang warns where it finds none.
            let folders = [("TMP", "/tmp"), ("VCToolsInstallDir", "/VC")];
            environment.extend(folders.map(|(name, folder)| (name, host.spell(folder))));
        }
        environment.push(("PATH", search_path));
        tree.insert("/", Node::Folder(setup.tree));
        let mut fs = FileSystem::new(tree, setup.limits.files);
        fs.host = host;
        Self {
            folder: "/".to_owned(),
            environment: (environment.into_iter())
                .map(|(name, value)| (name.into(), value))
                .collect(),
            cancel: setup.cancel,
            input: None,
            listener: None,
            folder_stack: Vec::new(),
            fs: Arc::new(Mutex::new(fs)),
            fault: mounted.clone().and_then(Result::err),
            programs: Arc::new(Programs {
                toolchain: setup.toolchain,
                runners: mounted.and_then(Result::ok),
                oracle: None,
            }),
            limits: setup.limits,
            seed: setup.seed,
            was_strained: Arc::default(),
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
        Arc::make_mut(&mut self.programs).oracle = Some(Arc::new(oracle));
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
            input: self.input.clone(),
            listener: self.listener.clone(),
            folder_stack: self.folder_stack.clone(),
            fs: Arc::new(Mutex::new(self.fs().clone())),
            programs: self.programs.clone(),
            fault: self.fault.clone(),
            limits: self.limits,
            seed: self.seed,
            was_strained: self.was_strained.clone(),
        }
    }

    /// Gets the toolchain ready and calls `work`, which runs lines for at most the time that it is
    /// given. A pack's unoptimized code is slower and needs more stack, so where either could have
    /// decided the result, `work` starts again on optimized code.
    pub fn run_conclusively<T>(
        &mut self,
        time: Duration,
        progress: &dyn Fn(CompileProgress),
        mut work: impl FnMut(&mut Self, Duration) -> T,
    ) -> Result<T, ToolchainError> {
        if let Some(toolchain) = self.programs.toolchain.clone() {
            toolchain.prepare(progress)?;
            if toolchain.is_unoptimized() {
                let mut trial = Self {
                    was_strained: Arc::default(),
                    ..self.fork()
                };
                let result = work(&mut trial, time.min(UNOPTIMIZED_TIME));
                if !trial.was_strained.load(Relaxed) {
                    *self = trial;
                    return Ok(result);
                }
                toolchain.optimize(progress)?;
            }
        }
        Ok(work(self, time))
    }

    /// Runs one command line, for at most `time`. `number` seeds its clock, random numbers and
    /// inode numbers, so each line that one shell runs needs its own.
    pub fn run(&mut self, line: &str, number: u32, time: Duration) -> Ran {
        let limits = Limits {
            time,
            ..self.limits
        };
        let step = StepState::begin(
            self.fs.clone(),
            number,
            limits,
            self.cancel.clone(),
            self.seed,
        );
        if let Some(listener) = &self.listener {
            step.listener.get_or_init(|| listener.clone()).begin();
        }
        let mut launch = Launch {
            folder: self.folder.clone(),
            environment: self.environment.clone(),
            executor: self.programs.clone(),
            ..Launch::detached(&step)
        };
        if let Some(input) = self.input.clone() {
            launch.io.stdin = Stream::deferred(&step, move || input());
        }
        let mut interpreter = Interpreter::new(&step, launch, self.folder_stack.clone());
        let exit = match &self.fault {
            Some(fault) => Err(Halt::Broken(fault.clone())),
            None => interpreter.run_line(line).map_err(|halt| step.halt(halt)),
        };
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
        let files_changed = self.fs().changed();
        let exit = self.fs().interference().map_or(exit, Err);
        let (exit, files) = match self.fs().end_step() {
            Ok(files) => (exit, files),
            Err(halt) => (exit.and(Err(halt)), Vec::new()),
        };
        let overflowed = |stage: &Stage| stage.exit == Exit::Signal(Exit::SIGSEGV);
        if exit == Err(Halt::Timeout) || stages.iter().any(overflowed) {
            self.was_strained.store(true, Relaxed);
        }
        Ran {
            exit,
            doubt: step.doubt(),
            stdout: state.io.stdout.read_to_end().unwrap_or_default(),
            stderr: state.io.stderr.read_to_end().unwrap_or_default(),
            stages,
            files,
            changed: state_changed || files_changed,
        }
    }
}
