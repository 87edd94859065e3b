image:
  repository: mjpegd
  # By default the chart's appVersion, followed by -cuda with a GPU.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Ignored with autoscaling.
replicas: 2

# The text of mjpegd.toml. Every node gets the same.
config: ""
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# For raw frames. Keep it well under the pod's limit, so that a producer is refused before the
# node is killed.
maxMemory: 600M
# For how long a node that is told to stop goes on working.
drainSeconds: 5

# There is no CPU limit, since throttling delays frames.
resources:
  requests:
    cpu: "1"
    memory: 1Gi
  limits:
    memory: 1Gi

gpu:
  enabled: false
  resource: nvidia.com/gpu
  count: 1

# The chart makes each token that is not given here, and an upgrade keeps it.
tokens:
  publish: ""
  view: ""
  admin: ""
  # Instead, a Secret of your own, and which of those three keys it has.
  existingSecret: ""
  existingKeys: [publish, view, admin]

# What any client that reaches the pods may do with no token: view, publish or admin.
anyone: []
# The public names that clients use, such as an ingress's.
allowHosts: []

# Each pod keeps the masks that the admin sets on a volume of its own.
state:
  # Without the volumes, masks can be set only in `config`.
  enabled: true
  # By default the cluster's own.
  storageClass: ""
  size: 1Gi
  # Instead, a PersistentVolumeClaim of your own, for a single node.
  existingClaim: ""

tls:
  # A Secret with tls.crt and tls.key, whose certificate also names the headless service.
  existingSecret: ""
  # Its key that holds the authority. If empty, the system's authorities are trusted.
  caKey: ca.crt

service:
  type: ClusterIP
  httpPort: 8080
  tcpPort: 9000
  annotations: {}

autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 8
  # Of the CPU request.
  targetCpuPercent: 70

disruptionBudget:
  enabled: true
  maxUnavailable: 1

# Needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 15s
  labels: {}

podAnnotations: {}
podLabels: {}
runtimeClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
