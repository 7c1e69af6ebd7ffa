//! Threads with enough stack for LLVM's recursion.

use std::cell::Cell;
use std::io;

/// The native stack that one process may use. LLVM's own data is on a stack in its memory.
pub const WASM_STACK: usize = 32 << 20;
const STACK: usize = WASM_STACK + (16 << 20);

thread_local! {
    /// Whether this thread has a large stack that no process is using.
    static HAS_ROOM: Cell<bool> = const { Cell::new(false) };
}

/// A pool on whose threads tools start directly. On any other thread, each tool first starts a
/// thread of its own. With 0 `jobs` it has one thread for each core.
pub fn thread_pool(jobs: usize) -> io::Result<rayon::ThreadPool> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(jobs)
        .stack_size(STACK)
        .start_handler(|_| HAS_ROOM.set(true))
        .build()
        .map_err(io::Error::other)
}

pub(crate) fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> io::Result<T> {
    if HAS_ROOM.replace(false) {
        let result = work();
        HAS_ROOM.set(true);
        return Ok(result);
    }
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(STACK);
        let finished = builder.spawn_scoped(scope, work)?.join();
        Ok(finished.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
