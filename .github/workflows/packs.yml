# Builds complete packs and publishes them, with the earlier packs, as a new GitHub release.
# The latest release is then a mirror: REPRO_MIRROR=SERVER/OWNER/REPO/releases/latest/download
name: Toolchain packs

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      releases:
        description: LLVM major versions or "main", as a JSON list
        default: "[16, 17, 18, 19, 20, 21, 22, 23]"
        required: true

permissions:
  contents: read

concurrency:
  group: packs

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
        release: ${{ fromJSON(inputs.releases || '["main"]') }}
    env:
      RELEASE: ${{ matrix.release }}
      # The newest release also gets a pack that imitates Windows.
      WINDOWS_RELEASE: 23
      LLVM: ${{ github.server_url }}/llvm/llvm-project
    steps:
      - name: Install the host programs
        run: |
          apt-get update
          apt-get install -y --no-install-recommends ca-certificates curl git \
            clang-22 lld-22 llvm-22 cmake ninja-build npm python3 xz-utils
      - uses: actions/download-artifact@v4
        with:
          name: repro
      - name: Fetch the source
        run: |
          if [ "$RELEASE" = main ]; then
            git clone --depth 1 "$LLVM" source
            ln -s source tests
          else
            tag=$(git ls-remote --tags --refs --sort=version:refname "$LLVM" "llvmorg-$RELEASE.*" |
              grep -o 'llvmorg-[0-9.]*$' | tail -1)
            curl -fLo source.tar.xz "$LLVM/releases/download/$tag/llvm-project-${tag#llvmorg-}.src.tar.xz"
            mkdir tests
            tar -xf source.tar.xz -C tests --strip-components 1
          fi
      # The last letter of its name picks about one test in ten. Some may fail on main.
      - name: Train a profile
        run: |
          chmod +x repro
          name=$(./repro toolchain build --source source* --tools all --targets all --instrumented)
          ./repro lit -q -t "$name" --filter '[ce2]\.\w+$' --write-profile profile \
            tests/llvm/test tests/clang/test tests/lld/test || test -s profile
          ./repro toolchain remove "$name"
      - name: Build and smoke-test the pack
        run: |
          name=$(./repro toolchain build --source source* --lto --tools all --targets all --profile profile)
          ./repro toolchain publish "$name" mirror
          if [ "$RELEASE" = "$WINDOWS_RELEASE" ]; then
            name=$(./repro toolchain build --source source* --lto --tools all --targets all --profile profile --host windows)
            ./repro toolchain publish "$name" mirror
          fi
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
          # Of the builds of main, only the newest stays.
          jq --slurp '{format: 1, toolchains: ([.[].toolchains[]]
            | unique_by(if .manifest.source.commit then "main" else .file end))}' \
            "${indexes[@]}" >assets/index.json
          for index in "${indexes[@]}"; do
            for file in $(jq -r '.toolchains[].file' assets/index.json); do
              pack=$(dirname "$index")/$file
              if [ -f "$pack" ]; then cp --update=none "$pack" assets; fi
            done
          done
      # A published release may be immutable, so each run makes its own. gh publishes it once all is uploaded.
      - name: Publish them as the latest release
        run: |
          gh release create "packs-$GITHUB_RUN_NUMBER.$GITHUB_RUN_ATTEMPT" assets/* \
            --latest --title "Toolchain packs" --notes "A mirror for repro."
