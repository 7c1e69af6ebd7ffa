//! The names of LLVM's tools and back ends, whichever of them a toolchain has.

use crate::{Description, Unsupported};

/// Each back end, with how its architectures' names start. The first match wins.
const TARGETS: &[(&str, &[&str])] = &[
    ("AArch64", &["aarch64", "arm64"]),
    ("AMDGPU", &["amdgcn", "amdgpu", "r600"]),
    ("ARC", &["arc"]),
    ("ARM", &["arm", "thumb", "xscale"]),
    ("AVR", &["avr"]),
    ("BPF", &["bpf"]),
    ("CSKY", &["csky"]),
    ("DirectX", &["dxil"]),
    ("Hexagon", &["hexagon"]),
    ("Lanai", &["lanai"]),
    ("LoongArch", &["loongarch"]),
    ("M68k", &["m68k"]),
    ("Mips", &["mips"]),
    ("MSP430", &["msp430"]),
    ("NVPTX", &["nvptx"]),
    ("PowerPC", &["powerpc", "ppc"]),
    ("RISCV", &["riscv"]),
    ("Sparc", &["sparc"]),
    ("SPIRV", &["spirv"]),
    ("SystemZ", &["s390x", "systemz"]),
    ("VE", &["ve"]),
    ("WebAssembly", &["wasm"]),
    ("X86", &["x86", "amd64", "i386", "i486", "i586", "i686"]),
    ("XCore", &["xcore"]),
    ("Xtensa", &["xtensa"]),
];

/// How the names of most tools start.
const FAMILIES: [&str; 5] = ["llvm-", "clang-", "mlir-", "flang-", "fir-"];

/// The other tools.
const OTHER_TOOLS: &[&str] = &[
    "FileCheck",
    "apinotes-test",
    "bbc",
    "bugpoint",
    "c-index-test",
    "cir-opt",
    "clang",
    "clang++",
    "clangd",
    "count",
    "diagtool",
    "dsymutil",
    "flang",
    "hmaptool",
    "ld.lld",
    "ld64.lld",
    "llc",
    "lld",
    "lld-link",
    "lli",
    "not",
    "obj2yaml",
    "opt",
    "sancov",
    "sanstats",
    "split-file",
    "tco",
    "verify-uselistorder",
    "wasm-ld",
    "yaml-bench",
    "yaml2obj",
];

/// Programs of a developer's machine that LLVM's tools start.
const HOST_PROGRAMS: &[&str] = &[
    "ar",
    "as",
    "fatbinary",
    "g++",
    "gcc",
    "ld",
    "ld.bfd",
    "ld.gold",
    "link.exe",
    "lipo",
    "llvm-spirv",
    "nvlink",
    "objcopy",
    "ptxas",
    "python",
    "python3",
    "spirv-as",
    "spirv-link",
    "spirv-val",
];

/// The back end that serves a triple or an `-march` name, if LLVM has one.
pub fn target_of(triple: &str) -> Option<&'static str> {
    let architecture = triple.split('-').next()?;
    // A name as short as "ve" starts many a made-up one.
    let matches = |start: &&str| {
        let rest = architecture.strip_prefix(start);
        rest.is_some_and(|rest| rest.is_empty() || !matches!(*start, "ve" | "arc"))
    };
    let target = TARGETS
        .iter()
        .find(|(_, starts)| starts.iter().any(matches));
    target.map(|(name, _)| *name)
}

/// The names of all of LLVM's back ends.
pub fn targets() -> impl Iterator<Item = &'static str> {
    TARGETS.iter().map(|(name, _)| *name)
}

/// How the names of a back end's architectures start.
pub fn architectures(target: &str) -> &'static [&'static str] {
    let found = TARGETS.iter().find(|(name, _)| *name == target);
    found.map_or(&[], |(_, starts)| starts)
}

pub fn is_tool(name: &str) -> bool {
    let family = FAMILIES.iter().find_map(|start| name.strip_prefix(start));
    let in_family = family.is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    (in_family && !HOST_PROGRAMS.contains(&name)) || OTHER_TOOLS.contains(&name)
}

/// Whether it is one of clang's programs other than the compiler.
pub(crate) fn is_clang_tool(name: &str) -> bool {
    let own = name.strip_prefix("clang-").filter(|_| is_tool(name));
    own.is_some_and(|own| !own.contains('.') && !matches!(own, "cl" | "cpp" | "dxc"))
        || matches!(name, "c-index-test" | "clangd" | "diagtool" | "hmaptool")
}

/// Says so if `name` is a real program that `toolchain` does not have.
pub(crate) fn lacks(toolchain: Option<&Description>, name: &str) -> Option<Unsupported> {
    if toolchain.is_some_and(|toolchain| toolchain.has_tool(name)) {
        None
    } else if is_tool(name) {
        Some(Unsupported::Tool { name: name.into() })
    } else {
        let name = HOST_PROGRAMS
            .iter()
            .find(|known| known.trim_end_matches(".exe") == name.trim_end_matches(".exe"))?
            .to_string();
        Some(Unsupported::HostProgram { name })
    }
}
