apiVersion: v1
kind: Service
metadata:
  name: {{ include "mjpegd.name" . }}-peers
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "mjpegd.labels" . | nindent 4 }}
    app.kubernetes.io/component: peers
spec:
  clusterIP: None
  {{- /* A node that is draining or full is not ready, but the others still need its streams. */}}
  publishNotReadyAddresses: true
  selector:
    {{- include "mjpegd.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
