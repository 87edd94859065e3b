image:
  pullSecrets: [my-registry]
gpu:
  enabled: true
autoscaling:
  enabled: true
disruptionBudget:
  enabled: false
drainSeconds: 30
state:
  storageClass: fast
runtimeClassName: nvidia
nodeSelector: {kubernetes.io/arch: amd64}
tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions:
            - {key: nvidia.com/gpu.present, operator: Exists}
podLabels: {team: video}
podAnnotations: {example.org/note: "1"}
extraVolumes:
  - {name: recordings, emptyDir: {sizeLimit: 1Gi}}
extraVolumeMounts:
  - {name: recordings, mountPath: /recordings}
