#!/usr/bin/env python3
"""Adds one release to reproducers/lit/profiles:  scripts/lit/profiles.py LLVM_PROJECT

That release's own lit loads each suite's configuration: once for a build with nothing, and once
more for each switch and target, and for Windows.
"""

import json
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import site_config
import stock

Fact = tuple[str, str, str]

PROFILES = Path(__file__).resolve().parents[2] / "reproducers/lit/profiles"
# The configuration finds these on the machine that loads it, or repro works them out itself.
OWN_FEATURES = re.compile(
    r"(host|target)=.*|target-(?!byteorder).*|x86_64-linux|clang-target-64-bits|LP64|console|dev-fd-fs"
    r"|case-insensitive-filesystem|gentoo|ld\.lld|ld64\.lld|lld-link|wasm-ld|llvm-(static-)?dylib"
)
# The configuration takes these for granted on x86-64 Linux.
NOT_IN_PACKS = {"can-execute", "host-unwind-supports-jit", "llvm-64-bits", "unix-sockets"}
OWN_VARIABLES = re.compile(r"PATH|HOME|OCAML.*|CAML.*|LLVM_CAS.*|LLVM_DISABLE_CRASH_REPORT|.*(LIB|INCLUDE)")
TRIPLES = {
    "%itanium_abi_triple": "<itanium>",
    "%ms_abi_triple": "<microsoft>",
    "%target_itanium_abi_host_triple": "--target=<itanium>",
    "%llvm-version-major": "<major>",
}


def load(source: Path, suite: str, scratch: Path, on: set[str], windows: bool = False) -> Any:
    with stock.loaded(source, suite, scratch, on, windows) as (config, _):
        return config


def substitution(pattern: str, value: str) -> Iterator[Fact]:
    """Other patterns only forbid a spelling, or give a tool its path at the start of a command."""
    if word := re.fullmatch(r"\(\?<!.*?\)\)(%?)\\b([-\w.\\+]+)\\b\(\?!.*\)", pattern):
        name = word[1] + word[2].replace("\\", "")
        yield ("tool", name, "") if value == name else ("word", name, value)
    elif re.fullmatch(r"%[-\w{}%:]+", pattern):
        yield "text", pattern, TRIPLES.get(pattern, value)


def facts(source: Path, suite: str, scratch: Path) -> Iterator[Fact]:
    def portable(text: str) -> str:
        for path, name in [(scratch / "prefix", "<prefix>"), (scratch / "build", "<build>"), (source, "<source>")]:
            text = text.replace(str(path), name)
        return text.replace(site_config.TRIPLE, "<triple>")

    def command(text: str) -> str:
        """A command finds its tool on the PATH, apart from clang, whose name is ambiguous."""
        text = re.sub(r"""(["'])(/usr/bin/python3)\1""", r"\2", portable(text))
        return re.sub(r"^<prefix>/bin/(?!clang\b(?!-))", "", text).strip()

    plain = load(source, suite, scratch, set())
    yield from (("suffix", name, "") for name in sorted(plain.suffixes))
    yield from (("exclude", name, "") for name in sorted(plain.excludes))
    for pattern, value in plain.substitutions:
        yield from substitution(pattern, command(str(value)))
    for name, value in sorted(plain.environment.items()):
        if not OWN_VARIABLES.fullmatch(name):
            yield "variable", name, ":".join(dict.fromkeys(portable(value).split(":")))

    features = [(name, "native" if name in NOT_IN_PACKS else "") for name in plain.available_features]
    flags: dict[str, str] = {}
    targets = [folder.name for folder in (source / "llvm/lib/Target").iterdir() if folder.is_dir()]
    for switch in [*site_config.SWITCHES, *targets]:
        config = load(source, suite, scratch, {switch})
        features += [(name, switch) for name in config.available_features - plain.available_features]
        for pattern, value in config.substitutions:
            if pattern not in dict(plain.substitutions):
                yield from substitution(pattern, command(str(value)))
        flags |= {name: switch for name, value in vars(config).items() if value == 1 != getattr(plain, name, 1)}
    yield from (("feature", *it) for it in sorted(features) if not OWN_FEATURES.fullmatch(it[0]))
    for name, value in sorted(vars(plain).items()):
        if name in flags:
            yield "flag", name, flags[name]
        elif value is None or isinstance(value, str | int):
            yield "attribute", name, portable(json.dumps(value))

    windows = load(source, suite, scratch, set(), windows=True)
    for kind, one, other in [("windows-feature", windows, plain), ("windows-lacks", plain, windows)]:
        names = sorted(one.available_features - other.available_features)
        yield from ((kind, name, "") for name in names if not OWN_FEATURES.fullmatch(name))
    for pattern, value in windows.substitutions:
        if (pattern, value) not in plain.substitutions and pattern not in TRIPLES:
            found = substitution(pattern, command(str(value)).replace(site_config.WINDOWS_TRIPLE, "<triple>"))
            yield from (("windows-value", name, text) for _, name, text in found)

    mentioned = set()
    for file in (source / suite / "test").rglob("*.*"):
        if file.is_file() and "Inputs" not in file.parts:
            for line in re.findall(rb"(?:REQUIRES:|UNSUPPORTED:|XFAIL:|%if )([^%\n]*)", file.read_bytes()):
                mentioned |= set(re.findall(r"(?<![^\s,(!])[\w.+-]+(?![^\s,)])", line.decode("ascii", "ignore")))
    yield from (("absent", name, "") for name in sorted(mentioned - {name for name, _ in features}))


def merge(file: Path, release: int, new: list[Fact]) -> None:
    """Each line is the releases that have a fact, and the fact. Substitutions keep their order."""
    rows = [line.split("\t") for line in file.read_text().splitlines()] if file.exists() else []
    releases = {(kind, name, value): set(map(int, tags.split())) - {release} for tags, kind, name, value in rows}
    order, place = list(releases), 0
    for fact in dict.fromkeys(new):
        if fact not in releases:
            order.insert(place, fact)
        releases.setdefault(fact, set()).add(release)
        place = order.index(fact) + 1
    lines = ["\t".join([" ".join(map(str, sorted(releases[fact]))), *fact]) for fact in order if releases[fact]]
    file.write_text("\n".join(lines) + "\n")


def main() -> None:
    source = Path(sys.argv[1]).resolve()
    sys.path.insert(0, str(source / "llvm/utils/lit"))
    sys.dont_write_bytecode = True
    PROFILES.mkdir(exist_ok=True)
    for suite in site_config.SUITES:
        with tempfile.TemporaryDirectory() as scratch:
            found = list(facts(source, suite, Path(scratch)))
        merge(PROFILES / f"{suite}.tsv", int(site_config.major(source)), found)


if __name__ == "__main__":
    main()
