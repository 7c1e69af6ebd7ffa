# shellcheck shell=bash
# Sourced by the other scripts: says what the host lacks, and builds repro.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# The tests use this same build. Its hot dependencies, wasmtime among them, are optimized.
# shellcheck disable=SC2034
repro=${CARGO_TARGET_DIR:-target}/debug/repro

phase() {
  local title=$1 start=$SECONDS
  shift
  echo "==> $title" >&2
  "$@"
  echo "==> $title: $((SECONDS - start)) s" >&2
}

has() {
  command -v "$@" >/dev/null
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs packages by their names in Debian. Fails where that cannot be done.
install_packages() {
  has apt-get || return
  echo "==> Installing with apt, as root: $*" >&2
  as_root apt-get -qq update || true
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends install "$@" >/dev/null
}

# Tries to supply each absent PROGRAM:PACKAGE, and fails if one stays absent.
provide() {
  local need packages=()
  for need; do has "${need%:*}" || packages+=("${need#*:}"); done
  ((${#packages[@]} == 0)) || install_packages "${packages[@]}" || {
    echo "These packages are missing, by their names in Debian: ${packages[*]}" >&2
    return 1
  }
}

# Sets `jail` to yes or no, before the build takes its minutes.
check_host() {
  has cargo || {
    echo "cargo is missing. Install Rust 1.100 or newer first." >&2
    return 2
  }
  provide cc:build-essential npm:npm
  jail=no
  if [[ $(uname -sm) != "Linux x86_64" ]]; then
    echo "Native releases need x86-64 Linux, so only packs will run here." >&2
  elif if has bwrap; then bwrap --unshare-all --ro-bind / / true; else unshare --user --map-root-user true; fi; then
    jail=yes
  else
    echo "This host forbids the namespaces that the jail needs, so only packs will run here. See docs/native.md." >&2
  fi
  export jail
}

set_up() {
  check_host
  phase "Building repro, which takes about 7 minutes the first time" cargo build --workspace --locked
}
