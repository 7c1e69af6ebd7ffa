//! The names of LLVM's tools.

/// What nearly every lit test needs besides the tool under test.
pub const TEST_TOOLS: [&str; 4] = ["FileCheck", "count", "not", "split-file"];

/// The programs of a complete pack, as far as a release has them. Those that load or run code, such
/// as lli and llvm-jitlink, cannot work in wasm.
pub(crate) const ALL_TOOLS: &str = "FileCheck apinotes-test c-index-test clang clang-check clang-diff \
    clang-extdef-mapping clang-format clang-import-test clang-installapi clang-linker-wrapper \
    clang-nvlink-wrapper clang-offload-bundler clang-offload-packager clang-refactor clang-scan-deps \
    clang-sycl-linker count diagtool dsymutil llc lld llvm-ar llvm-as llvm-bcanalyzer llvm-cat \
    llvm-cfi-verify llvm-cgdata llvm-cov llvm-ctxprof-util llvm-cvtres llvm-cxxdump llvm-cxxfilt \
    llvm-cxxmap llvm-debuginfo-analyzer llvm-diff llvm-dis llvm-dwarfdump llvm-dwarfutil llvm-dwp \
    llvm-extract llvm-gsymutil llvm-ifs llvm-ir2vec llvm-libtool-darwin llvm-link llvm-lipo llvm-lto \
    llvm-lto2 llvm-mc llvm-mca llvm-ml llvm-modextract llvm-mt llvm-nm llvm-objcopy llvm-objdump \
    llvm-offload-binary llvm-offload-wrapper llvm-opt-report llvm-pdbutil llvm-profdata llvm-profgen \
    llvm-rc llvm-readobj llvm-readtapi llvm-reduce llvm-remarkutil llvm-sim llvm-size llvm-split \
    llvm-stress llvm-strings llvm-symbolizer llvm-tblgen llvm-tli-checker llvm-undname llvm-xray not \
    obj2yaml opt sancov sanstats split-file verify-uselistorder yaml-bench yaml2obj";

/// Tools that answer to further names.
pub(crate) const ALIASES: &[(&str, &[&str])] = &[
    ("clang", &["clang++", "clang-cl", "clang-cpp", "clang-dxc"]),
    ("lld", &["ld.lld", "ld64.lld", "lld-link", "wasm-ld"]),
    ("llvm-ar", &["llvm-dlltool", "llvm-lib", "llvm-ranlib"]),
    (
        "llvm-objcopy",
        &["llvm-bitcode-strip", "llvm-install-name-tool", "llvm-strip"],
    ),
    ("llvm-ml", &["llvm-ml64"]),
    ("llvm-objdump", &["llvm-otool"]),
    ("llvm-rc", &["llvm-windres"]),
    ("llvm-readobj", &["llvm-readelf"]),
    ("llvm-symbolizer", &["llvm-addr2line"]),
];

/// The tool that must be built to get `name`.
pub(crate) fn program_of(name: &str) -> &str {
    if name
        .strip_prefix("clang-")
        .is_some_and(|major| major.parse::<u32>().is_ok())
    {
        return "clang";
    }
    let owner = ALIASES.iter().find(|(_, aliases)| aliases.contains(&name));
    owner.map_or(name, |(program, _)| program)
}
