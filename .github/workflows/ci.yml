name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # Debian, because the end-to-end tests use its Dovecot 2.3 and its Chromium.
    container:
      image: node:20-bookworm
      options: --init
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/n8n-nodes-mailroom/node-*
            ~/.cache/n8n-nodes-mailroom/n8n-*
          key: n8n-${{ runner.arch }}-${{ hashFiles('test/support/n8n/lock/package-lock.json') }}
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
