//! How much a worker takes on at once.

use std::num::NonZero;

use repro_sandbox::Limits;
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::{Error, Result};

/// A worker runs `slots` tasks at once, each on `threads` threads of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capacity {
    pub slots: usize,
    pub threads: usize,
}

impl Capacity {
    /// This machine's memory in bytes, or less if a container or a service manager has put this
    /// process into a control group with a limit.
    pub fn machine_memory() -> Result<u64> {
        let unknown = |error| {
            Error::Invalid(format!(
                "cannot tell how much memory there is: {error}; give --total-memory"
            ))
        };
        let (mut system, own) = (
            System::new().map_err(unknown)?,
            Pid::from_u32(std::process::id()),
        );
        system.refresh_memory();
        let only_own = ProcessesToUpdate::Some(&[own]);
        system.refresh_processes_specifics(only_own, false, ProcessRefreshKind::nothing());
        let group = system.process(own).and_then(Process::cgroup_limits);
        Ok(group.map_or(system.total_memory(), |limits| limits.total_memory))
    }

    /// The most that stays within `memory` bytes even if every thread reaches all of `limits`.
    /// Short tasks need a slot beside a long one, so there are two if memory allows.
    pub fn within(memory: u64, cores: NonZero<usize>, limits: &Limits) -> Self {
        let per_thread = limits.memory + limits.files + limits.output;
        let all_threads = usize::try_from(memory / per_thread).map_or(usize::MAX, |n| n.max(1));
        let threads = (all_threads / 2).clamp(1, cores.get());
        Self {
            slots: (all_threads / threads).min(cores.get() + 1),
            threads,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_at_their_limits_fit_in_memory() {
        let check = |gibibytes: u64, cores, slots, threads| {
            let cores = NonZero::new(cores).unwrap();
            let capacity = Capacity::within(gibibytes << 30, cores, &Limits::default());
            assert_eq!(capacity, Capacity { slots, threads });
        };
        check(2, 8, 1, 1);
        check(9, 8, 2, 1);
        check(32, 8, 2, 3);
        check(32, 2, 3, 2);
        check(512, 16, 7, 16);
    }
}
