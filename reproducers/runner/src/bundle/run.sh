#!/usr/bin/env bash
# Runs one lit test on a native build of LLVM:  ./run.sh BUILD/bin
#
# This runs the commands of whoever made the bundle on your machine, outside any sandbox.
# Read them first: they are at the end of this file.
#
# Exit codes suit `git bisect run`: 0 for PASS and XFAIL, 125 for UNSUPPORTED, 1 for the other
# results, and 128 for an error. With KEEP=1, the test's temporary files stay.
set -u -o pipefail
unset CDPATH
if [ $# -ne 1 ] || [ ! -d "$1" ]; then
  echo "usage: $0 BUILD/bin" >&2
  exit 128
fi
echo "Running the bundle's commands on this machine, outside the sandbox." >&2
bin=$(realpath -- "$1") || exit 128
source=$(dirname -- "$(realpath -- "$0")")/files
build=$(mktemp -d) || exit 128
if [ -n "${KEEP:-}" ]; then
  echo "Temporary files are in $build" >&2
else
  trap 'chmod -R u+rwX "$build"; rm -rf -- "$build"' EXIT
fi
PATH=$bin:$PATH

finish() {
  echo "${1//[[:cntrl:]]/?}"
  exit "$2"
}

# What the build has, from its own tools.
about=$({ "$bin/llc" --version || { "$bin/clang" --version && "$bin/clang" -print-targets; }; } 2>/dev/null)
triple=$(sed -n -E 's/^ *(Default target|Target): //p' <<<"$about" | head -n 1)
major=$(sed -n -E 's/.* version ([0-9]+).*/\1/p' <<<"$about" | head -n 1)
resources=$("$bin/clang" -print-resource-dir 2>/dev/null)
features=("target=$triple" "host=$triple" "system-$(uname -s | tr '[:upper:]' '[:lower:]')" true)
grep -q -E 'with assertions|\+assertions' <<<"$about" && features+=(asserts)

add_target() { grep -q -E "^ +($2)[^ ]* +- " <<<"$about" && features+=("$1-registered-target"); }
has() { grep -q -x -E -e "$1" < <(printf '%s\n' "${features[@]}"); }
negate() { ! "$@"; }
need_file() { [ -f "$1" ] || finish "error: $1 is missing; keep run.sh beside its files" 128 >&2; }
cannot_supply() { finish "UNSUPPORTED: this script cannot supply $1; try repro run -t $bin" 125; }
need_tool() { [ -x "$bin/$1" ] || finish "UNSUPPORTED: $bin has no $1" 125; }
need_program() { command -v "$1" >/dev/null || finish "UNSUPPORTED: $1 is not installed" 125; }

expects_failure=
check() {
  local code=$? log=$build/stderr
  cat "$log" >&2
  if grep -i -v 'warning:' "$log" | grep -q -E 'No available targets are compatible|unable to get target for' &&
    [ $code -ne 0 ]; then
    finish "UNSUPPORTED: the build lacks a target that RUN line $1 needs" 125
  elif [ $code -ne 0 ] && [ -n "$expects_failure" ]; then
    finish "XFAIL" 0
  elif [ $code -ne 0 ]; then
    finish "FAIL: RUN line $1 exited with $code" 1
  fi
}

