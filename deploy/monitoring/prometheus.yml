global:
  scrape_interval: 5s

scrape_configs:
  - job_name: mjpegd
    # A daemon that was not given `--anyone view` needs its view token:
    #authorization: {credentials_file: /etc/prometheus/view.token}
    static_configs:
      # The second is down without the gpu profile.
      - targets: ["mjpegd:8080", "mjpegd-gpu:8080"]
