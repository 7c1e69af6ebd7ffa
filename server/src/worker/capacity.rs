//! How much a worker takes on at once.

use std::num::NonZero;

use repro_sandbox::Limits;

/// A worker runs `slots` tasks at once, each on `threads` threads of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capacity {
    pub slots: usize,
    pub threads: usize,
}

impl Capacity {
    /// This machine's memory in bytes, or its container's if that is less.
    pub fn machine_memory() -> u64 {
        // SAFETY: `sysconf` only reads a setting, and takes any name.
        let setting = |name| u64::try_from(unsafe { libc::sysconf(name) }).unwrap_or(0);
        let physical = setting(libc::_SC_PHYS_PAGES) * setting(libc::_SC_PAGESIZE);
        let container = std::fs::read_to_string("/sys/fs/cgroup/memory.max").unwrap_or_default();
        physical.min(container.trim().parse().unwrap_or(u64::MAX))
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
