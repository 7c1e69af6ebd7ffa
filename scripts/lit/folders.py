#!/usr/bin/env python3
"""Compares what repro and stock lit make of each lit.local.cfg:  scripts/lit/folders.py LLVM_PROJECT

Stock lit executes those files outside any sandbox, so name only a source tree that you trust.
"""

import copy
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import site_config
import stock

SUITES = {"LLVM": "llvm", "Clang": "clang", "lld": "lld"}
LISTS = ["suffixes", "excludes", "features", "variables", "substitutions"]
KNOWN = {
    "llvm/test/Other/ChangePrinters": "it needs GNU diff's line formats, which the sandbox lacks",
    "clang/test/Analysis": "up to 19, lit adds %analyze only as a test runs",
}
REPOSITORY = Path(__file__).resolve().parents[2]

Settings = dict[str, Any]


def stock_settings(source: Path, suite: str, scratch: Path, on: set[str]) -> Iterator[tuple[str, Settings]]:
    """The top folder, then each that lit reaches and that has a lit.local.cfg."""

    def portable(text: str) -> str:
        return text.replace(str(scratch / "prefix"), "/llvm").replace(str(scratch / "build"), "/build")

    def name(pattern: str) -> str:
        word = re.search(r"(%?)\\b([-\w.\\+]+)\\b\(", pattern)
        return word[1] + word[2].replace("\\", "") if word else pattern.removesuffix(r"\b")

    def walk(folder: Path, config: Any, is_top: bool) -> Iterator[tuple[str, Settings]]:
        if has_own := (folder / "lit.local.cfg").exists():
            config = copy.deepcopy(config)
            config.load_from_path(str(folder / "lit.local.cfg"), lit)
        if has_own or is_top:
            yield str(folder.relative_to(source)), {
                "unsupported": bool(config.unsupported),
                "suffixes": config.suffixes,
                "excludes": config.excludes,
                "features": config.available_features,
                "variables": [(key, portable(value)) for key, value in config.environment.items()],
                "substitutions": [(name(key), portable(str(value))) for key, value in config.substitutions],
            }
        for child in sorted(folder.iterdir()):
            if child.is_dir() and child.name not in config.excludes and not any(child.glob("lit.*cfg.py*")):
                yield from walk(child, config, False)

    # The real use_lld also changes the top's settings, for the folders that happen to come later.
    with (
        stock.loaded(source, suite, scratch, on) as (top, lit),
        mock.patch("lit.llvm.llvm_config.use_lld", lambda **_: True),
    ):
        yield from walk(source / suite / "test", top, True)


def own_settings(source: Path, name: str, folders: list[str], on: set[str]) -> list[Settings]:
    command = ["cargo", "run", "-q", "--example", "folder_settings", "--", str(source), name, folders[0]]
    command += [site_config.major(source), *sorted(on)]
    lines = subprocess.check_output(command, input="\n".join(folders), text=True, cwd=REPOSITORY)
    return [json.loads(line) for line in lines.splitlines()]


def changes(folder: Settings, top: Settings) -> set[str]:
    """What a folder adds and takes away. The top's own settings are the profile's business."""
    if folder["unsupported"] or not folder.get("understood", True):
        return {"unsupported" if folder["unsupported"] else "not understood"}
    own, above = ({f"{kind} {json.dumps(item)}" for kind in LISTS for item in it[kind]} for it in (folder, top))
    return {f"+{item}" for item in own - above} | {f"-{item}" for item in above - own}


def main() -> None:
    source = Path(sys.argv[1]).resolve()
    sys.path.insert(0, str(source / "llvm/utils/lit"))
    sys.dont_write_bytecode = True
    targets = {folder.name for folder in (source / "llvm/lib/Target").iterdir() if folder.is_dir()}
    compared, differing = 0, 0
    for build, on in {"small": {"X86"}, "complete": {*targets, "asserts", "zlib", "zstd", "staticanalyzer"}}.items():
        for name, suite in SUITES.items():
            with tempfile.TemporaryDirectory() as scratch:
                folders, theirs = zip(*stock_settings(source, suite, Path(scratch), on), strict=True)
            ours = own_settings(source, name, list(folders), on)
            for folder, their, our in zip(folders, theirs, ours, strict=True):
                wanted, found = changes(their, theirs[0]), changes(our, ours[0])
                # repro's profile has the suffixes of every release.
                found -= {f'-suffixes "{it}"' for it in ours[0]["suffixes"] if it not in theirs[0]["suffixes"]}
                known = [reason for start, reason in KNOWN.items() if folder.startswith(start)]
                compared += 1
                if wanted != found and known and not wanted - found:
                    print(f"{folder}, {build} build: {known[0]}")
                elif wanted != found:
                    differing += 1
                    print(f"{folder}, {build} build\n  lit: {sorted(wanted - found)}\n  repro: {sorted(found - wanted)}")
    print(f"{differing} of {compared} differ otherwise")
    sys.exit(differing > 0)


if __name__ == "__main__":
    main()
