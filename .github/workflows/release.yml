# Builds the wheels, the npm packages and the images, and tries each. A tag puts them in a draft release.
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
  wheel:
    strategy:
      fail-fast: false
      matrix: &platforms
        include:
          - { platform: linux-x64, runner: ubuntu-24.04 }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: win32-x64, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - name: Give the main thread the stack that it has on other systems
        if: runner.os == 'Windows'
        run: echo "RUSTFLAGS=-C link-arg=/STACK:8388608 -C target-feature=+crt-static" >>"$GITHUB_ENV"
      - uses: PyO3/maturin-action@v1
        with:
          maturin-version: v1.16.0
          rust-toolchain: "1.95"
          manylinux: "2_28"
          args: --locked --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.platform }}
          path: dist/*.whl

  npm:
    needs: wheel
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          pattern: wheel-*
          path: wheels
      - name: Pack the binaries that the wheels hold
        run: |
          npm ci --ignore-scripts
          binaries=()
          for folder in wheels/wheel-*; do
            unzip -p "$folder"/*.whl '*.data/scripts/remit*' >"$folder/remit"
            binaries+=("${folder#wheels/wheel-}=$folder/remit")
          done
          node packages/npm/pack.js dist "${binaries[@]}"
      - uses: actions/upload-artifact@v4
        with:
          name: npm
          path: dist/*.tgz

  tutorial:
    needs: npm
    strategy:
      fail-fast: false
      matrix: *platforms
    runs-on: ${{ matrix.runner }}
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: actions/download-artifact@v5
        with:
          pattern: "{npm,wheel-${{ matrix.platform }}}"
          path: dist
          merge-multiple: true
      - name: Follow the first tutorial with the wheel
        run: |
          python -m pip install --no-index dist/*.whl
          python packages/tutorial.py "$(python -c 'import remitrun; print(remitrun.binary())')"
      - name: Follow it with the npm packages
        run: |
          npm install --offline --prefix dist/app ./dist/remitrun-[0-9]*.tgz ./dist/remitrun-"$PLATFORM"-*.tgz
          python packages/tutorial.py dist/app/node_modules/.bin/remit

  image:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-24.04 }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v5
      - run: docker build --tag remit .
      - name: Write a project and run its tests, as the image's user
        run: docker run --rm --entrypoint sh remit -c 'remit init . && remit test'
      - run: docker save remit | gzip >"remit-image-$PLATFORM.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: image-${{ matrix.platform }}
          path: remit-image-*.tar.gz

  release:
    if: github.ref_type == 'tag'
    needs: [tutorial, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          cd dist
          sha256sum -- * >../SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes ./* ../SHA256SUMS
