# docker build -t mjpegd .                       for the CPU, on amd64 or arm64
# docker build -t mjpegd:slim --target slim .    without FFmpeg and Pango
# docker build -t mjpegd:cuda --target cuda .    with the CUDA back end
#
# scripts/deploy-check reads the stages build, runtime, slim and cpu: keep each instruction on one line.
# VOLUME comes after the installation, or some builders would forget who owns that folder.

FROM debian:12-slim AS build
COPY . /src
ARG COMMIT
RUN /src/scripts/package -DMJPEGD_CUDA=OFF "-DMJPEGD_COMMIT=$COMMIT"

FROM nvidia/cuda:13.0.0-devel-ubuntu22.04 AS toolkit

FROM debian:12-slim AS cuda-build
COPY --from=toolkit /usr/local/cuda-13.0 /usr/local/cuda
COPY . /src
ARG COMMIT
RUN /usr/local/cuda/bin/nvcc --version && /src/scripts/package "-DMJPEGD_COMMIT=$COMMIT"

FROM debian:12-slim AS runtime
COPY scripts/install-runtime /setup/
ENV MJPEGD_HTTP=0.0.0.0:8080 MJPEGD_TCP=0.0.0.0:9000 MJPEGD_STATE_DIR=/var/lib/mjpegd
EXPOSE 8080 9000
WORKDIR /var/lib/mjpegd
HEALTHCHECK --interval=10s --timeout=5s --start-period=10s CMD ["mjpegd", "health"]
ENTRYPOINT ["mjpegd"]
CMD ["serve"]

# CUDA's runtime is linked into its module, and the engine lends the host's driver.
FROM runtime AS cuda
COPY --from=cuda-build /src/build/packages/mjpegd*.deb /src/build/packages/libmjpegd1_*.deb /setup/
RUN /setup/install-runtime /setup/*.deb
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
VOLUME /var/lib/mjpegd
USER 65532:65532

FROM runtime AS slim
COPY --from=build /src/build/packages/mjpegd_*.deb /src/build/packages/libmjpegd1_*.deb /setup/
RUN /setup/install-runtime /setup/*.deb
VOLUME /var/lib/mjpegd
USER 65532:65532

FROM slim AS cpu
USER root
COPY --from=build /src/build/packages/mjpegd-*.deb /setup/
RUN /setup/install-runtime /setup/mjpegd-*.deb
USER 65532:65532
