# Builds the command and the Python package for each platform, and solves with each. A tag such as v0.1.0 gets them as
# its release; a run started by hand only keeps them as artifacts.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      # Zig links against glibc 2.17, so that the results run on older systems than the runner.
      - name: Build for Linux
        if: runner.os == 'Linux'
        run: |
          pip install 'maturin[zig]<2' cargo-zigbuild
          cargo zigbuild --release --locked -p backsolve-cli --features cuda --target "$TARGET.2.17"
          maturin build --release --locked --target "$TARGET" --zig --compatibility manylinux2014 --out dist

      - name: Build for macOS or Windows
        if: runner.os != 'Linux'
        run: |
          pip install 'maturin<2'
          cargo build --release --locked -p backsolve-cli --features cuda --target "$TARGET"
          maturin build --release --locked --target "$TARGET" --out dist

      - name: Pack the command
        run: |
          if [[ $RUNNER_OS == Windows ]]; then program=backsolve.exe; else program=backsolve; fi
          folder=backsolve-$TARGET
          mkdir "$folder"
          cp -R "target/$TARGET/release/$program" README.md LICENSE-* docs examples "$folder"
          if [[ $RUNNER_OS == Windows ]]; then
            python -m zipfile --create "dist/$folder.zip" "$folder"
          else
            tar -czf "dist/$folder.tar.gz" "$folder"
          fi
          echo "PROGRAM=$folder/$program" >>"$GITHUB_ENV"

      - name: Solve with both
        run: |
          python scripts/smoke.py "./$PROGRAM"
          pip install dist/*.whl
          python scripts/smoke.py

      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.target }}
          path: dist

  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # The trials clone this checkout.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: scripts/test-install
      - run: pipx run 'maturin<2' sdist --out dist
      - uses: actions/upload-artifact@v5
        with:
          name: sdist
          path: dist

  release:
    if: github.ref_type == 'tag'
    needs: [build, source]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v6
        with:
          merge-multiple: true
      - name: Attach the files
        run: |
          sha256sum -- * >"$RUNNER_TEMP/SHA256SUMS"
          gh release view "$GITHUB_REF_NAME" >/dev/null || gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          gh release upload "$GITHUB_REF_NAME" --clobber ./* "$RUNNER_TEMP/SHA256SUMS"
