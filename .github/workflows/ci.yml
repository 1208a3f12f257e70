name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    # Its glibc is the oldest that the project builds with, and so the oldest that wheels need.
    container: debian:12
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: tests
            command: .ci/run
          - name: wheels
            command: make wheel
    defaults:
      run:
        shell: bash
    steps:
      # Without git, the next step would download files and no repository.
      - name: Install git and make
        run: |
          apt-get update -qq
          apt-get install -qq -y --no-install-recommends bzip2 ca-certificates git make zstd
          git config --global --add safe.directory '*'

      - uses: actions/checkout@v4

      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/warppack/tidy
          key: ${{ matrix.name }}-${{ github.sha }}
          restore-keys: ${{ matrix.name }}-

      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none

      - name: Install CUDA
        run: |
          tools=$(scripts/environment.sh cuda-version=13.0 \
            cuda-{nvcc-impl,cudart-static,nvrtc-dev} libnvjitlink-dev nccl)
          prefix=${tools%/bin}
          echo "$tools" >>"$GITHUB_PATH"
          {
            echo "CUDACXX=$tools/nvcc"
            echo "CUDAToolkit_ROOT=$prefix/targets/x86_64-linux"
            echo "CMAKE_INCLUDE_PATH=$prefix/include"
            echo "CMAKE_LIBRARY_PATH=$prefix/lib"
          } >>"$GITHUB_ENV"

      - run: ${{ matrix.command }}

      - if: matrix.name == 'tests'
        uses: actions/upload-artifact@v4
        with:
          name: docs
          path: build/docs
          if-no-files-found: error

      - if: matrix.name == 'wheels'
        uses: actions/upload-artifact@v4
        with:
          name: wheels
          path: dist/*.whl
          if-no-files-found: error
