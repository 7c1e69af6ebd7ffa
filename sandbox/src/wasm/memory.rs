//! A process's linear memory, laid out like a native one and reused by the next process.
//!
//! From address 0: a guard that makes null pointers and stack overflows trap, the stack, the
//! constants mapped read-only from the image, then the variables and the heap. Restoring a slot
//! copies only the variables and clears only the heap that was used, so a warm start takes no
//! page fault.

use std::cell::{Cell, UnsafeCell};
use std::ffi::c_void;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize, compiler_fence};

use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};
use serde::{Deserialize, Serialize};
use wasmtime::{LinearMemory, MemoryCreator, MemoryRequest};

pub const WASM_PAGE: usize = 64 << 10;
pub const ADDRESSABLE: usize = 4 << 30;
pub const GUARD_AFTER: usize = 32 << 20;
/// The heap becomes accessible in steps of one huge page.
const HUGE_PAGE: usize = 2 << 20;
const RESERVATION: usize = ADDRESSABLE + GUARD_AFTER + HUGE_PAGE;
/// How much of the heap and of the stack stays resident between processes.
const HEAP_KEPT: usize = 64 << 20;
const STACK_KEPT: usize = 256 << 10;
const WRITABLE: MprotectFlags = MprotectFlags::READ.union(MprotectFlags::WRITE);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layout {
    /// How many bytes from address 0 are inaccessible. The stack follows them.
    pub null_guard: usize,
    /// The constants. The stack ends where they start, and the variables start where they end.
    pub read_only: Range<usize>,
    pub initial_size: usize,
}

/// The address space of one process at a time.
pub struct Slot {
    mapping: usize,
    base: usize,
    layout: Layout,
    /// The size that the guest sees, and the same rounded up.
    size: AtomicUsize,
    accessible: AtomicUsize,
    /// Whether the host, rather than wasm code, is using the memory.
    in_host: AtomicBool,
    /// Whether the protections were changed, so that the slot cannot be used again.
    spoiled: AtomicBool,
}

impl Slot {
    /// `constants` holds the bytes of `layout.read_only`.
    pub fn new(layout: &Layout, constants: &File) -> io::Result<Self> {
        let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
        // SAFETY: a new mapping at an address that the system picks overlaps nothing.
        let mapping = unsafe {
            mm::mmap_anonymous(std::ptr::null_mut(), RESERVATION, ProtFlags::empty(), flags)?
        } as usize;
        let Range { start, end } = layout.read_only;
        let slot = Self {
            mapping,
            base: mapping.next_multiple_of(HUGE_PAGE),
            layout: layout.clone(),
            size: AtomicUsize::new(layout.initial_size),
            accessible: AtomicUsize::new(end),
            in_host: AtomicBool::new(false),
            spoiled: AtomicBool::new(false),
        };
        slot.protect(layout.null_guard..start, WRITABLE)?;
        if start < end {
            let flags = MapFlags::PRIVATE | MapFlags::FIXED;
            // SAFETY: the range lies in this slot's reservation, which nothing uses yet.
            unsafe {
                mm::mmap(
                    slot.at(start),
                    end - start,
                    ProtFlags::READ,
                    flags,
                    constants,
                    0,
                )?
            };
        }
        slot.prefer_huge_pages(end..ADDRESSABLE);
        Ok(slot)
    }

    /// Makes the slot as new: `size` bytes long, with `variables` after the constants.
    ///
    /// # Safety
    /// No process may run in the slot, and it must not be spoiled.
    pub unsafe fn restore(&self, variables: &[u8], size: usize) -> io::Result<()> {
        let start = self.layout.read_only.end;
        let used = self.accessible.load(SeqCst);
        assert!(start + variables.len() <= size && size <= ADDRESSABLE);
        self.extend(size)?;
        // SAFETY: no process runs in the slot, and every range is writable: the stack always, and
        // the rest up to `accessible`, which is at least `used` and `size`.
        unsafe {
            if used > start {
                self.clear(self.layout.null_guard..self.deep_stack().start);
                self.clear(self.deep_stack().end..self.layout.read_only.start);
                self.clear(start + variables.len()..used);
            }
            std::ptr::copy_nonoverlapping(
                variables.as_ptr(),
                self.at(start).cast(),
                variables.len(),
            );
        }
        let end = size.next_multiple_of(HUGE_PAGE);
        self.accessible.store(end, SeqCst);
        self.protect(end..used, MprotectFlags::empty())
    }

