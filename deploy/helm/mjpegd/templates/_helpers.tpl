{{/* Short enough for a service's name with -peers after it. */}}
{{- define "mjpegd.name" -}}
{{- $name := ternary .Release.Name (printf "%s-mjpegd" .Release.Name) (contains "mjpegd" .Release.Name) -}}
{{- $name | trunc 57 | trimSuffix "-" -}}
{{- end }}

{{/* Each pod gets a label of this name and 11 more characters, and a label holds 63. */}}
{{- define "mjpegd.setName" -}}
{{ include "mjpegd.name" . | trunc 52 | trimSuffix "-" }}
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

{{/* For each right that takes a token, the name of the Secret that holds it, as a JSON object. */}}
{{- define "mjpegd.tokenSecrets" -}}
{{- $ours := include "mjpegd.name" . -}}
{{- $theirs := .Values.tokens.existingSecret -}}
{{- $secrets := dict -}}
{{- range list "publish" "view" "admin" -}}
  {{- $given := get $.Values.tokens . -}}
  {{- if or (has . $.Values.anyone) (has "admin" $.Values.anyone) -}}
    {{- if $given }}{{ fail (printf "anyone waives tokens.%s: leave one of them out" .) }}{{ end -}}
  {{- else if and $theirs (has . $.Values.tokens.existingKeys) -}}
    {{- if $given }}{{ fail (printf "give tokens.%s or have it in tokens.existingKeys, not both" .) }}{{ end -}}
    {{- $_ := set $secrets . $theirs -}}
  {{- else if eq $theirs $ours -}}
    {{- fail (printf "the chart would replace the Secret %s to keep the %s token: add that key to it, or rename it" $ours .) -}}
  {{- else -}}
    {{- $_ := set $secrets . $ours -}}
  {{- end -}}
{{- end -}}
{{- toJson $secrets -}}
{{- end }}
