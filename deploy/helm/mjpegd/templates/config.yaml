{{- /* A Secret, since the URLs of sources and outputs may hold passwords. */ -}}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "mjpegd.name" . }}-config
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "mjpegd.labels" . | nindent 4 }}
data:
  mjpegd.toml: {{ printf "%s\n" .Values.config | b64enc | quote }}
