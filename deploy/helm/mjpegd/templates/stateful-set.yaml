{{- $secrets := include "mjpegd.tokenSecrets" . | fromJson }}
{{- $claim := .Values.state.existingClaim }}
{{- if and $claim (or .Values.autoscaling.enabled (gt (int .Values.replicas) 1)) }}
  {{- fail "two nodes can't share a state folder: with state.existingClaim, give replicas=1 and no autoscaling" }}
{{- end }}
{{- if and $claim (not .Values.state.enabled) }}
  {{- fail "state.existingClaim is given and state.enabled is false: leave one of them out" }}
{{- end }}
{{- /* The image's own volume ends with its container, so nothing may be recorded there. */}}
{{- $sealed := true }}
{{- range .Values.extraVolumeMounts }}
  {{- if eq (clean .mountPath) "/var/lib/mjpegd" }}{{ $sealed = false }}{{ end }}
{{- end }}
{{- range .Values.extraVolumeMounts }}
  {{- if and $sealed (hasPrefix "/var/lib/mjpegd/" .mountPath) }}
    {{- fail (printf "files beside %s would be lost with the pod: mount it at /var/lib/mjpegd, or outside that" .mountPath) }}
  {{- end }}
{{- end }}
{{- if regexMatch "(?m)^\\s*allow[_-]host\\s*=" (.Values.config | default "") }}
  {{- fail "the chart's own names would replace allow_host in config: give yours as allowHosts" }}
{{- end }}
{{- $scheme := include "mjpegd.scheme" . | upper }}
{{- $resources := deepCopy (.Values.resources | default dict) }}
{{- if .Values.gpu.enabled }}
  {{- $resources = merge $resources (dict "limits" (dict .Values.gpu.resource .Values.gpu.count)) }}
{{- end -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "mjpegd.setName" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "mjpegd.labels" . | nindent 4 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  serviceName: {{ include "mjpegd.name" . }}-peers
  {{- /* The nodes are equals, so none has to wait for another to start. */}}
  podManagementPolicy: Parallel
  {{- if and .Values.state.enabled (not $claim) }}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.state.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.state.size }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "mjpegd.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "mjpegd.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- /* A node reads these files when it starts, so a change must replace it. */}}
        checksum/files: {{ list .Values.config .Values.tokens | toJson | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      {{- /* Their variables would start with MJPEGD_, like the program's own. */}}
      enableServiceLinks: false
      {{- /* After draining, a node takes up to 5 s to stop. */}}
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 10 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: mjpegd
          image: {{ include "mjpegd.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --http=0.0.0.0:8080
            - --tcp=0.0.0.0:9000
            - --peers={{ include "mjpegd.peersHost" . }}:8080
            - --drain-seconds={{ .Values.drainSeconds }}
            - --max-memory={{ .Values.maxMemory }}
            - --config=/etc/mjpegd/config/mjpegd.toml
            - --state-dir=/var/lib/mjpegd-state
            {{- range $right, $_ := $secrets }}
            - --{{ $right }}-token-file=/etc/mjpegd/tokens/{{ $right }}
            {{- end }}
            {{- with .Values.anyone }}
            - --anyone={{ join "," . }}
            {{- end }}
            {{- /* The public DNS has no names under .svc, so no web site can point this one here. */}}
            - --allow-host={{ include "mjpegd.name" . }}.{{ .Release.Namespace }}.svc
            {{- range .Values.allowHosts }}
            - {{ printf "--allow-host=%s" . | quote }}
            {{- end }}
            {{- if .Values.tls.existingSecret }}
            - --tls-cert=/etc/mjpegd/tls/tls.crt
            - --tls-key=/etc/mjpegd/tls/tls.key
            {{- with .Values.tls.caKey }}
            - --peers-ca=/etc/mjpegd/tls/{{ . }}
            {{- end }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: http, containerPort: 8080}
            - {name: tcp, containerPort: 9000}
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            {{- /* Time for the other nodes to find it, before it gets a producer. */}}
            initialDelaySeconds: 10
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          {{- /* Not /healthz: it fails at the limit of connections, and a restart would cut them all. */}}
          livenessProbe:
            tcpSocket: {port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            {{- toYaml $resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/mjpegd/config, readOnly: true}
            {{- /* Without this the folder is read-only, so a mask that would be lost is refused. */}}
            {{- if .Values.state.enabled }}
            - {name: state, mountPath: /var/lib/mjpegd-state}
            {{- end }}
            {{- if $sealed }}
            - {name: sealed, mountPath: /var/lib/mjpegd, readOnly: true}
            {{- end }}
            {{- if $secrets }}
            - {name: tokens, mountPath: /etc/mjpegd/tokens, readOnly: true}
            {{- end }}
            {{- if .Values.tls.existingSecret }}
            - {name: tls, mountPath: /etc/mjpegd/tls, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          secret:
            secretName: {{ include "mjpegd.name" . }}-config
            defaultMode: 0440
        {{- with $claim }}
        - name: state
          persistentVolumeClaim:
            claimName: {{ quote . }}
        {{- end }}
        {{- if $sealed }}
        - name: sealed
          emptyDir: {}
        {{- end }}
        {{- if $secrets }}
        - name: tokens
          projected:
            defaultMode: 0440
            sources:
              {{- range $right, $secret := $secrets }}
              - secret:
                  name: {{ quote $secret }}
                  items: [{key: {{ $right }}, path: {{ $right }}}]
              {{- end }}
        {{- end }}
        {{- with .Values.tls.existingSecret }}
        - name: tls
          secret:
            secretName: {{ quote . }}
            defaultMode: 0440
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "mjpegd.selector" . | nindent 14 }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $key, $value := pick .Values "runtimeClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
