# From the repository's root: docker build -f k8s/Dockerfile -t quoit:0.1.0 .

FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
# With a --target, the flag leaves procedural macros alone, which cannot be static.
RUN target=$(rustc --print host-tuple) \
    && RUSTFLAGS="-C target-feature=+crt-static" cargo rustc --locked --release --target "$target" \
        --bin quoit -- -C link-arg=-Wl,-z,pack-relative-relocs \
    && strip -o /quoit "target/$target/release/quoit" \
    && mkdir /empty

FROM scratch
# The roots that S3 and OTLP endpoints are checked against.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /empty /data
COPY --from=build /quoit /quoit
USER 65532:65532
ENV PATH=/ QUOIT_DATA_DIR=/data QUOIT_LISTEN=0.0.0.0
VOLUME /data
EXPOSE 9042 9080 7042/udp
HEALTHCHECK --interval=10s --start-period=1m CMD ["/quoit", "health"]
ENTRYPOINT ["/quoit"]
CMD ["serve"]
