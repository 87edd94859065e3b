{{- $rights := include "mjpegd.rights" . | fromJsonArray }}
{{- if and $rights (not .Values.tokens.existingSecret) -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "mjpegd.metadata" . | nindent 2 }}
data:
  {{- range $rights }}
  {{ . }}: {{ get $.Values.tokens . | b64enc | quote }}
  {{- end }}
{{- end }}
