# Has Parca scrape `bpfprof serve`. It also asks for Go's other profiles unless they are turned off.
scrape_configs:
  - job_name: bpfprof
    scrape_interval: 10s
    static_configs:
      - targets: ["10.0.0.5:6060"]
    authorization:
      credentials_file: /etc/parca/bpfprof-token
    profiling_config:
      pprof_config:
        memory: { enabled: false }
        block: { enabled: false }
        goroutine: { enabled: false }
        mutex: { enabled: false }
