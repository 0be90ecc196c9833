# Build from the top of the repository:
#
#   docker build -f deploy/Dockerfile --build-arg VERSION=v1.0.0 -t signalbox .

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
        -ldflags "-s -w -X github.com/signalbox-router/signalbox/internal/version.override=$VERSION" \
        -o /out/bin/signalbox ./cmd/signalbox \
    && ln -s signalbox /out/bin/qdrouterd \
    && mkdir /out/data

FROM scratch
# For the client commands, which trust the public authorities unless given --ca.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
# Under its second name, the binary takes the flags and the variables of Qpid Dispatch.
COPY --from=build /out/bin/ /usr/local/bin/
COPY --from=build --chown=65532:65532 /out/data /var/lib/signalbox
USER 65532:65532
# AMQP with TLS and without, the mesh, and HTTP.
EXPOSE 5671 5672 7672 8672
ENTRYPOINT ["/usr/local/bin/signalbox"]
# The image has no configuration: what is open to a network is for you to say.
CMD ["run", "-c", "/etc/signalbox/router.toml"]
