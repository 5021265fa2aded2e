{{- if .Values.gateway.enabled }}
{{- $name := printf "%s-gateway" (include "rinkcast.name" .) }}
{{- $labels := include "rinkcast.labels" . | fromYaml }}
{{- $_ := set $labels "app.kubernetes.io/component" "gateway" }}
{{- $themed := dict "Values" .Values "themes" .Values.gateway.themes }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  replicas: {{ .Values.gateway.replicas }}
  selector:
    matchLabels: {{ toJson $labels }}
  template:
    metadata:
      labels: {{ toJson $labels }}
    spec:
      {{- include "rinkcast.pod" . | nindent 6 }}
      {{- include "rinkcast.volumes" $themed | nindent 6 }}
      containers:
        - name: gateway
          image: {{ include "rinkcast.image" . | quote }}
          command: [rinkcast, gateway]
          resources: {{ toJson .Values.gateway.resources }}
          {{- include "rinkcast.container" $themed | nindent 10 }}
            {{- include "rinkcast.kafka" . | nindent 12 }}
            - {name: RINKCAST_HOST, value: 0.0.0.0}
            - {name: RINKCAST_PORT, value: "8080"}
            {{- if .Values.gateway.themes }}
            - {name: RINKCAST_THEMES, value: /themes}
            {{- end }}
            - name: RINKCAST_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ .Values.gateway.secret | quote }}, key: token}
            - name: RINKCAST_CONTROL_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ .Values.gateway.secret | quote }}, key: control-token, optional: true}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          # Without Kafka it must stay in service, to tell graphics that their numbers are stale.
          livenessProbe:
            tcpSocket: {port: http}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  type: {{ .Values.gateway.serviceType }}
  selector: {{ toJson $labels }}
  ports:
    - {name: http, port: 8080, targetPort: http}
{{- end }}
