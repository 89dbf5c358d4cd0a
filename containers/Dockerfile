# One image for GPU and CPU nodes. From the root of the repository:
#
#   docker build -f containers/Dockerfile -t seqsluice:0.3.3 .
ARG RUST_BASE=docker.io/library/rust:1.95-slim-bookworm
ARG BUILD_BASE=docker.io/nvidia/cuda:12.9.1-devel-ubuntu22.04
ARG RUN_BASE=docker.io/nvidia/cuda:12.9.1-base-ubuntu22.04

FROM ${RUST_BASE} AS rust

FROM ${BUILD_BASE} AS build
COPY --from=rust /usr/local/cargo /usr/local/cargo
COPY --from=rust /usr/local/rustup /usr/local/rustup
ENV CARGO_HOME=/usr/local/cargo \
    RUSTUP_HOME=/usr/local/rustup \
    PATH=/usr/local/cargo/bin:/usr/local/cuda/bin:$PATH
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates g++
WORKDIR /source
COPY . .
RUN packaging/install.sh /opt/seqsluice --features native-kernels

FROM ${RUN_BASE}
# Nextflow needs ps. The driver's library has to be the host's, never the base image's spare one.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends procps \
    && rm -rf /var/lib/apt/lists/* /usr/local/cuda*/compat
COPY --from=build /opt/seqsluice /usr/local
# The base image asks for a driver as new as its toolkit, which the programs do not use.
ENV NVIDIA_REQUIRE_CUDA="cuda>=12.0" \
    NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
LABEL org.opencontainers.image.title="seqsluice" \
      org.opencontainers.image.description="Small streaming genomics filters that use an NVIDIA GPU where it pays" \
      org.opencontainers.image.licenses="MIT OR Apache-2.0"
CMD ["bash"]
