name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

# The judges are Debian's packages, so both jobs run in a Debian container.
jobs:
  check:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 60
    env:
      # The excerpts of AMD's files are not in the repository. The other job reads the whole files.
      ISAKIT_EXCERPTS: ""
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup component add clippy rustfmt
      - run: bash .ci/run

  amd-bundle:
    name: conform with AMD's own files
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/install
      - run: cargo xtask fetch
      - run: cargo xtask gen --specs downloads
      - run: ISAKIT_SPIRV_PREFIX="$PWD/target/judges" cargo xtask conform