    pub fn size(&self) -> usize {
        self.size.load(SeqCst)
    }

    pub fn set_size(&self, size: usize) {
        self.size.store(size, SeqCst);
    }

    /// Gives back what an ended process used beyond the usual. Returns whether the slot can be
    /// used again.
    ///
    /// # Safety
    /// No process may run in the slot.
    pub unsafe fn release(&self) -> bool {
        let kept = (self.layout.initial_size + HEAP_KEPT).next_multiple_of(HUGE_PAGE);
        let used = self.accessible.fetch_min(kept, SeqCst);
        // SAFETY: the caller's promise.
        let discard = |range, protection| unsafe { self.discard(range, protection) }.is_ok();
        let discarded = !self.is_spoiled()
            && discard(self.deep_stack(), ProtFlags::READ | ProtFlags::WRITE)
            && discard(kept..used, ProtFlags::empty());
        self.prefer_huge_pages(kept..used);
        discarded
    }

    /// Takes the whole memory away, so that the process traps at its next access.
    pub fn revoke(&self) {
        self.spoiled.store(true, SeqCst);
        // A failure leaves the process running until the watchdog's next try.
        let _ = self.protect(0..ADDRESSABLE, MprotectFlags::empty());
    }

    pub fn is_spoiled(&self) -> bool {
        self.spoiled.load(SeqCst)
    }

    /// Runs host code that follows the guest's pointers. If one was bad, the slot is spoiled
    /// afterwards and the process must end.
    ///
    /// The memory is lent as cells. Unlike a plain slice, they do not tell the compiler that every
    /// byte can be read at any time, so it makes no access of its own and moves none out of the call.
    ///
    /// # Safety
    /// A fault on this thread must reach [`Self::absorb_fault`], and no wasm code may run in the slot.
    pub unsafe fn lend<T>(&self, use_memory: impl FnOnce(&[UnsafeCell<u8>]) -> T) -> T {
        self.in_host.store(true, Relaxed);
        compiler_fence(SeqCst);
        // SAFETY: the range is mapped while the slot lives. An access to a page that is protected,
        // or that the watchdog revokes meanwhile, completes once its fault has been absorbed.
        let cells = unsafe { std::slice::from_raw_parts(self.at(0).cast(), self.size()) };
        let result = use_memory(cells);
        compiler_fence(SeqCst);
        self.in_host.store(false, Relaxed);
        result
    }

    /// Lets a host call that faulted on this memory finish, since only wasm code can trap.
    /// It runs in a signal handler.
    pub fn absorb_fault(&self, address: usize) -> bool {
        let offset = address.wrapping_sub(self.base);
        if offset >= ADDRESSABLE || !self.in_host.load(SeqCst) {
            return false;
        }
        self.spoiled.store(true, SeqCst);
        self.protect(0..ADDRESSABLE, WRITABLE).is_ok()
    }

    /// Runs `instantiate`, giving this slot to the instance that it makes.
    pub fn provide<T>(self: &Arc<Self>, instantiate: impl FnOnce() -> T) -> T {
        NEXT_SLOT.set(Some(self.clone()));
        let instance = instantiate();
        NEXT_SLOT.set(None);
        instance
    }

    /// The part of the stack that few processes touch, so that discarding it is seldom any work.
    /// Freeing a page would interrupt every other core. Loops store to the page below it.
    fn deep_stack(&self) -> Range<usize> {
        let (bottom, top) = (self.layout.null_guard, self.layout.read_only.start);
        let end = top.saturating_sub(STACK_KEPT).max(bottom);
        end.min(bottom + WASM_PAGE)..end
    }

