# From the root of the source tree:
#   docker build -f deploy/Dockerfile --build-arg VERSION=$(git describe --tags --always) -t IMAGE .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=devel
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X sluice.dev/sluice/internal/adapter/version.stamped=$VERSION" -o /sluice-worker ./worker

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /sluice-worker /
USER 65532:65532
ENTRYPOINT ["/sluice-worker"]
