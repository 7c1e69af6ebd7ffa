//! Starts whatever a path names: a tool, a utility, a script or a compiled program.

use std::sync::Arc;

use bytes::Bytes;

use super::{interpreter, utilities};
use crate::description::Description;
use crate::fs::{FileKind, FsError, path};
use crate::process::{Executor, Exit, Launch, ORACLE, TOOL, ToolRunner, UTILITY};
use crate::step::StepState;
use crate::toolchain::Runners;
use crate::{Halt, Limit, Toolchain, Unsupported, diagnosis, libraries, llvm, starter};

const MAX_SCRIPT: u64 = 1 << 20;

/// The host's answer to a question about a file's content.
pub type Oracle = Arc<dyn Fn(&[u8]) -> bool + Send + Sync>;

/// The programs of one sandbox.
#[derive(Clone, Default)]
pub struct Programs {
    pub toolchain: Option<Arc<Toolchain>>,
    pub runners: Option<Runners>,
    pub oracle: Option<Oracle>,
}

impl Executor for Programs {
    fn execute(
        &self,
        step: &Arc<StepState>,
        mut launch: Launch,
    ) -> Result<Result<Exit, FsError>, Halt> {
        step.check()?;
        let host = step.fs().host;
        for place in [&mut launch.path, &mut launch.folder] {
            *place = host.read(place).into_owned();
        }
        let is_bare = !launch.path.ends_with(host.program_suffix());
        if is_bare && step.fs().metadata(&launch.path).is_err() {
            launch.path += host.program_suffix();
        }
        if launch.depth >= step.limits.depth {
            return Err(Halt::from(Unsupported::Limit {
                limit: Limit::Depth,
                value: step.limits.depth.into(),
            }));
        }
        let runner = |pick: fn(&Runners) -> Option<&Arc<dyn ToolRunner>>| {
            self.runners.as_ref().and_then(pick)
        };
        let content = match read_program(step, &launch.path) {
            Ok(content) => content,
            Err(error) => {
                match llvm::lacks(self.description(), &host.program_name(&launch.path)) {
                    Some(tool @ Unsupported::Tool { .. }) => return Err(tool.into()),
                    Some(host_program) if launch.depth > 0 => step.raise_doubt(host_program),
                    _ => {}
                }
                return step.check().map(|()| Err(error));
            }
        };
        let text = std::str::from_utf8(&content).unwrap_or_default();
        if let Some(tool) = text.strip_prefix(TOOL) {
            self.run_tool(runner(|it| Some(&it.tools)), step, tool, launch)
        } else if let Some(utility) = text.strip_prefix(UTILITY) {
            if let Some(description) = self.description() {
                diagnosis::examine_operands(step, description, &launch.arguments);
            }
            // These take a path apart, and print none.
            if matches!(utility, "cp" | "mv" | "ln" | "mkdir" | "rm" | "basename") {
                for word in &mut launch.arguments {
                    *word = host.read(word).into_owned();
                }
            }
            utilities::run(step, utility, launch).map(Ok)
        } else if let Some(oracle) = self.oracle.as_ref().filter(|_| text == ORACLE) {
            let file = launch.arguments.last().map_or("", String::as_str);
            let content = step.fs().read(&path::join(&launch.folder, file));
            Ok(content.map(|content| Exit::Code((!oracle(&content)).into())))
        } else if let jail @ Some(_) = runner(|it| it.programs.as_ref())
            && shell_script(text).is_none()
        {
            let name = path::file_name(&launch.path).to_owned();
            self.run_tool(jail, step, &name, launch)
        } else if let Some(script) = shell_script(text) {
            let first_line = script.lines().next().unwrap_or_default().split_whitespace();
            let flags = String::from_iter(first_line.filter(|word| word.starts_with('-')));
            interpreter::run_script(step, script, &flags, launch).map(Ok)
        } else if let Some(name) = interpreter_of(text) {
            Err(Unsupported::HostProgram { name: name.into() }.into())
        } else if content.is_empty() {
            // Driver tests fill fake install trees with empty programs, which Linux refuses too.
            Ok(Err(FsError::Invalid))
        } else {
            Err(Unsupported::CompiledProgram { path: launch.path }.into())
        }
    }
}

impl Programs {
    fn description(&self) -> Option<&Description> {
        self.toolchain.as_deref().map(Toolchain::description)
    }

    fn run_tool(
        &self,
        runner: Option<&Arc<dyn ToolRunner>>,
        step: &Arc<StepState>,
        tool: &str,
        mut launch: Launch,
    ) -> Result<Result<Exit, FsError>, Halt> {
        let (Some(description), Some(runner)) = (self.description(), runner) else {
            return Err(Unsupported::Tool { name: tool.into() }.into());
        };
        diagnosis::examine_launch(step, description, &launch.arguments);
        let stderr = launch.io.stderr.tap();
        let outer_folder = std::mem::replace(&mut step.fs().working_folder, launch.folder.clone());
        let wants_libraries = libraries::are_wanted(&launch.arguments);
        let started = runner.run(step, tool, launch)?;
        step.fs().working_folder = outer_folder;
        if let Ok(exit) = started {
            let stderr = stderr.text();
            starter::examine_messages(step, tool, &stderr);
            diagnosis::examine(step, description, exit, &stderr)?;
            if wants_libraries && !exit.is_success() {
                libraries::examine(&stderr)?;
            }
        }
        Ok(started)
    }
}

/// A file that is too large for a script is not read, since a native tool can have 100 MB.
fn read_program(step: &StepState, path: &str) -> Result<Bytes, FsError> {
    let mut fs = step.fs();
    let metadata = fs.metadata(path)?;
    if metadata.kind != FileKind::File || metadata.mode & 0o100 == 0 {
        return Err(FsError::Denied);
    }
    match metadata.size > MAX_SCRIPT {
        true => Ok(Bytes::from_static(b"\0")),
        false => fs.content(metadata.inode),
    }
}

/// The name of the program that a script's first line asks for.
fn interpreter_of(text: &str) -> Option<&str> {
    let first_line = text.strip_prefix("#!")?.lines().next().unwrap_or_default();
    let mut words = first_line.split_whitespace().map(path::file_name);
    Some(words.find(|word| *word != "env").unwrap_or_default())
}

fn shell_script(text: &str) -> Option<&str> {
    matches!(interpreter_of(text)?, "sh" | "bash").then_some(text)
}
