{{- if .Values.backup.enabled }}
{{- $name := include "quoit.name" . }}
{{- $url := required "backup.url must say where snapshots go" .Values.backup.url | quote }}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ $name }}-backup
  labels: {{- include "quoit.labels" . | nindent 4 }}
spec:
  schedule: {{ quote .Values.backup.schedule }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        metadata:
          labels: {{- include "quoit.labels" . | nindent 12 }}
            app.kubernetes.io/component: backup
        spec:
          {{- include "quoit.pod" . | nindent 10 }}
          automountServiceAccountToken: false
          restartPolicy: Never
          # In this order, nothing is pruned unless there is a new snapshot.
          initContainers:
            - name: snapshot
              {{- include "quoit.adminContainer" . | nindent 14 }}
              args: [admin, --host={{ $name }}, snapshot, --allow-missing, --to, {{ $url }}]
          containers:
            - name: prune
              {{- include "quoit.adminContainer" . | nindent 14 }}
              args: [admin, --host={{ $name }}, snapshots, --keep={{ .Values.backup.keep }}, --in, {{ $url }}]
          volumes: {{- include "quoit.adminVolume" . | nindent 12 }}
{{- end }}
