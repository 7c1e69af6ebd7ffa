//! Measures what a jail uses. An ordinary user has no control group to do that, the sanitizers
//! cannot live with a limit on address space, and Linux exempts root from the one on processes.

use std::io::Read;
use std::os::fd::OwnedFd;

use rustix::fs::{Dir, Mode, OFlags};

use super::root::Root;
use crate::{Limit, Limits, Unsupported};

/// How many processes and threads a jail may have at once.
const MAX_TASKS: u64 = 1024;
/// What an entry counts towards the limit on files, so that empty files cannot fill the host.
const ENTRY_COST: u64 = 1024;
/// What a socket counts as memory, for the buffers that Linux keeps for it.
const SOCKET_COST: u64 = 512 << 10;

/// The use of one jail while one program runs.
pub struct Usage {
    limits: Limits,
    /// What the processes that wait for this jail hold.
    memory_above: u64,
    /// What this jail held when it was last measured.
    pub memory: u64,
    /// No fewer than the jail has.
    tasks: u64,
    sockets: u64,
    /// The length of all anonymous shared mappings, and the host's shared memory before the first.
    shared: Option<(u64, u64)>,
}

impl Usage {
    pub fn new(limits: Limits, memory_above: u64) -> Self {
        Self {
            limits,
            memory_above,
            memory: 0,
            tasks: 0,
            sockets: 0,
            shared: None,
        }
    }

    pub fn add_task(&mut self, root: &Root) -> Result<(), Unsupported> {
        if self.tasks >= MAX_TASKS {
            self.tasks = measure(root).1;
        }
        self.tasks += 1;
        within(Limit::Processes, self.tasks, MAX_TASKS)
    }

    pub fn add_socket(&mut self) -> Result<(), Unsupported> {
        self.sockets += 1;
        within(
            Limit::Memory,
            self.sockets * SOCKET_COST,
            self.limits.memory,
        )
    }

    pub fn add_shared_mapping(&mut self, length: u64) {
        let (total, _) = self
            .shared
            .get_or_insert_with(|| (0, shared_memory_of_host()));
        *total = total.saturating_add(length);
    }

    pub fn check_memory(&mut self, root: &Root) -> Result<(), Unsupported> {
        // Shared pages need not be resident in any process, so only the host's total shows them.
        let shared = self.shared.map_or(0, |(total, before)| {
            total.min(shared_memory_of_host().saturating_sub(before))
        });
        let (private, tasks) = measure(root);
        self.memory = self.memory_above + private + shared + self.sockets * SOCKET_COST;
        within(Limit::Memory, self.memory, self.limits.memory)?;
        // Calls that were let through together may each have been counted too early.
        within(Limit::Processes, tasks, MAX_TASKS)
    }

    /// `supplied` bytes are the test's inputs, which are free.
    pub fn check_files(&self, root: &Root, supplied: u64) -> Result<(), Unsupported> {
        let used = match root.space() {
            Ok(space) if space.f_bfree > 0 => {
                (space.f_blocks - space.f_bfree) * space.f_bsize as u64
                    + (space.f_files - space.f_ffree) * ENTRY_COST
            }
            _ => u64::MAX,
        };
        within(
            Limit::Files,
            used.saturating_sub(supplied),
            self.limits.files,
        )
    }
}

fn within(limit: Limit, used: u64, value: u64) -> Result<(), Unsupported> {
    (used <= value)
        .then_some(())
        .ok_or(Unsupported::Limit { limit, value })
}

/// The bytes of private memory that the jail's processes hold, and the number of their threads.
fn measure(root: &Root) -> (u64, u64) {
    let (mut memory, mut tasks) = (0, 0);
    for process in numbers_in(&root.processes, ".").filter(|process| process != "1") {
        let mut status = read(&root.processes, &format!("{process}/status"));
        tasks += field(&status, "\nThreads:").unwrap_or(0);
        // A process whose first thread has ended shows its memory only in the others.
        if field(&status, "\nRssAnon:").is_none() {
            let threads = numbers_in(&root.processes, &format!("{process}/task"));
            let mut all = threads
                .map(|thread| read(&root.processes, &format!("{process}/task/{thread}/status")));
            status = all
                .find(|status| field(status, "\nRssAnon:").is_some())
                .unwrap_or_default();
        }
        let sizes =
            ["\nRssAnon:", "\nVmSwap:", "\nVmPTE:"].map(|name| field(&status, name).unwrap_or(0));
        memory += sizes.iter().sum::<u64>() << 10;
    }
    (memory, tasks)
}

fn numbers_in(parent: &OwnedFd, folder: &str) -> impl Iterator<Item = String> + use<> {
    let folder = rustix::fs::openat(
        parent,
        folder,
        OFlags::DIRECTORY | OFlags::CLOEXEC,
        Mode::empty(),
    );
    let entries = folder
        .and_then(Dir::new)
        .into_iter()
        .flatten()
        .map_while(Result::ok);
    let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
    names.filter(|name| name.starts_with(|first: char| first.is_ascii_digit()))
}

/// Empty if the process has ended.
fn read(parent: &OwnedFd, file: &str) -> String {
    let mut bytes = Vec::with_capacity(4096);
    if let Ok(file) = rustix::fs::openat(parent, file, OFlags::CLOEXEC, Mode::empty()) {
        let _ = std::fs::File::from(file).read_to_end(&mut bytes);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

fn field(status: &str, name: &str) -> Option<u64> {
    status
        .split_once(name)?
        .1
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}

fn shared_memory_of_host() -> u64 {
    let text = std::fs::read_to_string("/proc/meminfo").unwrap_or_default();
    field(&text, "\nShmem:").unwrap_or(0) << 10
}
