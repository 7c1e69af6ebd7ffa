use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock};

use wasmtime::{Config, Engine, WasmBacktraceDetails};

use super::memory::{self, SlotProvider};

/// The native stack that one process may use. LLVM's own data is on a stack in its memory.
pub const WASM_STACK: usize = 32 << 20;
const BACKTRACE_FRAMES: NonZeroUsize = NonZeroUsize::new(128).expect("not zero");

pub static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
    let mut config = Config::new();
    config
        .cranelift_nan_canonicalization(true)
        .max_wasm_stack(WASM_STACK)
        .async_stack_size(WASM_STACK)
        .wasm_backtrace_max_frames(Some(BACKTRACE_FRAMES))
        .wasm_backtrace_details(WasmBacktraceDetails::Disable)
        .generate_address_map(false)
        .native_unwind_info(false)
        .debug_symbols(false)
        .macos_use_mach_ports(false)
        .memory_init_cow(false)
        .memory_may_move(false)
        .memory_reservation(memory::ADDRESSABLE as u64)
        .memory_guard_size(memory::GUARD_AFTER as u64)
        .guard_before_linear_memory(false)
        .with_host_memory(Arc::new(SlotProvider));
    Engine::new(&config).expect("the engine's settings are valid")
});