    fn extend(&self, size: usize) -> io::Result<()> {
        let end = size.next_multiple_of(HUGE_PAGE);
        self.protect(self.accessible.fetch_max(end, SeqCst)..end, WRITABLE)
    }

    fn at(&self, offset: usize) -> *mut c_void {
        (self.base + offset) as *mut c_void
    }

    /// # Safety
    /// The range must be writable and not in use.
    unsafe fn clear(&self, range: Range<usize>) {
        // SAFETY: the caller's promise.
        unsafe {
            self.at(range.start)
                .cast::<u8>()
                .write_bytes(0, range.len())
        }
    }

    fn protect(&self, range: Range<usize>, flags: MprotectFlags) -> io::Result<()> {
        if !range.is_empty() {
            // SAFETY: the range lies in this slot's reservation. A fault on it is a trap in wasm
            // code, and is absorbed in host code.
            unsafe { mm::mprotect(self.at(range.start), range.len(), flags)? };
        }
        Ok(())
    }

    /// # Safety
    /// The range must not be in use.
    unsafe fn discard(&self, range: Range<usize>, protection: ProtFlags) -> io::Result<()> {
        if !range.is_empty() {
            let flags = MapFlags::PRIVATE | MapFlags::FIXED | MapFlags::NORESERVE;
            // SAFETY: the range lies in this slot's reservation, and nothing uses it.
            unsafe { mm::mmap_anonymous(self.at(range.start), range.len(), protection, flags)? };
        }
        Ok(())
    }

    fn prefer_huge_pages(&self, range: Range<usize>) {
        prefer_huge_pages(self.at(range.start).cast(), range.len());
    }
}

/// Asks for fewer page faults and fewer misses in address translation.
pub fn prefer_huge_pages(start: *const u8, length: usize) {
    #[cfg(target_os = "linux")]
    // SAFETY: this advice changes no content. A kernel may refuse it, at a cost in speed alone.
    let _ = unsafe { mm::madvise(start.cast_mut().cast(), length, mm::Advice::LinuxHugepage) };
}

impl Drop for Slot {
    fn drop(&mut self) {
        // SAFETY: every instance that used the slot held it, so none is left.
        let _ = unsafe { mm::munmap(self.mapping as *mut c_void, RESERVATION) };
    }
}

thread_local! {
    /// wasmtime asks for a memory without saying for which store.
    static NEXT_SLOT: Cell<Option<Arc<Slot>>> = const { Cell::new(None) };
}

pub struct SlotProvider;

// SAFETY: a slot reserves the address range and guard that the engine is configured with. Its
// content is the module's own data, which `rewrite` took out of the module.
unsafe impl MemoryCreator for SlotProvider {
    fn new_memory(&self, request: &MemoryRequest) -> wasmtime::Result<Box<dyn LinearMemory>> {
        assert!(request.reserved_size_in_bytes() <= ADDRESSABLE);
        assert!(request.guard_size_in_bytes() <= GUARD_AFTER);
        let slot = NEXT_SLOT.take();
        let slot =
            slot.ok_or_else(|| wasmtime::format_err!("a module may have only one memory"))?;
        Ok(Box::new(SlotMemory(slot)))
    }
}

struct SlotMemory(Arc<Slot>);

// SAFETY: the base never moves, and everything past the accessible part faults.
unsafe impl LinearMemory for SlotMemory {
    fn byte_size(&self) -> usize {
        self.0.size()
    }

    fn byte_capacity(&self) -> usize {
        ADDRESSABLE
    }

    fn grow_to(&mut self, size: usize) -> wasmtime::Result<()> {
        self.0.extend(size)?;
        self.0.set_size(size);
        Ok(())
    }

    fn as_ptr(&self) -> *mut u8 {
        self.0.at(0).cast()
    }
}
