{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "quoit.name" . | quote }}
  labels: {{- include "quoit.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "quoit.nodeLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 7042, protocol: UDP}]
      from:
        - podSelector:
            matchLabels: {{- include "quoit.nodeLabels" . | nindent 14 }}
    - ports: [{port: 9042}, {port: 9080}]
      from:
        - podSelector:
            matchLabels: {{- include "quoit.labels" . | nindent 14 }}
        {{- with .Values.networkPolicy.clients }}{{ toYaml . | nindent 8 }}{{ end }}
{{- end }}
