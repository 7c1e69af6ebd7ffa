//! Starting a program: a tool of the toolchain, a utility, or a shell script.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::fs::{FileKind, FsError, Node, path};
use crate::manifest::Abi;
use crate::step::Step;
use crate::stream::{Io, Stream};
use crate::{Halt, Limit, Unsupported, diagnosis, libraries, llvm, shell, starter, threads, wasm};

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
}

/// The most bytes that a process may be given as it starts, as on Linux.
pub const MAX_ARGUMENTS: usize = 2 << 20;

/// The content of a program's file is one of these and its name, so that a copy is that program.
const TOOL: &str = "\0repro tool ";
const UTILITY: &str = "\0repro utility ";
pub const ORACLE: &str = "\0repro oracle";

/// The host's answer to a question about a file's content.
pub type Oracle = Arc<dyn Fn(&[u8]) -> bool + Send + Sync>;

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
    pub fn detached(step: &Arc<Step>) -> Self {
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
        }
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
                | "CLANG_NO_DEFAULT_CONFIG"
                | "LD_LIBRARY_PATH"
                | "LLD_VERSION"
                | "LLVM_DISABLE_CRASH_REPORT"
                | "LLVM_DISABLE_SYMBOLIZATION"
                | "REPRO_DEFAULT_TRIPLE"
        )
    })
}

/// Runs a program to its end. The inner error says why it could not start.
pub fn execute(step: &Arc<Step>, launch: Launch) -> Result<Result<Exit, FsError>, Halt> {
    step.check()?;
    if launch.depth >= step.limits.depth {
        return Err(Halt::from(Unsupported::Limit {
            limit: Limit::Depth,
            value: step.limits.depth.into(),
        }));
    }
    let content = match read_program(step, &launch.path) {
        Ok(content) => content,
        Err(error) => {
            let name = path::file_name(&launch.path);
            match llvm::lacks(step.toolchain.as_deref(), name) {
                Some(tool @ Unsupported::Tool { .. }) => return Err(tool.into()),
                Some(host_program) if launch.depth > 0 => step.raise_doubt(host_program),
                _ => {}
            }
            return step.check().map(|()| Err(error));
        }
    };
    let text = std::str::from_utf8(&content).unwrap_or_default();
    if let Some(tool) = text.strip_prefix(TOOL) {
        run_tool(step, tool, launch).map(Ok)
    } else if let Some(utility) = text.strip_prefix(UTILITY) {
        shell::run_utility(step, utility, launch).map(Ok)
    } else if let Some(oracle) = step.oracle.as_ref().filter(|_| text == ORACLE) {
        let file = launch.arguments.last().map_or("", String::as_str);
        let content = step.fs().read(&path::join(&launch.folder, file));
        Ok(content.map(|content| Exit::Code((!oracle(&content)).into())))
    } else if let Some(script) = text.strip_prefix("#!") {
        let (first_line, script) = script.split_once('\n').unwrap_or((script, ""));
        let mut words = first_line.split_whitespace().map(path::file_name);
        match words.find(|word| *word != "env").unwrap_or_default() {
            "sh" | "bash" => shell::run_script(step, script, launch).map(Ok),
            name => Err(Unsupported::HostProgram { name: name.into() }.into()),
        }
    } else if content.is_empty() {
        // Driver tests fill fake install trees with empty programs, which Linux refuses too.
        Ok(Err(FsError::Invalid))
    } else {
        Err(Unsupported::CompiledProgram { path: launch.path }.into())
    }
}

fn read_program(step: &Step, path: &str) -> Result<bytes::Bytes, FsError> {
    let mut fs = step.fs();
    let metadata = fs.metadata(path)?;
    if metadata.kind != FileKind::File || metadata.mode & 0o100 == 0 {
        return Err(FsError::Denied);
    }
    fs.content(metadata.inode)
}

fn run_tool(step: &Arc<Step>, tool: &str, mut launch: Launch) -> Result<Exit, Halt> {
    let toolchain = step.toolchain.as_ref();
    let toolchain = toolchain.filter(|toolchain| toolchain.manifest().has_tool(tool));
    let toolchain = toolchain.ok_or_else(|| Unsupported::Tool { name: tool.into() })?;
    let program = toolchain.program(tool);
    let program = program.map_err(|error| Halt::Broken(error.to_string()))?;
    let is_plain = toolchain.manifest().module_of(tool).abi == Abi::WasiP1;
    if is_plain {
        starter::examine_launch(step, &launch);
    }
    let stderr = launch.io.stderr.tap();
    let outer_folder = std::mem::replace(&mut step.fs().working_folder, launch.folder.clone());
    let wants_libraries = libraries::are_wanted(&launch.arguments);
    let exit = threads::on_large_stack(|| wasm::run(&program, step, tool, launch))
        .map_err(|error| Halt::Broken(format!("cannot start {tool}: {error}")))??;
    step.fs().working_folder = outer_folder;
    let stderr = stderr.text();
    starter::examine_messages(step, tool, &stderr);
    diagnosis::examine(step, toolchain, exit, &stderr)?;
    if wants_libraries && !exit.is_success() {
        libraries::examine(&stderr)?;
    }
    Ok(exit)
}
