# Has Parca scrape `bpfprof serve`. It also asks for Go's other profiles unless they are turned off.
scrape_configs:
  - job_name: bpfprof
    scrape_interval: 10s
    static_configs:
      # Parca drops samples' labels, so each service is a target. With no labels, it is the host.
      - targets: ["10.0.0.5:6060"]
        labels: { service_name: orders, __param_service: orders.jar }
      - targets: ["10.0.0.5:6060"]
        labels: { service_name: billing, __param_service: billing.py }
    authorization:
      credentials_file: /etc/parca/bpfprof-token
    profiling_config:
      pprof_config:
        memory: { enabled: false }
        block: { enabled: false }
        goroutine: { enabled: false }
        mutex: { enabled: false }
