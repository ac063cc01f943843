# Has Parca scrape `bpfprof serve`. It also asks for Go's other profiles unless they are turned off.
scrape_configs:
  - job_name: bpfprof
    scrape_interval: 10s
    static_configs:
      # Parca drops samples' labels, so each service is a target. With no labels, it is the host.
      - targets: ["10.0.0.5:6060"]
        labels: { service_name: nginx, __param_service: nginx }
      - targets: ["10.0.0.5:6060"]
        labels: { service_name: postgres, __param_service: postgres }
    authorization:
      credentials_file: /etc/parca/bpfprof-token
    profiling_config:
      pprof_config:
        memory: { enabled: false }
        block: { enabled: false }
        goroutine: { enabled: false }
        mutex: { enabled: false }
