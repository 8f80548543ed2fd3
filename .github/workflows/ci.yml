name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.command }}
    runs-on: ubuntu-latest
    # The oldest system that builds it. Its C and C++ runtimes set the wheel's manylinux tag.
    container: debian:12
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        command: [.ci/run, tests/install/check-wheel]
    steps:
      # Without git, the checkout would be no repository.
      - name: Install git and pip
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends ca-certificates git python3-pip
          git config --system --add safe.directory '*'
      - uses: actions/checkout@v5
      # Debian 12's toolkit is too old. NVIDIA's wheels lack two links that nvcc and CMake look for.
      - name: Install CUDA
        run: |
          pip install --target /opt/cuda 'cuda-toolkit[cccl,crt,cudart,nvcc,nvvm]==13.0.*'
          cd /opt/cuda/nvidia/cu13
          ln -s lib lib64
          ln -s libcudart.so.13 lib/libcudart.so
          echo "$PWD/bin" >>"$GITHUB_PATH"
      - run: ${{ matrix.command }}
      - if: matrix.command == 'tests/install/check-wheel'
        uses: actions/upload-artifact@v4
        with:
          name: wheel
          path: dist/*.whl
          if-no-files-found: error
