{{- if .Values.serviceMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "mjpegd.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "mjpegd.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "mjpegd.selector" . | nindent 6 }}
      app.kubernetes.io/component: peers
  endpoints:
    - port: http
      path: /metrics
      scheme: {{ include "mjpegd.scheme" . }}
      interval: {{ .Values.serviceMonitor.interval }}
      {{- with (include "mjpegd.tokenSecrets" . | fromJson).view }}
      authorization:
        credentials:
          name: {{ quote . }}
          key: view
      {{- end }}
      {{- if .Values.tls.existingSecret }}
      tlsConfig:
        serverName: {{ include "mjpegd.peersHost" . }}
        {{- with .Values.tls.caKey }}
        ca:
          secret:
            name: {{ quote $.Values.tls.existingSecret }}
            key: {{ quote . }}
        {{- end }}
      {{- end }}
{{- end }}
