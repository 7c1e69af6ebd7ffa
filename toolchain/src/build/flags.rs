//! Every flag that shapes the guest's code. After a change, ninja rebuilds what it affects.

use std::path::{Path, PathBuf};

use repro_sandbox::Host;

use super::Request;
use super::workshop::Workshop;

pub const OPTIMIZATION: &str = "-O2";

const CODE: &str = "--target=wasm32-wasip1 -msimd128 -mno-bulk-memory -mno-bulk-memory-opt \
    -fno-vectorize -fno-slp-vectorize -fno-unroll-loops";

const DEFINES: &str = "-D_WASI_EMULATED_SIGNAL -D_WASI_EMULATED_MMAN -D_WASI_EMULATED_GETPID \
    -D_GNU_SOURCE -DCLANG_BUILD_STATIC";

/// What `--lto` adds to each compile. Calls of a virtual function that no class overrides become
/// direct. libc++ is already compiled, so the linker cannot know what overrides its classes.
const LTO: &str = "-flto=thin -fwhole-program-vtables -fno-split-lto-unit \
    -Xclang -flto-visibility-public-std";
/// And to the link. The cache lets an interrupted one resume.
///
/// A call that became direct gets the wrong wasm signature unless its target is imported. Only such
/// calls count as hot, so those are imported at any size, and a mismatch that remains is an error.
pub const LTO_LINK: &str = "--thinlto-cache-dir=lto-cache --fatal-warnings \
    -mllvm -mattr=-bulk-memory,-bulk-memory-opt \
    -mllvm -import-hot-multiplier=100000 -mllvm -import-hot-evolution-factor=0.7";

/// `guest/profile.c` takes the place of LLVM's own library for this.
pub const INSTRUMENT: &str = "-fprofile-generate -mllvm -vp-static-alloc=false \
    -mllvm -enable-name-compression=false";
/// A profile then fits a build in any folder.
pub const PROFILE_NAMES: &str = "-mllvm -static-func-full-module-prefix=false";

/// The C files of `guest/` that replace or complete parts of wasi-libc.
pub const GUEST_SOURCES: [&str; 2] = ["posix.c", "libm.c"];

/// Sources that need a flag of their own, and therefore no precompiled header.
pub const SPECIAL_SOURCES: [(&str, &str); 3] = [
    // With builtins, `sqrt` would become an instruction and skip `guest/libm.c`.
    ("/Analysis/ConstantFolding.cpp", "-fno-builtin"),
    ("/TargetParser/Host.cpp", TRIPLE_FROM_ENVIRONMENT),
    ("/Support/Host.cpp", TRIPLE_FROM_ENVIRONMENT),
];
const TRIPLE_FROM_ENVIRONMENT: &str = r#"-DLLVM_TARGET_TRIPLE_ENV="REPRO_DEFAULT_TRIPLE""#;

/// CMake options that are off in both the native and the guest build.
pub const OFF: &str = "LLVM_APPEND_VC_REV LLVM_ENABLE_BINDINGS LLVM_ENABLE_LIBEDIT \
    LLVM_ENABLE_LIBPFM LLVM_ENABLE_LIBXML2 LLVM_ENABLE_ONDISK_CAS LLVM_ENABLE_PLUGINS \
    LLVM_ENABLE_TELEMETRY LLVM_ENABLE_TERMINFO LLVM_ENABLE_WARNINGS LLVM_ENABLE_ZLIB \
    LLVM_ENABLE_ZSTD LLVM_INCLUDE_BENCHMARKS LLVM_INCLUDE_DOCS LLVM_INCLUDE_EXAMPLES \
    LLVM_INCLUDE_RUNTIMES LLVM_INCLUDE_TESTS CLANG_ENABLE_ARCMT CLANG_ENABLE_OBJC_REWRITER \
    CLANG_PLUGIN_SUPPORT";

