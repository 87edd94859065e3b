tokens:
  existingSecret: my-tokens
  existingKeys: [view, admin]
tls:
  existingSecret: my-certificate
serviceMonitor:
  enabled: true
service:
  type: LoadBalancer
  httpPort: 443
  annotations: {example.org/internal: "true"}
disruptionBudget:
  maxUnavailable: 25%
