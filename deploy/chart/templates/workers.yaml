{{- $seen := dict }}
{{- range .Values.feeds }}
{{- $feed := mergeOverwrite (deepCopy $.Values.worker) . }}
{{- if hasKey $seen $feed.name }}
{{- fail (printf "the feed %q is listed twice" $feed.name) }}
{{- end }}
{{- $_ := set $seen $feed.name true }}
{{- $name := list (include "rinkcast.name" $) "worker" $feed.name | compact | join "-" }}
{{- $labels := include "rinkcast.labels" $ | fromYaml }}
{{- $_ = set $labels "app.kubernetes.io/component" "worker" }}
{{- $_ = set $labels "rinkcast/feed" $feed.name }}
{{- $image := print (include "rinkcast.image" $) (ternary "-gpu" "" $feed.gpu) }}
{{- $resources := ternary $feed.gpuResources $feed.resources $feed.gpu }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  {{- if not $.Values.keda.enabled }}
  replicas: {{ $feed.replicas }}
  {{- end }}
  selector:
    matchLabels: {{ toJson $labels }}
  minReadySeconds: 5
  strategy:
    {{- if and $feed.gpu (gt (int $feed.replicas) 1) }}
    # There may be no spare GPU for an extra pod.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
    {{- else }}
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  template:
    metadata:
      labels: {{ toJson $labels }}
    spec:
      {{- include "rinkcast.pod" $ | nindent 6 }}
      {{- include "rinkcast.volumes" $ | nindent 6 }}
      nodeSelector: {{ toJson $feed.nodeSelector }}
      tolerations: {{ toJson $feed.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ toJson $labels }}
      {{- if $feed.gpu }}
      initContainers:
        # A TensorRT plan fits one GPU, version and bundle, so each pod builds its own.
        - name: build
          image: {{ $image | quote }}
          command: [rinkcast-trainer, build]
          resources: {{ toJson $resources }}
          {{- include "rinkcast.container" $ | nindent 10 }}
      {{- end }}
      containers:
        - name: worker
          image: {{ $image | quote }}
          command: [rinkcast, worker]
          resources: {{ toJson $resources }}
          {{- include "rinkcast.container" $ | nindent 10 }}
            {{- include "rinkcast.kafka" $ | nindent 12 }}
            {{- with $feed.name }}
            - {name: RINKCAST_FEED, value: {{ . | quote }}}
            {{- end }}
            {{- if $feed.gpu }}
            - {name: RINKCAST_ENGINE, value: gpu}
            {{- end }}
            - {name: RINKCAST_HTTP_HOST, value: 0.0.0.0}
            - {name: RINKCAST_HTTP_PORT, value: "9100"}
          ports:
            - {name: metrics, containerPort: 9100}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          # A worker recovers from most faults by itself, so this leaves it time to.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 12
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{ toJson $labels }}
{{- if $.Values.keda.enabled }}
{{- $kafka := $.Values.kafka }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  scaleTargetRef:
    name: {{ $name }}
  minReplicaCount: {{ $feed.replicas }}
  maxReplicaCount: {{ max $feed.replicas $feed.maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      name: {{ $name }}
      behavior:
        # Each change of workers pauses the feed for a rebalance.
        scaleDown: {stabilizationWindowSeconds: 1800}
  triggers:
    - type: kafka
      metadata:
        bootstrapServers: {{ $kafka.brokers | quote }}
        topic: {{ list $kafka.prefix "rinkcast.plays" $feed.name | compact | join "." | quote }}
        consumerGroup: {{ list $kafka.prefix "rinkcast.workers" $feed.name | compact | join "." | quote }}
        lagThreshold: {{ int $.Values.keda.lagThreshold | quote }}
        offsetResetPolicy: earliest
        tls: {{ if include "rinkcast.tls" $ }}enable{{ else }}disable{{ end }}
        {{- with $kafka.sasl }}
        sasl: {{ get (dict "PLAIN" "plaintext" "SCRAM-SHA-256" "scram_sha256" "SCRAM-SHA-512" "scram_sha512") . }}
        {{- end }}
      {{- if or $kafka.sasl $kafka.ca $kafka.clientCertificate }}
      authenticationRef:
        name: {{ include "rinkcast.name" $ }}-kafka
      {{- end }}
{{- end }}
{{- end }}
