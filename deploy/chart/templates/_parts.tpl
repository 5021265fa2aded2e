{{/* The start of every object's name. */}}
{{- define "rinkcast.name" -}}
{{ .Release.Name | trunc 24 | trimSuffix "-" }}
{{- end }}

{{- define "rinkcast.labels" -}}
app.kubernetes.io/name: rinkcast
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "rinkcast.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "rinkcast.tls" -}}
{{ with .Values.kafka }}{{ if or .tls .ca .clientCertificate }}true{{ end }}{{ end }}
{{- end }}

{{- define "rinkcast.pod" -}}
# A Service called rinkcast would otherwise set RINKCAST_PORT, which is an option.
enableServiceLinks: false
automountServiceAccountToken: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "rinkcast.unprivileged" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* The rest is what workers and the gateway share. */}}
{{- define "rinkcast.volumes" -}}
volumes:
  - {name: tmp, emptyDir: {}}
  {{- if or .Values.kafka.ca .Values.kafka.clientCertificate }}
  - name: kafka
    secret: {secretName: {{ .Values.kafka.secret | quote }}}
  {{- end }}
  {{- if .Values.models.bundle }}
  - name: models
    persistentVolumeClaim:
      claimName: {{ required "models.bundle needs models.claim" .Values.models.claim | quote }}
      readOnly: true
  {{- end }}
  {{- range .themes }}
  - {name: {{ printf "theme-%s" . | quote }}, configMap: {name: {{ quote . }} }}
  {{- end }}
{{- end }}

{{/* It ends in `env`, to which a container adds its own. */}}
{{- define "rinkcast.container" -}}
{{ include "rinkcast.unprivileged" . }}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  {{- if or .Values.kafka.ca .Values.kafka.clientCertificate }}
  - {name: kafka, mountPath: /secrets/kafka, readOnly: true}
  {{- end }}
  {{- if .Values.models.bundle }}
  - {name: models, mountPath: /models, readOnly: true}
  {{- end }}
  {{- range .themes }}
  - {name: {{ printf "theme-%s" . | quote }}, mountPath: {{ printf "/themes/%s" . | quote }}, readOnly: true}
  {{- end }}
env:
  - {name: XDG_CACHE_HOME, value: /tmp/cache}
  {{- with .Values.models.bundle }}
  - {name: RINKCAST_MODEL, value: {{ printf "/models/%s" (toString .) | quote }}}
  {{- end }}
{{- end }}

{{- define "rinkcast.kafka" -}}
{{- with .Values.kafka -}}
- {name: RINKCAST_BROKERS, value: {{ .brokers | quote }}}
- {name: RINKCAST_PARTITIONS, value: {{ .partitions | quote }}}
{{- with .prefix }}
- {name: RINKCAST_PREFIX, value: {{ . | quote }}}
{{- end }}
{{- with .replication }}
- {name: RINKCAST_REPLICATION, value: {{ . | quote }}}
{{- end }}
{{- if include "rinkcast.tls" $ }}
- {name: RINKCAST_TLS, value: "true"}
{{- end }}
{{- if .ca }}
- {name: RINKCAST_TLS_CA, value: /secrets/kafka/ca.crt}
{{- end }}
{{- if .clientCertificate }}
- {name: RINKCAST_TLS_CERT, value: /secrets/kafka/client.pem}
{{- end }}
{{- if .sasl }}
- {name: RINKCAST_SASL, value: {{ .sasl | quote }}}
{{- if eq .sasl "OAUTHBEARER" }}
{{- if $.Values.keda.enabled }}{{ fail "KEDA cannot run kafka.oauthCommand" }}{{ end }}
- {name: RINKCAST_OAUTH_COMMAND, value: {{ required "OAUTHBEARER needs kafka.oauthCommand" .oauthCommand | quote }}}
{{- end }}
{{- range ternary (list) (list "username" "password") (eq .sasl "OAUTHBEARER") }}
- name: RINKCAST_{{ upper . }}
  valueFrom:
    secretKeyRef: {name: {{ $.Values.kafka.secret | quote }}, key: {{ . }}}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