/// CMake options of the guest build. The `HAVE_` ones correct what its probes would conclude.
/// Without `OPTIMIZE_DEPENDENCIES`, one of lld's generated headers waits for all LLVM to compile.
const GUEST_OPTIONS: &str = "CMAKE_SYSTEM_NAME=Linux CMAKE_SYSTEM_PROCESSOR=wasm32 \
    CMAKE_OPTIMIZE_DEPENDENCIES=ON \
    CMAKE_SKIP_RPATH=ON CMAKE_DISABLE_PRECOMPILE_HEADERS=ON CMAKE_EXPORT_COMPILE_COMMANDS=ON \
    LLVM_ENABLE_THREADS=OFF LLVM_ENABLE_PIC=OFF LLVM_ENABLE_UNWIND_TABLES=OFF \
    LLVM_VERSION_SUFFIX= LIBCXX_HARDENING_MODE=none CLANG_SPAWN_CC1=ON \
    HAVE_SIGALTSTACK=0 HAVE__UNWIND_BACKTRACE=0 HAVE_SBRK=0 \
    HAVE_POSIX_SPAWN=1 HAVE_DLOPEN=1 HAVE_DLADDR=1 HAVE_DLFCN_H=1";

pub fn words(text: &str) -> impl Iterator<Item = String> {
    text.split_whitespace().map(str::to_owned)
}

pub fn text(path: impl AsRef<Path>) -> String {
    path.as_ref().to_string_lossy().into_owned()
}

pub fn c(workshop: &Workshop) -> Vec<String> {
    let mut flags: Vec<_> = words(CODE).chain(words(DEFINES)).collect();
    flags.extend(words("-w -nostdlibinc"));
    for folder in [
        workshop.guest().join("include"),
        workshop.sysroot.join("include/wasm32-wasip1"),
    ] {
        flags.extend(["-isystem".to_owned(), text(folder)]);
    }
    // Assertions then name the same paths on every machine.
    flags.push(format!("-ffile-prefix-map={}/=", text(workshop.source())));
    flags.push(format!(
        "-ffile-prefix-map={}/=./out/build/",
        text(workshop.wasm())
    ));
    flags
}

pub fn cxx(workshop: &Workshop) -> Vec<String> {
    let mut flags = vec!["-fno-exceptions".to_owned()];
    for folder in [
        workshop.guest().join("libcxx"),
        workshop.sysroot.join("include/c++/v1"),
    ] {
        flags.extend(["-isystem".to_owned(), text(folder)]);
    }
    flags.extend(c(workshop));
    flags
}

pub fn libraries(workshop: &Workshop) -> [PathBuf; 4] {
    [
        "wasip1/libc++.a",
        "wasip1/libc++abi.a",
        "wasip1/libc.a",
        "unknown-wasip1/libclang_rt.builtins.a",
    ]
    .map(|name| workshop.sysroot.join(format!("lib/wasm32-{name}")))
}

pub fn guest_options(request: &Request) -> impl Iterator<Item = String> {
    let Request { variant, lto, .. } = *request;
    let mut cxx = vec![OPTIMIZATION];
    cxx.extend((!variant.assertions).then_some("-DNDEBUG"));
    cxx.extend(lto.then_some(LTO));
    let triple = Host::Linux.triple();
    let switch = |name: &str, is_on: bool| format!("{name}={}", if is_on { "ON" } else { "OFF" });
    words(GUEST_OPTIONS).chain([
        format!("LLVM_HOST_TRIPLE={triple}"),
        format!("LLVM_DEFAULT_TARGET_TRIPLE={triple}"),
        format!("CMAKE_C_FLAGS_RELEASE={OPTIMIZATION}"),
        format!("CMAKE_CXX_FLAGS_RELEASE={}", cxx.join(" ")),
        switch("CLANG_ENABLE_STATIC_ANALYZER", request.is_complete()),
        switch("LLVM_ENABLE_ASSERTIONS", variant.assertions),
        switch("LLVM_ENABLE_EXPENSIVE_CHECKS", variant.expensive_checks),
        switch("LLVM_REVERSE_ITERATION", variant.reverse_iteration),
    ])
}
