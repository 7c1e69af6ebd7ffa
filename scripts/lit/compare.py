#!/usr/bin/env python3
"""Runs a draw of LLVM's, clang's and lld's tests with stock lit and with `repro lit`, on one native
install, and lists where they disagree:  scripts/lit/compare.py LLVM_PROJECT /usr/lib/llvm-22

Stock lit runs the tests outside any sandbox, so name only a source tree that you trust.
"""

import argparse
import collections
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import site_config

SUITES = {"LLVM": "llvm", "Clang": "clang", "lld": "lld"}


def ask(prefix: Path, question: str) -> str:
    return subprocess.check_output([prefix / "bin/llvm-config", question], text=True).strip()


def report(command: list[str | Path], file: Path) -> dict[str, dict[str, str]]:
    started = time.monotonic()
    subprocess.run([*command, "-o", file], stdout=subprocess.DEVNULL, check=False)
    print(f"{file.stem}: {time.monotonic() - started:.0f} s")
    return {test["name"]: test for test in json.loads(file.read_text())["tests"]}


def compare(options: argparse.Namespace, build: Path) -> bool:
    source, prefix = options.source.resolve(), options.prefix.resolve()
    on = {"native", *ask(prefix, "--targets-built").split(), *options.switches.split(",")}
    if ask(prefix, "--assertion-mode") == "ON":
        on.add("asserts")
    for suite in SUITES.values():
        file = site_config.write(source, suite, prefix, build, on, ask(prefix, "--host-target"))
        file.write_text(file.read_text() + "config.excludes = {*config.excludes, 'Unit'}\n")

    lit: list[str | Path] = [sys.executable, source / "llvm/utils/lit/lit.py", "-q"]
    folders = [build / suite / "test" for suite in SUITES.values()]
    listed = subprocess.check_output([*lit, "--show-tests", *folders], text=True)
    names = [line.strip().split(" :: ") for line in listed.splitlines() if " :: " in line]
    tests = sorted(f"{SUITES[suite]}/test/{name}" for suite, name in names if suite in SUITES)
    drawn = random.Random(options.seed).sample(tests, min(options.sample, len(tests)))

    stock = report([*lit, *(build / test for test in drawn)], build / "lit.json")
    repro = [options.repro, "lit", "-q", "--no-cache", "-t", prefix]
    ours = report([*repro, *(source / test for test in drawn)], build / "repro.json")

    pairs = {name: (test["code"], ours[name]["code"]) for name, test in stock.items()}
    for (theirs, own), count in collections.Counter(pairs.values()).most_common():
        print(f"{count:6}  lit {theirs}, repro {own}")
    differing = [name for name, (theirs, own) in pairs.items() if own not in (theirs, "UNSUPPORTED")]
    for name in sorted(differing):
        print(f"\n{name}: lit {pairs[name][0]}, repro {pairs[name][1]}")
        output = (stock if pairs[name][1] == "PASS" else ours)[name]["output"]
        print("\n".join(f"  {line:.240}" for line in output.splitlines()[-12:]))
    return not differing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("--sample", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--switches", default="zlib,zstd,staticanalyzer", help="what the install was built with")
    parser.add_argument("--repro", default="repro", help="the program to compare")
    parser.add_argument("--keep", type=Path, help="a folder for both reports and lit's output")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if compare(options, (options.keep or Path(scratch)).resolve()) else 1)


if __name__ == "__main__":
    main()
