name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # .ci/run needs Debian and root, and makes mount namespaces.
    container:
      image: rust:1.95-bookworm
      options: --privileged
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: |
          git config --global --add safe.directory '*'
          rustup component add clippy rustfmt
          apt-get update && apt-get install --yes python3-venv
      - run: .ci/run

  image:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Make room for NVIDIA's toolkit image
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - run: docker build --file containers/Dockerfile --tag seqsluice .
      - name: Run the main jobs as an unknown user, on a read-only root
        run: >
          docker run --rm --read-only --tmpfs /tmp --network none --user 54321:54321
          --volume "$PWD:/source:ro" seqsluice /source/packaging/main-jobs.sh /source/examples
      - name: Make the release archive from the image's programs
        run: |
          docker build --file containers/Dockerfile --target build --tag seqsluice-build .
          docker cp "$(docker create seqsluice-build):/opt/seqsluice" "$RUNNER_TEMP/prefix"
          packaging/release.sh "$RUNNER_TEMP/release" "$RUNNER_TEMP/prefix"
      - name: Publish the image and the archive
        if: github.ref_type == 'tag'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          version=${GITHUB_REF_NAME#v}
          test "$(docker run --rm seqsluice sketch --version)" = "sketch $version"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          for tag in "$version" latest; do
            docker tag seqsluice "ghcr.io/${GITHUB_REPOSITORY,,}:$tag"
            docker push "ghcr.io/${GITHUB_REPOSITORY,,}:$tag"
          done
          gh release create "$GITHUB_REF_NAME" --notes-file CHANGELOG.md "$RUNNER_TEMP"/release/*
