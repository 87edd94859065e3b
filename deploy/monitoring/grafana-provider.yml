apiVersion: 1
providers:
  - name: mjpegd
    type: file
    options:
      path: /etc/grafana/dashboards
