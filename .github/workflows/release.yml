# A tag such as v1.2.0 makes a draft of a release, with the archives of scripts/release and their checksums.
# It runs no tests, so tag a commit that has passed .ci/run.
name: release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          # The version in go.mod would build with the first patch of this Go, which lacks its security fixes.
          go-version: "1.26"
          check-latest: true
          cache: false
      - name: Build the archives
        run: VERSION="$GITHUB_REF_NAME" scripts/release
      - name: Try the program that users will get
        run: |
          tar -xzf dist/chasqui_*_linux_amd64.tar.gz -C "$RUNNER_TEMP"
          "$RUNNER_TEMP"/chasqui_*_linux_amd64/chasqui demo
      - name: Draft the release
        run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --notes "See CHANGELOG.md in the archive."
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
