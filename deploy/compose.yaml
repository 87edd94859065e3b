# The demo, at http://127.0.0.1:8080/. See docs/install.md.
name: mjpegd

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

services:
  mjpegd:
    <<: *confined
    image: mjpegd
    pull_policy: build
    build:
      context: ..
    # To the daemon, your browser and Prometheus are other machines. Put tokens in place of
    # --anyone before you take 127.0.0.1 out of the ports.
    command: [serve, --demo, --anyone, "view,publish"]
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:9000:9000"]
    volumes: ["mjpegd:/var/lib/mjpegd"]

  mjpegd-gpu:
    <<: *confined
    profiles: [gpu]
    image: mjpegd:cuda
    pull_policy: build
    build:
      context: ..
      target: cuda
    command: [serve, --demo, --backend, cuda, --anyone, "view,publish"]
    ports: ["127.0.0.1:8081:8080", "127.0.0.1:9001:9000"]
    # Two daemons can't share a state folder.
    volumes: ["mjpegd-gpu:/var/lib/mjpegd"]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

  prometheus:
    <<: *confined
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.size=1GB
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./monitoring/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - prometheus:/prometheus

  grafana:
    <<: *confined
    profiles: [monitoring]
    image: grafana/grafana:12.1.0
    depends_on: [prometheus]
    environment:
      # Anyone may look, and there is no account to log in to.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/mjpegd.json
    ports: ["127.0.0.1:3000:3000"]
    tmpfs: [/tmp]
    volumes:
      - ./monitoring/grafana-source.yml:/etc/grafana/provisioning/datasources/mjpegd.yml:ro
      - ./monitoring/grafana-provider.yml:/etc/grafana/provisioning/dashboards/mjpegd.yml:ro
      - ./monitoring/dashboard.json:/etc/grafana/dashboards/mjpegd.json:ro
      - grafana:/var/lib/grafana

volumes:
  mjpegd:
  mjpegd-gpu:
  prometheus:
  grafana:
