# The image for deploy/node-facts.yaml.
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin kube-rehearse

FROM debian:bookworm-slim
COPY --from=build /src/target/release/kube-rehearse /usr/local/bin/
USER 65534:65534
ENTRYPOINT ["kube-rehearse"]
