{{/* Short enough for a service's name with -peers after it. */}}
{{- define "mjpegd.name" -}}
{{- $name := ternary .Release.Name (printf "%s-mjpegd" .Release.Name) (contains "mjpegd" .Release.Name) -}}
{{- $name | trunc 57 | trimSuffix "-" -}}
{{- end }}

{{- define "mjpegd.peersHost" -}}
{{ include "mjpegd.name" . }}-peers.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "mjpegd.selector" -}}
app.kubernetes.io/name: mjpegd
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "mjpegd.labels" -}}
{{ include "mjpegd.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "mjpegd.metadata" -}}
name: {{ include "mjpegd.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "mjpegd.labels" . | nindent 2 }}
{{- end }}

{{- define "mjpegd.image" -}}
{{- $usual := printf "%s%s" .Chart.AppVersion (ternary "-cuda" "" .Values.gpu.enabled) -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default $usual }}
{{- end }}

{{- define "mjpegd.scheme" -}}
{{ if .Values.tls.existingSecret }}https{{ else }}http{{ end }}
{{- end }}

{{- define "mjpegd.tokenSecret" -}}
{{ .Values.tokens.existingSecret | default (include "mjpegd.name" .) }}
{{- end }}

{{/* Which of publish, view and admin have a token, as a JSON array. */}}
{{- define "mjpegd.rights" -}}
{{- $rights := list -}}
{{- range list "publish" "view" "admin" -}}
  {{- if get $.Values.tokens . }}{{ $rights = append $rights . }}{{ end -}}
{{- end -}}
{{- if .Values.tokens.existingSecret -}}
  {{- if $rights }}{{ fail "give tokens or tokens.existingSecret, not both" }}{{ end -}}
  {{- $rights = .Values.tokens.existingKeys -}}
{{- end -}}
{{- if and $rights (not (has "admin" $rights)) -}}
  {{- fail "the nodes use the admin token with each other: give one too" -}}
{{- end -}}
{{- toJson $rights -}}
{{- end }}
