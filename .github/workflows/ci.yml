name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        script: [.ci/run, scripts/release-check]
    container:
      # Ubuntu's Chromium is a snap.
      image: debian:12
      # The sanitizers trace threads, and turn address randomisation off.
      options: --init --cap-add SYS_PTRACE --security-opt seccomp=unconfined --shm-size 1g
    steps:
      - name: Install Git, so that the checkout is a repository
        run: |
          apt-get -qq update
          apt-get -qq install -y --no-install-recommends ca-certificates git
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
      - run: ${{ matrix.script }}

  deploy:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: sudo scripts/deploy-check
