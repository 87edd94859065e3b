global:
  scrape_interval: 5s

scrape_configs:
  - job_name: mjpegd
    static_configs:
      # The second is down without the gpu profile.
      - targets: ["mjpegd:8080", "mjpegd-gpu:8080"]
