//! What all the processes of one command line share.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use crate::deadline::Deadline;
use crate::fs::{FileSystem, Tree};
use crate::{Cancel, Halt, Limit, Limits, Listener, Unsupported, lock};

pub struct StepState {
    pub limits: Limits,
    /// Varies the random numbers from one run of a test to the next.
    pub seed: u64,
    pub deadline: Deadline,
    /// Whether the starter's clang has run.
    pub ran_starter: AtomicBool,
    pub listener: OnceLock<Arc<dyn Listener>>,
    fs: Arc<Mutex<FileSystem>>,
    number: u64,
    halt: OnceLock<Halt>,
    doubt: OnceLock<Unsupported>,
    nanoseconds: AtomicU64,
    processes: AtomicU64,
    output: AtomicU64,
}

impl StepState {
    /// How far the virtual clock moves each time that it is read.
    pub const TICK: Duration = Duration::from_micros(100);
    /// How far apart steps start on the virtual clock, so that later files are newer.
    const INTERVAL: Duration = Duration::from_secs(10);

    /// The clock and the seeds depend on `number` and `seed` alone, not on the steps that ran before.
    pub fn begin(
        fs: Arc<Mutex<FileSystem>>,
        number: u32,
        limits: Limits,
        cancel: Cancel,
        seed: u64,
    ) -> Arc<Self> {
        let now = FileSystem::EPOCH + Self::INTERVAL * number.saturating_add(1);
        let deadline = Deadline::after(limits.time, cancel);
        lock(&fs).begin_step(number.into(), now, deadline.clone());
        Arc::new(Self {
            limits,
            ran_starter: AtomicBool::new(false),
            listener: OnceLock::new(),
            seed,
            fs,
            number: number.into(),
            deadline,
            halt: OnceLock::new(),
            doubt: OnceLock::new(),
            nanoseconds: AtomicU64::new(now.as_nanos() as u64),
            processes: AtomicU64::new(0),
            output: AtomicU64::new(0),
        })
    }

    /// A step with no files, for running a module's constructors.
    pub fn detached() -> Arc<Self> {
        let fs = Arc::new(Mutex::new(FileSystem::new(Tree::new(), 0)));
        Self::begin(fs, 0, Limits::default(), Cancel::default(), 0)
    }

    pub fn fs(&self) -> MutexGuard<'_, FileSystem> {
        lock(&self.fs)
    }

    /// Records why the step must end, unless it already has a reason.
    pub fn halt(&self, halt: impl Into<Halt>) -> Halt {
        self.halt.get_or_init(|| halt.into()).clone()
    }

    /// Whether the step must end for something that it did.
    pub fn is_halted(&self) -> bool {
        if let Some(refusal) = self.fs().refusal() {
            self.halt(refusal);
        }
        self.halt.get().is_some()
    }

    /// Whether the step must end for its time or by request.
    pub fn is_interrupted(&self) -> bool {
        let passed = self.deadline.check();
        passed.map_err(|cause| self.halt(cause)).is_err()
    }

    pub fn check(&self) -> Result<(), Halt> {
        let _ = self.is_halted() || self.is_interrupted();
        self.halt.get().cloned().map_or(Ok(()), Err)
    }

    /// Records something missing that may or may not matter.
    pub fn raise_doubt(&self, doubt: Unsupported) {
        let _ = self.doubt.set(doubt);
    }

    pub fn doubt(&self) -> Option<Unsupported> {
        self.doubt.get().cloned()
    }

    /// Moves the virtual clock, and returns its time since 1970.
    pub fn advance(&self, duration: Duration) -> Duration {
        let step = duration.as_nanos() as u64;
        Duration::from_nanos(self.nanoseconds.fetch_add(step, Relaxed).wrapping_add(step))
    }

    /// The seed of the next process's random numbers.
    pub fn next_seed(&self) -> [u8; 16] {
        let process = self.processes.fetch_add(1, Relaxed);
        // Line numbers and counts of processes stay below 2^32, so no two seeds meet.
        (u128::from(self.number) << 64
            | u128::from(process)
            | u128::from(self.seed >> 32) << 96
            | u128::from(self.seed as u32) << 32)
            .to_le_bytes()
    }

    /// Counts bytes towards the output limit, and returns whether they fit.
    pub fn admit_output(&self, bytes: usize) -> bool {
        let total = self.output.fetch_add(bytes as u64, Relaxed) + bytes as u64;
        if total > self.limits.output {
            self.halt(Unsupported::Limit {
                limit: Limit::Output,
                value: self.limits.output,
            });
        }
        total <= self.limits.output
    }
}
