name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      SCRIPTS: ${{ matrix.os == 'windows-latest' && 'Scripts' || 'bin' }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - name: The README's test command
        run: python -m venv .venv && ".venv/$SCRIPTS/pip" install -e '.[test]' && ".venv/$SCRIPTS/pytest"

  lowest-versions:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install uv && uv venv && uv pip install --resolution lowest-direct -e '.[test]'
      # Old releases warn about their own newer dependencies, which is no fault of cutis.
      - run: .venv/bin/pytest -W default
