# Builds and tests the packages for a tag such as v0.2.0, and attaches them to a draft release.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  package:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - run: |
          apt-get update && apt-get install -y bzip2 ca-certificates git
          git config --global --add safe.directory '*'
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/package
      - name: Test the wheel, whose version must be the tag's
        run: |
          export XLA_DEV_WHEEL="$PWD/build/packages/xla_dev-${GITHUB_REF_NAME#v}-py3-none-manylinux_2_28_x86_64.whl"
          scripts/test --tests-regex cli-wheel
      - uses: actions/upload-artifact@v6
        with: {name: packages, path: build/packages}
  draft:
    needs: package
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with: {name: packages, path: packages}
      - env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" packages/* --repo "$GITHUB_REPOSITORY" --draft --generate-notes
