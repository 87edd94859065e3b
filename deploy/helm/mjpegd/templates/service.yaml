apiVersion: v1
kind: Service
metadata:
  {{- include "mjpegd.metadata" . | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "mjpegd.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.httpPort }}, targetPort: http}
    - {name: tcp, port: {{ .Values.service.tcpPort }}, targetPort: tcp}
