{{- if and .Values.update.enabled (not .Values.models.bundle) }}
{{- $name := printf "%s-update" (include "rinkcast.name" .) }}
{{- $own := dict "Values" (mergeOverwrite (deepCopy .Values) (dict "kafka" (dict "secret" .Values.update.secret))) }}
{{- $certificates := or .Values.kafka.ca .Values.kafka.clientCertificate }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $name }}
  labels: {{- include "rinkcast.labels" . | nindent 4 }}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: {{ .Values.update.storage | quote }}}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ $name }}
  labels: {{- include "rinkcast.labels" . | nindent 4 }}
spec:
  schedule: {{ .Values.update.schedule | quote }}
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 3 # each attempt resumes
      template:
        spec:
          {{- include "rinkcast.pod" . | nindent 10 }}
          restartPolicy: Never
          volumes:
            - {name: tmp, emptyDir: {}}
            - name: work
              persistentVolumeClaim: {claimName: {{ $name }}}
            {{- if $certificates }}
            - name: kafka
              secret: {secretName: {{ .Values.update.secret | quote }}}
            {{- end }}
          containers:
            - name: update
              image: {{ printf "%s-train" (include "rinkcast.image" .) | quote }}
              command: [rinkcast-trainer, update]
              resources: {{ toJson .Values.update.resources }}
              {{- include "rinkcast.unprivileged" . | nindent 14 }}
              volumeMounts:
                - {name: tmp, mountPath: /tmp}
                - {name: work, mountPath: /srv/rinkcast}
                {{- if $certificates }}
                - {name: kafka, mountPath: /secrets/kafka, readOnly: true}
                {{- end }}
              env:
                - {name: XDG_CACHE_HOME, value: /tmp/cache}
                - {name: MPLCONFIGDIR, value: /tmp/matplotlib}
                - {name: RINKCAST_DIR, value: /srv/rinkcast}
                {{- with .Values.update.download }}
                - {name: RINKCAST_DOWNLOAD, value: "true"}
                - {name: RINKCAST_LEAGUE, value: {{ . | quote }}}
                - name: RINKCAST_KEY
                  valueFrom:
                    secretKeyRef: {name: {{ $.Values.update.secret | quote }}, key: key, optional: true}
                {{- end }}
                {{- include "rinkcast.kafka" $own | nindent 16 }}
{{- end }}
