# shellcheck shell=bash
# Sourced by first-run and test: builds repro, and gets the starter unless REPRO_MIRROR names a mirror.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# The tests use this same build. Its dependencies, wasmtime among them, are optimized.
repro=${CARGO_TARGET_DIR:-target}/debug/repro

phase() {
  local title=$1 start=$SECONDS
  shift
  echo "==> $title" >&2
  "$@"
  echo "==> $title: $((SECONDS - start)) s" >&2
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_packages() {
  as_root apt-get -qq update
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends install "$@" >/dev/null
}

set_up() {
  local needs=(cc:build-essential npm:npm) packages=() need
  [[ ${REPRO_MIRROR:-} ]] || needs+=(clang-22:clang-22 wasm-ld-22:lld-22 llc-22:llvm-22 cmake:cmake
    ninja:ninja-build python3:python3 xz:xz-utils)
  for need in "${needs[@]}"; do
    command -v "${need%:*}" >/dev/null || packages+=("${need#*:}")
  done
  if ! command -v cargo >/dev/null; then
    echo "cargo is missing. Install Rust 1.95 or newer first." >&2
    return 2
  fi

  {
    echo "The first time, this takes up to 15 minutes on two cores. It will:"
    ((${#packages[@]} == 0)) || echo "  - install with apt, as root: ${packages[*]}"
    echo "  - build repro with cargo, in this folder (most of that time)"
    if [[ ${REPRO_MIRROR:-} ]]; then
      echo "  - take toolchains from the mirror that REPRO_MIRROR names"
    else
      echo "  - fetch YoWASP's clang with npm (27 MB) and LLVM 22's source with apt (200 MB), build"
      echo "    FileCheck, and keep them in ${REPRO_HOME:-your data and cache folders, under repro} (3 minutes)"
    fi
  } >&2

  ((${#packages[@]} == 0)) || phase "Installing Debian packages" install_packages "${packages[@]}"
  phase "Building repro" cargo build --workspace --locked
  [[ ${REPRO_MIRROR:-} ]] || phase "Getting the starter toolchain" "$repro" toolchain starter
}
