# docs/operate/operations.md says how to run this image.
FROM --platform=$BUILDPLATFORM golang:1.26.8 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags="-s -w" -o /out/bin/ ./cmd/clearwatch ./cmd/clearwatch-signer \
 && mkdir -p /out/state/clearwatch && chmod 700 /out/state/clearwatch

# This base has CA certificates, time zones and /tmp, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/bin/ /usr/local/bin/
# A new volume takes its owner and mode from this folder.
COPY --from=build --chown=65532:65532 /out/state/ /var/lib/
USER 65532:65532
ENV CLEARWATCH_HOME=/var/lib/clearwatch CLEARWATCH_CONFIG=/etc/clearwatch/clearwatch.yaml
VOLUME /var/lib/clearwatch
EXPOSE 7730
ENTRYPOINT ["/usr/local/bin/clearwatch"]
CMD ["run"]
