# Any Debian 13 image will do. The runtime packages below carry that release's names.
ARG BASE_IMAGE=debian:13-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /src
# On their own, so that a change to the code doesn't install the compiler again.
COPY scripts/setup scripts/
COPY scripts/lib scripts/lib
RUN scripts/setup build helm
COPY . .
# How many files compile at once. Empty means one for each core.
ARG JOBS=
RUN cmake --preset default \
 && cmake --build build --parallel "${JOBS:-$(nproc)}" --target crdsync_completion \
 && cmake --install build --component Runtime --strip --prefix /staged

FROM ${BASE_IMAGE}
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
      ca-certificates kustomize tzdata \
      libcpprest2.10 libfmt10 libgit2-1.9 libprometheus-cpp-core1.0 libre2-11 libspdlog1.15 \
      libyaml-0-2 libyaml-cpp0.8 \
 && apt-get clean \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 65532 --user-group --no-log-init --home-dir /nonexistent --shell /usr/sbin/nologin crdsync
COPY --from=build /staged /usr/local
COPY --from=build /src/.tools/helm3/bin/helm /usr/local/bin/
# Fails the build if a library is missing above.
RUN crdsync --version && helm version
LABEL org.opencontainers.image.title="crdsync" \
      org.opencontainers.image.description="GitOps reconciler for Kubernetes CustomResourceDefinitions" \
      org.opencontainers.image.licenses="Apache-2.0"
# Numeric, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["crdsync"]
CMD ["--help"]
