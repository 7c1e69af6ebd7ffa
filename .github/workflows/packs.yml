# Builds a pack for each LLVM release and publishes them, with the earlier packs, as a new GitHub release.
# The latest release is then a mirror: REPRO_MIRROR=SERVER/OWNER/REPO/releases/latest/download
name: Toolchain packs

on:
  workflow_dispatch:
    inputs:
      releases:
        description: LLVM major versions, as a JSON list
        default: "[19, 21, 22]"
        required: true

permissions:
  contents: read

concurrency:
  group: packs

env:
  TOOLS: >-
    FileCheck,count,not,split-file,llc,opt,clang,lld,clang-linker-wrapper,clang-offload-bundler,llvm-ar,llvm-as,llvm-dis,llvm-dwarfdump,llvm-extract,llvm-link,llvm-lto,llvm-lto2,llvm-mc,llvm-nm,llvm-objcopy,llvm-objdump,llvm-profdata,llvm-readobj,llvm-reduce
  TARGETS: AMDGPU,SPIRV,X86

jobs:
  repro:
    runs-on: ubuntu-latest
    container: rust:1.100-bookworm
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 26
      - run: cargo build --workspace --locked --release
      - uses: actions/upload-artifact@v4
        with:
          name: repro
          path: target/release/repro

  build:
    needs: repro
    runs-on: ubuntu-latest
    container: debian:bookworm
    timeout-minutes: 360
    strategy:
      fail-fast: false
      matrix:
        release: ${{ fromJSON(inputs.releases) }}
    env:
      RELEASE: ${{ matrix.release }}
    steps:
      - name: Install the host programs
        run: |
          apt-get update
          apt-get install -y --no-install-recommends ca-certificates \
            clang-22 lld-22 llvm-22 cmake ninja-build npm python3 xz-utils
      - uses: actions/download-artifact@v4
        with:
          name: repro
      - name: Build and smoke-test the pack
        run: |
          chmod +x repro
          # LLVM 22 renamed this tool.
          if [ "$RELEASE" -ge 22 ]; then packager=llvm-offload-binary; else packager=clang-offload-packager; fi
          name=$(./repro toolchain build "$RELEASE" --lto --tools "$TOOLS,$packager" --targets "$TARGETS")
          ./repro toolchain publish "$name" mirror
      - uses: actions/upload-artifact@v4
        with:
          name: mirror-${{ matrix.release }}
          path: mirror

  publish:
    needs: build
    # One release that fails to build does not hold back the others.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: mirror-*
      - name: Merge the new packs with the published ones
        run: |
          mapfile -t indexes < <(find . -name index.json)
          test "${#indexes[@]}" -gt 0
          mkdir assets
          last=$(gh release list --exclude-drafts --json tagName \
            --jq 'map(.tagName | select(startswith("packs")))[0] // empty')
          if [ -n "$last" ]; then
            gh release download "$last" --dir published
            indexes+=(published/index.json)
          fi
          jq --slurp '{format: 1, toolchains: ([.[].toolchains[]] | unique_by(.file))}' \
            "${indexes[@]}" >assets/index.json
          for index in "${indexes[@]}"; do
            cp --update=none "$(dirname "$index")"/*.tar.zst assets
          done
      # A published release may be immutable, so each run makes its own. gh publishes it once all is uploaded.
      - name: Publish them as the latest release
        run: |
          gh release create "packs-$GITHUB_RUN_NUMBER.$GITHUB_RUN_ATTEMPT" assets/* \
            --latest --title "Toolchain packs" --notes "A mirror for repro."
