{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "mjpegd.name" .)).data | default dict }}
{{- $data := dict }}
{{- range $right, $secret := include "mjpegd.tokenSecrets" . | fromJson }}
  {{- if ne $secret $.Values.tokens.existingSecret }}
    {{- $given := get $.Values.tokens $right | b64enc }}
    {{- $_ := set $data $right (coalesce $given (get $kept $right) (randAlphaNum 32 | b64enc)) }}
  {{- end }}
{{- end }}
{{- if $data -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "mjpegd.metadata" . | nindent 2 }}
data:
  {{- toYaml $data | nindent 2 }}
{{- end }}
