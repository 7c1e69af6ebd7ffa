//! What a process is given and how it ends, and the two seams through which one is started.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::Halt;
use crate::fs::{FsError, Node};
use crate::step::StepState;
use crate::stream::{Io, Stream};

pub type Environment = BTreeMap<String, String>;

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    /// Killed by the signal with this Linux number.
    Signal(i32),
}

/// Everything that a new process is given.
#[derive(Clone)]
pub struct Launch {
    /// The absolute path of the program, as it was named.
    pub path: String,
    pub arguments: Vec<String>,
    pub environment: Environment,
    pub folder: String,
    pub io: Io,
    /// How many processes wait for this one, and how much memory they hold.
    pub depth: u32,
    pub memory_above: u64,
    /// What starts this process and its children.
    pub executor: Arc<dyn Executor>,
}

/// Starts any program of a sandbox. The shell and the tools both start children through it, so
/// neither needs to know the other.
pub trait Executor: Send + Sync {
    /// Runs a program to its end. The inner error says why it could not start.
    fn execute(&self, step: &Arc<StepState>, launch: Launch)
    -> Result<Result<Exit, FsError>, Halt>;
}

/// Runs the tools of one kind of toolchain.
pub trait ToolRunner: Send + Sync {
    /// Runs `tool` to its end. The inner error says why it could not start.
    fn run(
        &self,
        step: &Arc<StepState>,
        tool: &str,
        launch: Launch,
    ) -> Result<Result<Exit, FsError>, Halt>;
}

struct NoPrograms;

/// The most bytes that a process may be given as it starts, as on Linux.
pub const MAX_ARGUMENTS: usize = 2 << 20;

/// The content of a program's file is one of these and its name, so that a copy is that program.
pub const TOOL: &str = "\0repro tool ";
pub const UTILITY: &str = "\0repro utility ";
pub const ORACLE: &str = "\0repro oracle";

impl Exit {
    pub const SUCCESS: Self = Self::Code(0);
    pub const SIGILL: i32 = 4;
    pub const SIGABRT: i32 = 6;
    pub const SIGFPE: i32 = 8;
    pub const SIGSEGV: i32 = 11;

    pub fn is_success(self) -> bool {
        self == Self::SUCCESS
    }
}

impl Launch {
    pub fn detached(step: &Arc<StepState>) -> Self {
        Self {
            path: String::new(),
            arguments: Vec::new(),
            environment: Environment::new(),
            folder: "/".to_owned(),
            io: Io {
                stdin: Stream::filled(step, bytes::Bytes::new()),
                stdout: Stream::pipe(step),
                stderr: Stream::pipe(step),
            },
            depth: 0,
            memory_above: 0,
            executor: Arc::new(NoPrograms),
        }
    }
}

impl Executor for NoPrograms {
    fn execute(&self, _: &Arc<StepState>, _: Launch) -> Result<Result<Exit, FsError>, Halt> {
        Ok(Err(FsError::NotFound))
    }
}

pub fn tool_file(name: &str) -> Node {
    Node::executable(format!("{TOOL}{name}"))
}

pub fn utility_file(name: &str) -> Node {
    Node::executable(format!("{UTILITY}{name}"))
}

/// Whether an environment has only variables that none of LLVM's static constructors reads.
pub fn is_ordinary(environment: &Environment) -> bool {
    environment.keys().all(|name| {
        matches!(
            name.as_str(),
            "PATH"
                | "HOME"
                | "PWD"
                | "TMPDIR"
                | "TMP"
                | "VCToolsInstallDir"
                | "CLANG_NO_DEFAULT_CONFIG"
                | "LD_LIBRARY_PATH"
                | "LLD_IN_TEST"
                | "LLD_VERSION"
                | "LLVM_DISABLE_CRASH_REPORT"
                | "LLVM_DISABLE_SYMBOLIZATION"
                | "REPRO_DEFAULT_TRIPLE"
        )
    })
}

/// Runs a program to its end. The inner error says why it could not start.
pub fn execute(step: &Arc<StepState>, launch: Launch) -> Result<Result<Exit, FsError>, Halt> {
    launch.executor.clone().execute(step, launch)
}
