{{- if .Values.autoscaling.enabled }}
{{- if lt (int .Values.autoscaling.maxReplicas) (int .Values.replicas) }}
{{- fail "autoscaling.maxReplicas is less than replicas" }}
{{- end }}
{{- $name := include "quoit.name" . | quote }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ $name }}
  labels: {{- include "quoit.labels" . | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: {{ $name }}}
  minReplicas: {{ .Values.replicas }}
  maxReplicas: {{ .Values.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ .Values.autoscaling.cpuPercent }}}
  behavior:
    # A pod that is only stopped is a node that is down.
    scaleDown: {selectPolicy: Disabled}
    # Filling a node takes CPU too, which must not call for the next.
    scaleUp:
      stabilizationWindowSeconds: 600
      policies: [{type: Pods, value: 1, periodSeconds: 1800}]
{{- end }}
