FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
# `--build-arg PROFILE=release` builds sooner, and gives a slower command.
ARG PROFILE=dist
RUN cargo install --locked --path crates/cli --profile "$PROFILE" --root /out

FROM debian:bookworm-slim
# Debian keeps only the latest certificates, so their version cannot be pinned.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home remit \
    && install --directory --owner remit --group remit /project /project/.remit
COPY LICENSE-APACHE LICENSE-MIT /usr/share/doc/remit/
COPY --from=build /out/bin/remit /usr/local/bin/remit
USER 10001:10001
WORKDIR /project
EXPOSE 8080
ENTRYPOINT ["remit"]
CMD ["--help"]
