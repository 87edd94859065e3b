replicas: 3
tokens:
  publish: "p\"ub:#"
  view: view-token
  admin: "123456"
config: |
  quality = 61
  [streams.cam]
  width = 32
extraArgs: [--log-level, debug]
extraEnv:
  - {name: MJPEGD_RESTART, value: "7"}
serviceMonitor:
  enabled: true
  labels: {release: prometheus}
