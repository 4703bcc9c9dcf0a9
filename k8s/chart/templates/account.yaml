{{- $name := include "quoit.name" . | quote }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  labels: {{- include "quoit.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  labels: {{- include "quoit.labels" . | nindent 4 }}
rules:
  - {apiGroups: [apps], resources: [statefulsets], resourceNames: [{{ $name }}], verbs: [get]}
  - {apiGroups: [""], resources: [services], resourceNames: [{{ $name }}], verbs: [get]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "quoit.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}}
