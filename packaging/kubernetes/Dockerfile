# After `make static`, from the top of the repository:
#   docker build -f packaging/kubernetes/Dockerfile -t YOUR-REGISTRY/bpfprof:0.1.0 build
FROM debian:stable-slim AS authorities
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates

FROM scratch
# For pushing by https.
COPY --from=authorities /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY bpfprof-static /bpfprof
ENTRYPOINT ["/bpfprof"]
