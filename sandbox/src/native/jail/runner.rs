//! Runs one test's programs, each in a jail that is idle.

use std::sync::{Arc, Mutex};

use super::bubblewrap::Jail;
use super::mirror::Mirror;
use super::supervisor::Supervisor;
use crate::fs::FsError;
use crate::native::installation::NativeFiles;
use crate::native::mounts::Bind;
use crate::process::{Exit, Launch, ToolRunner};
use crate::step::StepState;
use crate::{Halt, lock};

/// A jail's file system also holds the test's inputs, and what is written between two checks.
const SPARE_ROOM: u64 = 1 << 30;

struct Jails {
    files: NativeFiles,
    binds: Vec<Bind>,
    /// A test needs a second jail only for lines that run at once, or for a script in a program.
    idle: Mutex<Vec<(Jail, Mirror)>>,
}

/// The jails start when they are first needed, and end with the result.
pub fn runner(files: NativeFiles, binds: Vec<Bind>) -> Result<Arc<dyn ToolRunner>, String> {
    Ok(Arc::new(Jails {
        files,
        binds,
        idle: Mutex::default(),
    }))
}

impl ToolRunner for Jails {
    fn run(
        &self,
        step: &Arc<StepState>,
        _: &str,
        mut launch: Launch,
    ) -> Result<Result<Exit, FsError>, Halt> {
        for (name, value) in &self.files.environment {
            let set = launch.environment.entry(name.clone());
            set.and_modify(|own| {
                if name == "LD_LIBRARY_PATH" && !own.ends_with(value) {
                    own.extend([":", value]);
                }
            })
            .or_insert_with(|| value.clone());
        }
        let idle = lock(&self.idle).pop();
        let (jail, mut mirror) = match idle {
            Some(idle) => idle,
            None => {
                let size = step.limits.files.min(1 << 50) + SPARE_ROOM;
                let jail = Jail::start(self.files.bubblewrap.as_deref(), &self.binds, size);
                (
                    jail.map_err(Halt::Broken)?,
                    Mirror::new(Jail::fixtures(&self.binds)),
                )
            }
        };
        let ended = Supervisor::new(&jail, &mut mirror, step, &launch).run()?;
        lock(&self.idle).push((jail, mirror));
        Ok(ended)
    }
}
