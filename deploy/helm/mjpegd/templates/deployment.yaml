{{- $rights := include "mjpegd.rights" . | fromJsonArray }}
{{- $scheme := include "mjpegd.scheme" . | upper }}
{{- $resources := deepCopy (.Values.resources | default dict) }}
{{- if .Values.gpu.enabled }}
  {{- $resources = merge $resources (dict "limits" (dict .Values.gpu.resource .Values.gpu.count)) }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "mjpegd.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate:
      {{- /* A spare pod would wait for ever where every GPU is taken. */}}
      maxSurge: {{ ternary 0 1 .Values.gpu.enabled }}
      maxUnavailable: {{ ternary 1 0 .Values.gpu.enabled }}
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
            {{- range $rights }}
            - --{{ . }}-token-file=/etc/mjpegd/tokens/{{ . }}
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
            {{- if $rights }}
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
        {{- if $rights }}
        - name: tokens
          secret:
            secretName: {{ include "mjpegd.tokenSecret" . | quote }}
            defaultMode: 0440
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
