{{- /* The Secret is not Helm's, so it outlasts `helm uninstall`, as the claims do. */}}
{{- define "quoit.secretHook" -}}
labels: {{- include "quoit.labels" . | nindent 2 }}
annotations:
  helm.sh/hook: pre-install,pre-upgrade
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
{{- if not .Values.existingSecret }}
{{- $name := print (include "quoit.name" .) "-secret" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  {{- include "quoit.secretHook" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  {{- include "quoit.secretHook" . | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  {{- include "quoit.secretHook" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}-{{ include "quoit.jobSuffix" . }}
  {{- include "quoit.secretHook" . | nindent 2 }}
    helm.sh/hook-weight: "1"
spec:
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      labels: {{- include "quoit.labels" . | nindent 8 }}
    spec:
      {{- include "quoit.pod" . | nindent 6 }}
      serviceAccountName: {{ $name }}
      restartPolicy: OnFailure
      containers:
        - name: secret
          {{- include "quoit.jobContainer" . | nindent 10 }}
          args: [kubernetes, create-secret, {{ include "quoit.secret" . }}]
{{- end }}
