# Builds the image, the chart and the archives from a tag such as v0.2.0, and publishes them.
# docs/install.md lists the repository variables and the secret that it needs.
name: release

on:
  push:
    tags: ["v[0-9]*"]

# The jobs that build can only read. The two that publish run no code of the repository.
permissions: {}

concurrency:
  group: release-${{ github.ref }}

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: read
    outputs:
      version: ${{ steps.version.outputs.version }}
      prefix: ${{ steps.registry.outputs.prefix }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - id: version
        name: Check that the tag is the version of the project and of the chart
        run: |
          expect() {
            [[ $GITHUB_REF_NAME == "v$2" ]] && return
            echo "::error::The tag is $GITHUB_REF_NAME, but $1 is \"$2\"."
            exit 1
          }
          expect "the version in CMakeLists.txt" "$(sed -n 's/^project(crdsync VERSION \([^ )]*\).*/\1/p' CMakeLists.txt)"
          expect "the chart's version" "$(sed -n 's/^version: //p' deploy/chart/Chart.yaml)"
          expect "the chart's appVersion" "$(sed -n 's/^appVersion: //p' deploy/chart/Chart.yaml)"
          expect "the first heading in CHANGELOG.md" "$(awk '$1 == "##" { print $2; exit }' CHANGELOG.md)"
          echo "version=${GITHUB_REF_NAME#v}" >>"$GITHUB_OUTPUT"
      - id: registry
        name: Check that a registry is named
        env:
          REGISTRY: ${{ vars.REGISTRY }}
          REGISTRY_PATH: ${{ vars.REGISTRY_PATH || github.repository_owner }}
          REGISTRY_USERNAME: ${{ vars.REGISTRY_USERNAME }}
        run: |
          if [[ ! $REGISTRY =~ ^[-.a-z0-9]+(:[0-9]+)?$ ]]; then
            echo "::error::Set the repository variable REGISTRY to a host, with no scheme and no path."
            exit 1
          fi
          if [[ -z $REGISTRY_USERNAME ]]; then
            echo "::error::Set the repository variable REGISTRY_USERNAME to the registry's user, or to github-token."
            exit 1
          fi
          echo "prefix=$REGISTRY/${REGISTRY_PATH,,}" >>"$GITHUB_OUTPUT"

  image:
    needs: check
    # Each on its own architecture, since compiling under emulation is slow.
    strategy:
      matrix:
        arch: [amd64, arm64]
    runs-on: ${{ matrix.arch == 'arm64' && 'ubuntu-24.04-arm' || 'ubuntu-24.04' }}
    timeout-minutes: 90
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Build the image
        env:
          ARCH: ${{ matrix.arch }}
          VERSION: ${{ needs.check.outputs.version }}
        run: |
          docker build --platform "linux/$ARCH" --provenance=false --tag "crdsync:$ARCH" \
            --label "org.opencontainers.image.version=$VERSION" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          docker run --rm --read-only --network none "crdsync:$ARCH" --version | grep -F "$VERSION"
          docker save --output "image-$ARCH.tar" "crdsync:$ARCH"
      - uses: actions/upload-artifact@v4
        with:
          name: image-${{ matrix.arch }}
          path: image-*.tar
          if-no-files-found: error
          retention-days: 7

  archive:
    needs: check
    # An archive uses the system's libraries, so it runs only on the release that built it.
    strategy:
      matrix:
        arch: [amd64, arm64]
        debian: [12, 13]
    runs-on: ${{ matrix.arch == 'arm64' && 'ubuntu-24.04-arm' || 'ubuntu-24.04' }}
    container: debian:${{ matrix.debian }}
    timeout-minutes: 90
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Build the program
        run: |
          scripts/setup build
          cmake --preset default
          cmake --build build --parallel "$(nproc)" --target crdsync_completion
      - name: Make the archive, and run the program from it
        env:
          DEBIAN: ${{ matrix.debian }}
          VERSION: ${{ needs.check.outputs.version }}
        run: |
          name=crdsync-$VERSION-debian$DEBIAN-$(uname -m)
          cpack --config build/CPackConfig.cmake -B dist -D "CPACK_PACKAGE_FILE_NAME=$name"
          tar -xf "dist/$name.tar.gz" -C "$RUNNER_TEMP"
          "$RUNNER_TEMP/$name/bin/crdsync" --version | grep -F "$VERSION"
      - uses: actions/upload-artifact@v4
        with:
          name: file-debian${{ matrix.debian }}-${{ matrix.arch }}
          path: dist/*.tar.gz
          if-no-files-found: error
          retention-days: 7

  chart:
    needs: check
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - id: package
        name: Package the chart with the published image as its default, and cut out the release notes
        env:
          PREFIX: ${{ needs.check.outputs.prefix }}
          VERSION: ${{ needs.check.outputs.version }}
        run: |
          sed -i "s|^  repository: \"\"$|  repository: \"$PREFIX/crdsync\"|" deploy/chart/values.yaml
          cp LICENSE deploy/chart/
          helm lint --strict deploy/chart --set guard.enabled=true
          helm package deploy/chart --destination dist
          helm template "dist/crdsync-$VERSION.tgz" --set guard.enabled=true | grep -F "$PREFIX/crdsync:$VERSION"
          # The changelog's links are relative to the repository, and a release page is not in it.
          awk '$1 == "##" { sections++; next } sections == 1' CHANGELOG.md |
            sed -E "s|\]\(([^):]+)\)|]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/v$VERSION/\1)|g" >dist/notes.md
      - uses: actions/upload-artifact@v4
        with:
          name: file-chart
          path: dist
          if-no-files-found: error
          retention-days: 7

  push:
    # Nothing is published unless everything was built.
    needs: [check, image, archive, chart]
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      packages: write
    env:
      PREFIX: ${{ needs.check.outputs.prefix }}
      VERSION: ${{ needs.check.outputs.version }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: image-*
          merge-multiple: true
      - uses: actions/download-artifact@v4
        with:
          name: file-chart
      - name: Log in to the registry
        env:
          REGISTRY: ${{ vars.REGISTRY }}
          # The job's token goes to the registry only if the repository asks for that.
          USERNAME: ${{ vars.REGISTRY_USERNAME == 'github-token' && github.actor || vars.REGISTRY_USERNAME }}
          PASSWORD: ${{ vars.REGISTRY_USERNAME == 'github-token' && github.token || secrets.REGISTRY_PASSWORD }}
        run: |
          if [[ -z $PASSWORD ]]; then
            echo "::error::Set the repository secret REGISTRY_PASSWORD."
            exit 1
          fi
          docker login "$REGISTRY" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
          helm registry login "$REGISTRY" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
      - name: Push the image
        run: |
          image=$PREFIX/crdsync:$VERSION
          for arch in amd64 arm64; do
            docker load --input "image-$arch.tar"
            docker tag "crdsync:$arch" "$image-$arch"
            docker push "$image-$arch"
          done
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
      - name: Push the chart
        run: helm push "crdsync-$VERSION.tgz" "oci://$PREFIX/charts"

  release:
    needs: [check, push]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: file-*
          merge-multiple: true
      - name: Make the release page
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
          VERSION: ${{ needs.check.outputs.version }}
        run: |
          sha256sum crdsync-* >SHA256SUMS
          gh release create "v$VERSION" --verify-tag --title "crdsync $VERSION" --notes-file notes.md crdsync-* SHA256SUMS
