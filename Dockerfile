# It compiles as scripts/release does. docs/operator/deploying.md says how far the image has been tried.
#
#   docker build -t chasqui --build-arg VERSION=$(git describe --tags --always) --build-arg COMMIT=$(git rev-parse HEAD) .
#   docker run -d --name chasqui --restart unless-stopped --stop-timeout 90 --read-only --tmpfs /tmp \
#     -p 127.0.0.1:8787:8787 -v chasqui:/data chasqui
#   docker exec chasqui chasqui keys create --env live
#
# The server writes only to /data. `chasqui demo` needs /tmp.

# The registry is named because Buildah and Podman do not assume Docker's.
FROM --platform=$BUILDPLATFORM docker.io/library/golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION COMMIT
RUN version=github.com/chasqui-hooks/chasqui/internal/lib/version && \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -buildvcs=false -o /image/usr/local/bin/chasqui \
        -ldflags "-s -w -X $version.number=$VERSION -X $version.commit=$COMMIT" ./cmd/chasqui && \
    install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt && \
    install -d -m 1777 /image/tmp && \
    install -d /empty

FROM scratch
COPY --from=build /image/ /
COPY --from=build --chown=65532:65532 /empty /data
USER 65532:65532
ENV PATH=/usr/local/bin CHASQUI_LISTEN=:8787 CHASQUI_DB=/data/chasqui.db
VOLUME /data
EXPOSE 8787
ENTRYPOINT ["chasqui"]
CMD ["serve"]
