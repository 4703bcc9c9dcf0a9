{{- if .Values.scraping.enabled }}
{{- $login := required "scraping.loginSecret must name a Secret with a username and a password" .Values.scraping.loginSecret | quote }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "quoit.name" . | quote }}
  labels: {{- include "quoit.labels" . | nindent 4 }}
    {{- with .Values.scraping.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "quoit.nodeLabels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: https
      scheme: https
      interval: {{ .Values.scraping.interval }}
      basicAuth:
        username: {name: {{ $login }}, key: username}
        password: {name: {{ $login }}, key: password}
      tlsConfig:
        ca: {secret: {name: {{ include "quoit.trust" . }}, key: ca.crt}}
        {{- if .Values.tls.existingSecret }}
        serverName: {{ include "quoit.name" . }}.{{ .Release.Namespace }}.svc
        {{- end }}
{{- end }}
