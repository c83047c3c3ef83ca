# Publishes the packages of a tag, where the action and `cargo binstall` look for them.
name: Release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
permissions: {}

jobs:
  package:
    # The oldest system with OpenSSL 3, so that the binary runs on every later one.
    runs-on: ubuntu-22.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: sudo apt-get update && sudo apt-get install -y libpq5
      - run: rustup toolchain install --profile minimal --no-self-update stable
      - run: packaging/check-release "$GITHUB_REF_NAME" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - run: packaging/make packages
      - run: sudo packaging/try packages
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: packages

  publish:
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --notes "CHANGELOG.md has the changes and the upgrade steps." ./*
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
