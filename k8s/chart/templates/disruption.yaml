apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "quoit.name" . | quote }}
  labels: {{- include "quoit.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "quoit.nodeLabels" . | nindent 6 }}
