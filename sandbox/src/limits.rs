//! What a run may use, and the reasons for which it cannot be judged.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// What one test may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Wall-clock time, summed over the steps.
    pub time: Duration,
    /// Bytes of memory, for a process and those that started it together.
    pub memory: u64,
    /// Bytes that one step may write to its pipes, stdout and stderr, and that an outcome may hold.
    pub output: u64,
    /// Bytes that the test may add to the file system.
    pub files: u64,
    /// How many processes may wait on one another.
    pub depth: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(300),
            memory: 3 << 30,
            output: 256 << 20,
            files: 1 << 30,
            depth: 16,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Limit {
    Memory,
    Output,
    Files,
    Depth,
    Processes,
}

/// Why a step cannot be judged here. It is never a pass or a failure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Unsupported {
    /// An LLVM tool that the toolchain lacks.
    Tool {
        name: String,
    },
    /// An LLVM back end that the toolchain lacks.
    Target {
        name: String,
    },
    /// A program that is no part of LLVM or of lit's shell.
    HostProgram {
        name: String,
    },
    /// A file that is neither a tool nor a shell script was executed.
    CompiledProgram {
        path: String,
    },
    Input {
        path: String,
    },
    /// A header of the C or C++ library, or of HIP.
    Header {
        name: String,
    },
    /// A function of ROCm's device libraries, which are empty in every layout.
    DeviceFunction {
        name: String,
    },
    /// Something that a tool asked of the system, such as `dlopen`.
    SystemCall {
        name: String,
    },
    /// Something that clang can do in any pack but the starter.
    Starter {
        ability: String,
    },
    /// A substitution or a feature that only the suite's own configuration has.
    Setting {
        what: String,
    },
    /// Shell syntax, or an option of a utility, that lit's own shell does not have.
    Syntax {
        what: String,
    },
    Limit {
        limit: Limit,
        value: u64,
    },
}

/// Why a step was cut short. It sticks, so `not` and `|| true` cannot hide it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Halt {
    Unsupported(Unsupported),
    Timeout,
    Cancelled,
    /// The sandbox itself failed, for instance to load a toolchain.
    Broken(String),
}

/// A switch that stops every run that was given a clone of it.
#[derive(Clone, Debug, Default)]
pub struct Cancel {
    switches: Vec<Arc<AtomicBool>>,
    own: Arc<AtomicBool>,
}

impl Cancel {
    pub fn cancel(&self) {
        self.own.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        let mut switches = self.switches.iter().chain([&self.own]);
        switches.any(|switch| switch.load(Ordering::Relaxed))
    }

    /// A switch that this one also throws, but that can be thrown alone.
    pub fn child(&self) -> Self {
        Self {
            switches: self.switches.iter().chain([&self.own]).cloned().collect(),
            own: Arc::default(),
        }
    }
}

impl Unsupported {
    /// Whether any native toolchain has what a pack lacked here.
    pub fn is_lifted_natively(&self) -> bool {
        match self {
            Self::CompiledProgram { .. } | Self::SystemCall { .. } | Self::Starter { .. } => true,
            Self::Header { name } => !name.starts_with("hip/"),
            Self::HostProgram { name } => name.starts_with("python") || name == "ld",
            _ => false,
        }
    }
}

impl From<Unsupported> for Halt {
    fn from(unsupported: Unsupported) -> Self {
        Halt::Unsupported(unsupported)
    }
}

impl fmt::Display for Unsupported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tool { name } => write!(f, "the toolchain has no {name}"),
            Self::Target { name } => write!(f, "the toolchain has no {name} target"),
            Self::HostProgram { name } => {
                write!(f, "{name} is a host program, which the sandbox lacks")
            }
            Self::CompiledProgram { path } => {
                write!(f, "the sandbox cannot execute the compiled program {path}")
            }
            Self::Input { path } => write!(f, "the input {path} was not supplied"),
            Self::Header { name } => write!(
                f,
                "the test includes <{name}>, which the sandbox cannot supply here"
            ),
            Self::DeviceFunction { name } => write!(
                f,
                "the sandbox's device libraries are empty, and the test calls {name}"
            ),
            Self::SystemCall { name } => write!(f, "a tool needs {name}, which the sandbox lacks"),
            Self::Starter { ability } => write!(f, "the starter's clang cannot {ability}"),
            Self::Setting { what } => {
                write!(f, "the test fails here, but repro does not know {what}")
            }
            Self::Syntax { what } => write!(f, "the sandbox's shell does not have {what}"),
            Self::Limit { limit, value } => {
                let mebibytes = value >> 20;
                match limit {
                    Limit::Memory => write!(f, "a tool reached the {mebibytes} MiB memory limit"),
                    Limit::Output => write!(f, "output reached the {mebibytes} MiB limit"),
                    Limit::Files => write!(f, "files reached the {mebibytes} MiB size limit"),
                    Limit::Processes => {
                        write!(f, "processes and threads reached the limit of {value}")
                    }
                    Limit::Depth => write!(f, "processes reached the depth limit of {value}"),
                }
            }
        }
    }
}
