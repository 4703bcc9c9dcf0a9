{{- $name := include "quoit.name" . }}
apiVersion: v1
kind: Service
metadata:
  name: {{ quote $name }}
  labels: {{- include "quoit.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "quoit.nodeLabels" . | nindent 4 }}
  ports:
    - {name: cql, port: 9042}
    - {name: https, port: 9080}
---
# DNS has its pods that are ready. Nodes find one another, ready or not, in its EndpointSlices.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-pods
  labels: {{- include "quoit.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "quoit.nodeLabels" . | nindent 4 }}
  ports:
    - {name: cql, port: 9042}
    - {name: https, port: 9080}
