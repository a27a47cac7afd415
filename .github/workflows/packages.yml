name: Packages

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # In containers, since a binary needs a C library at least as new as the one that built it.
  linux:
    strategy:
      fail-fast: false
      matrix:
        arch: [x64, arm64]
        libc: [glibc, musl]
        include:
          - { arch: x64, runner: ubuntu-24.04 }
          - { arch: arm64, runner: ubuntu-24.04-arm }
          - libc: glibc
            # It has glibc 2.28, the oldest that Node.js supports.
            image: almalinux:8
            tools: dnf install -y @nodejs:22 @redis:6 file findutils gcc git openssl procps-ng
          - libc: musl
            image: node:24-alpine
            tools: apk add bash build-base coreutils curl file findutils git grep openssl procps-ng redis
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - name: Build and test
        run: |
          docker run --rm --init --volume "$PWD:/ditto" --workdir /ditto ${{ matrix.image }} sh -ec '
            ${{ matrix.tools }}
            curl --fail --silent --show-error https://sh.rustup.rs | sh -s -- -y --profile minimal
            . ~/.cargo/env
            npm test
          '
      - uses: actions/upload-artifact@v5
        with:
          name: linux-${{ matrix.arch }}-${{ matrix.libc }}
          path: dist/*.node
          if-no-files-found: error

  desktop:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: darwin-x64, runner: macos-15-intel }
          - platform: win32-x64
            runner: windows-2025
            # Folders. The other tests start Unix programs, or send signals.
            tests: agent\ boundary\ context\ flows\ infer\ memory\ providers\ retrieval\ runtime\
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - if: runner.os == 'macOS'
        run: brew install redis
      - run: npm run build
      - run: npm run test:rust
      - run: node scripts/test.mjs ${{ matrix.tests }}
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.platform }}
          path: dist/*.node
          if-no-files-found: error

  pack:
    needs: [linux, desktop]
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - uses: actions/download-artifact@v6
        with:
          pattern: "*-*"
          path: ${{ runner.temp }}/binaries
      - run: node scripts/build.mjs --only js --only types
      - run: npm run build:temporal
      - run: npm run build:studio
      - run: node scripts/pack.mjs "$RUNNER_TEMP/binaries" "$RUNNER_TEMP/tarballs"
      - uses: actions/upload-artifact@v5
        with:
          name: tarballs
          path: ${{ runner.temp }}/tarballs
