"""Fills in a suite's lit.site.cfg.py.in, as CMake would for a build on x86-64 Linux."""

import re
from pathlib import Path

SUITES = ["llvm", "clang", "lld", "mlir"]
TRIPLE = "x86_64-unknown-linux-gnu"
WINDOWS_TRIPLE = "x86_64-pc-windows-msvc"
# What CMake finds there, with Microsoft's C++ library.
WINDOWS = {
    "HOST_OS": "Windows",
    "SHLIBEXT": ".dll",
    "LLVM_PLUGIN_EXT": ".dll",
    "LLVM_LIT_ERRC_MESSAGES": "no such file or directory;is a directory;invalid argument;permission denied",
}
# What a build may have or lack, with the CMake variables that say so.
SWITCHES = {
    "asserts": "ENABLE_ASSERTIONS",
    "expensive_checks": "LLVM_ENABLE_EXPENSIVE_CHECKS",
    "reverse_iteration": "LLVM_ENABLE_REVERSE_ITERATION",
    "zlib": "LLVM_ENABLE_ZLIB",
    "zstd": "LLVM_ENABLE_ZSTD",
    "libxml2": "LLVM_ENABLE_LIBXML2",
    "staticanalyzer": "CLANG_ENABLE_STATIC_ANALYZER",
    "native": "LLVM_ENABLE_THREADS ENABLE_BACKTRACES",
}


def major(source: Path) -> str:
    files = [source / "cmake/Modules/LLVMVersion.cmake", source / "llvm/CMakeLists.txt"]
    text = "".join(file.read_text() for file in files if file.exists())
    return str(re.findall(r"set\(LLVM_VERSION_MAJOR (\d+)\)", text)[0])


def write(
    source: Path, suite: str, prefix: Path, build: Path, on: set[str], triple: str = TRIPLE
) -> Path:
    """Writes the file into BUILD/SUITE/test. `on` holds the build's switches and targets."""
    values = {
        "LIT_SITE_CFG_IN_HEADER": "import os\npath = str",
        "LLVM_VERSION_MAJOR": major(source),
        "LLVM_HOST_TRIPLE": triple,
        "LLVM_TARGET_TRIPLE": triple,
        "TARGETS_TO_BUILD": " ".join(sorted(on - set(SWITCHES))),
        "LLVM_NATIVE_ARCH": "X86",
        "HOST_ARCH": "x86_64",
        "HOST_OS": "Linux",
        "SHLIBEXT": ".so",
        "LLVM_PLUGIN_EXT": ".so",
        "Python3_EXECUTABLE": "/usr/bin/python3",
        "GOLD_EXECUTABLE": "false",
        "CLANG_DEFAULT_PIE_ON_LINUX": "1",
        "CMAKE_SIZEOF_VOID_P": "8" if "native" in on else "4",
    }
    if triple == WINDOWS_TRIPLE:
        values |= WINDOWS
    for name in ["LLVM_TOOLS_DIR", "CURRENT_TOOLS_DIR", "MLIR_TOOLS_DIR"]:
        values[name] = str(prefix / "bin")
    for name in ["LLVM_LIBS_DIR", "CURRENT_LIBS_DIR", "SHLIBDIR", "CMAKE_LIBRARY_OUTPUT_DIRECTORY"]:
        values[name] = str(prefix / "lib")
    for project in SUITES:
        values[f"{project.upper()}_SOURCE_DIR"] = str(source / project)
        values[f"{project.upper()}_BINARY_DIR"] = str(build / project)
    for switch in on & set(SWITCHES):
        values |= dict.fromkeys(SWITCHES[switch].split(), "1")

    template = (source / suite / "test/lit.site.cfg.py.in").read_text()
    text = re.sub(r"@(\w+)@", lambda found: values.get(found[1], "\0"), template)
    # A variable that CMake leaves unset is empty in a string, and off elsewhere.
    text = re.sub(r"(?m)= *\0$", "= 0", text).replace("\0", "")
    file = build / suite / "test/lit.site.cfg.py"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file
