name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0  # tests/released takes released weights from the history
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: python run.py test

  images:
    strategy:
      fail-fast: false
      matrix:
        target: [cpu, gpu]
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - run: docker build --target ${{ matrix.target }} --tag sceneseek .
      - run: docker run --rm sceneseek sh -c "sceneseek reindex --model default && sceneseek doctor"
