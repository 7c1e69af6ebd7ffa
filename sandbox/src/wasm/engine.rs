use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock};

use wasmtime::{
    Config, Engine, OptLevel, RegallocAlgorithm, Result, Strategy, WasmBacktraceDetails,
    WasmFeatures, format_err,
};

use super::memory::{self, SlotProvider};
use crate::threads::WASM_STACK;

const BACKTRACE_FRAMES: NonZeroUsize = NonZeroUsize::new(128).expect("not zero");

/// Which compiler makes the native code. Both give the same results, at different speeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    /// Winch: ready in seconds.
    Quick,
    /// Cranelift.
    Optimized,
}

impl Tier {
    pub fn engine(self) -> Result<&'static Engine> {
        static QUICK: LazyLock<Result<Engine>> = LazyLock::new(|| engine(Strategy::Winch));
        static OPTIMIZED: LazyLock<Result<Engine>> = LazyLock::new(|| engine(Strategy::Cranelift));
        let engine = match self {
            Self::Quick => &*QUICK,
            Self::Optimized => &*OPTIMIZED,
        };
        engine.as_ref().map_err(|error| format_err!("{error:#}"))
    }

    /// Whether this machine can use it. Winch needs a recent x86 processor.
    pub fn is_available(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            return true;
        }
        self == Self::Optimized
    }

    /// How many bytes of a module one core compiles in a second, roughly.
    pub fn speed(self) -> f64 {
        match self {
            Self::Quick => 2e7,
            Self::Optimized => 2e6,
        }
    }
}

fn engine(strategy: Strategy) -> Result<Engine> {
    let mut config = Config::new();
    config
        .strategy(strategy)
        .cranelift_nan_canonicalization(true)
        .max_wasm_stack(WASM_STACK)
        .async_stack_size(WASM_STACK)
        .wasm_backtrace_max_frames(Some(BACKTRACE_FRAMES))
        .wasm_backtrace_details(WasmBacktraceDetails::Disable)
        .generate_address_map(false)
        .native_unwind_info(false)
        .debug_symbols(false)
        .macos_use_mach_ports(false)
        // A full table saves a test in each virtual call. Winch cannot do without the test.
        .table_lazy_init(strategy == Strategy::Winch)
        // `polling` does not follow the jumps of these.
        .wasm_features(
            WasmFeatures::TAIL_CALL | WasmFeatures::FUNCTION_REFERENCES | WasmFeatures::GC,
            false,
        )
        .memory_init_cow(false)
        .memory_may_move(false)
        .memory_reservation(memory::ADDRESSABLE as u64)
        .memory_guard_size(memory::GUARD_AFTER as u64)
        .guard_before_linear_memory(false)
        .with_host_memory(Arc::new(SlotProvider));
    // Cranelift still compiles a short entry routine for each function in the table.
    if strategy == Strategy::Winch {
        config
            .cranelift_opt_level(OptLevel::None)
            .cranelift_regalloc_algorithm(RegallocAlgorithm::SinglePass);
    }
    Engine::new(&config)
}
