# The steps of .ci/run, on each system and at both ends of the supported versions.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: make lint docs

  test:
    name: ${{ matrix.system }}, Python ${{ matrix.python }}, ${{ matrix.resolution }}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.13"]
        resolution: [lowest-direct, highest]
        exclude:
          # The lowest releases of several dependencies have no wheels for this Python.
          - python: "3.13"
            resolution: lowest-direct
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install
        env:
          RESOLUTION: ${{ matrix.resolution }}
          UV_SYSTEM_PYTHON: "1"
        run: |
          python -m pip install uv
          uv pip install --resolution "$RESOLUTION" -e ".[report,grid]"
          # The tools of the tests must not upgrade what is being tested.
          uv pip freeze --exclude-editable > "$RUNNER_TEMP/versions.txt"
          uv pip install --constraint "$RUNNER_TEMP/versions.txt" --group test build
      - name: Test
        run: python -m pytest -q -n auto
      - name: Gate the example
        working-directory: example_project
        run: python -m pytest -q --msd-require-all
      - name: Install the wheel, the sdist and a git URL
        run: python .ci/installs.py
