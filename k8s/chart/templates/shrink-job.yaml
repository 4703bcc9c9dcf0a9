{{- $name := include "quoit.name" . }}
# It does nothing unless Helm itself is about to lower the set.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}-shrink-{{ include "quoit.jobSuffix" . }}
  labels: {{- include "quoit.labels" . | nindent 4 }}
  annotations:
    {{- /* After an install that failed early there is no set, nor the account that this needs. */}}
    helm.sh/hook: pre-rollback{{ if lookup "apps/v1" "StatefulSet" .Release.Namespace $name }},pre-upgrade{{ end }}
    helm.sh/hook-weight: "2"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels: {{- include "quoit.labels" . | nindent 8 }}
        app.kubernetes.io/component: shrink
    spec:
      {{- include "quoit.pod" . | nindent 6 }}
      serviceAccountName: {{ quote $name }}
      restartPolicy: Never
      containers:
        - name: shrink
          {{- include "quoit.adminContainer" . | nindent 10 }}
          args: [kubernetes, shrink, --set={{ $name }}, --replicas={{ include "quoit.replicas" . }}, --host={{ $name }}]
      volumes: {{- include "quoit.adminVolume" . | nindent 8 }}
