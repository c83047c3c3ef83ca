# Runs the benchmarks of spgbench.toml through the action, which it compiles from the checkout.
name: Check
on: pull_request
permissions:
  contents: read
  pull-requests: write

jobs:
  toggles:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./
        with:
          config: spgbench.toml
