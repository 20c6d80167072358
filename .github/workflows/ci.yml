# Checked with actionlint, but not yet run. `.ci/run` is the check that every change has passed.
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

defaults:
  run:
    shell: bash

jobs:
  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: astral-sh/setup-uv@v7
        with:
          python-version: "3.11"
          activate-environment: true
      - run: uv pip install -e ".[lint,distributed]"
      - run: ruff check . && ruff format --check .
      - run: lint-imports
      - run: for platform in linux win32 darwin; do mypy --platform "$platform"; done

  test:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}, ${{ matrix.resolution }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11", "3.13"]
        resolution: [highest]
        include:
          - { os: ubuntu-latest, python: "3.11", resolution: lowest-direct }
    env:
      OXCART_MODELS: ${{ github.workspace }}/.models
      PYTHONUTF8: "1" # the tests write their own files in the default encoding
    steps:
      - uses: actions/checkout@v5
      - uses: astral-sh/setup-uv@v7
        with:
          python-version: ${{ matrix.python }}
          activate-environment: true
      - uses: actions/cache@v4
        with:
          path: .models
          key: models-${{ runner.os }}-${{ hashFiles('src/oxcart/models/*.py') }}
      - uses: temporalio/setup-temporal@v0
      # The runners have Chrome, but only Linux has it on the PATH, where the page's tests look.
      - if: runner.os == 'Windows'
        run: echo 'C:\Program Files\Google\Chrome\Application' >>"$GITHUB_PATH"
      - if: runner.os == 'macOS'
        run: |
          mkdir "$RUNNER_TEMP/bin"
          printf '#!/bin/sh\nexec "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome" "$@"\n' >"$RUNNER_TEMP/bin/chrome"
          chmod +x "$RUNNER_TEMP/bin/chrome"
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
      - run: uv pip install --resolution ${{ matrix.resolution }} -e ".[test]"
      - run: python -m pytest -q -n auto -m "not engine"
      # The engine takes every core, so its tests run alone.
      - run: python -m pytest -q -m engine

  install:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v5
      - uses: astral-sh/setup-uv@v7
        with:
          python-version: ${{ matrix.python }}
          activate-environment: true
      # Without timings, which a shared machine cannot be held to.
      - run: python -X utf8 benchmarks/install.py --rounds 0
