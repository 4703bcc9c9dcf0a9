# docker build -t quoit-pod-client:0.1.0 checks/pod-client

FROM docker.io/library/golang:1.26 AS build
WORKDIR /source
COPY . .
RUN CGO_ENABLED=0 go build -o /client .

FROM scratch
COPY --from=build /client /client
USER 65532:65532
ENTRYPOINT ["/client"]
