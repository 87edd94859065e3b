replicas: 1
anyone: [view]
allowHosts: [cam.example.org]
state:
  existingClaim: my-state
serviceMonitor:
  enabled: true
extraVolumes:
  - {name: recordings, persistentVolumeClaim: {claimName: my-recordings}}
extraVolumeMounts:
  - {name: recordings, mountPath: /var/lib/mjpegd}
