{{/* Of the set, the service for clients, and most else. Jobs add up to 18 characters to it. */}}
{{- define "quoit.name" -}}
{{- if not (regexMatch "^[a-z][-a-z0-9]{0,39}$" .Release.Name) }}
{{- fail "the release's name must start with a letter, and have no dot and at most 40 characters" }}
{{- end }}
{{- .Release.Name }}
{{- end }}

{{- define "quoit.secret" -}}
{{ .Values.existingSecret | default (include "quoit.name" .) | quote }}
{{- end }}

{{/* The Secret whose ca.crt clients trust. */}}
{{- define "quoit.trust" -}}
{{ .Values.tls.existingSecret | default .Values.existingSecret | default (include "quoit.name" .) | quote }}
{{- end }}

{{- define "quoit.labels" -}}
app.kubernetes.io/name: quoit
app.kubernetes.io/instance: {{ include "quoit.name" . | quote }}
{{- end }}

{{- define "quoit.nodeLabels" -}}
{{ include "quoit.labels" . }}
app.kubernetes.io/component: node
{{- end }}

{{/* An upgrade keeps the pods that the autoscaler has added. */}}
{{- define "quoit.replicas" -}}
{{- if .Values.autoscaling.enabled }}
{{- $live := lookup "apps/v1" "StatefulSet" .Release.Namespace (include "quoit.name" .) }}
{{- dig "spec" "replicas" 0 $live | max .Values.replicas | min .Values.autoscaling.maxReplicas }}
{{- else }}
{{- .Values.replicas }}
{{- end }}
{{- end }}

{{/* What every pod has. */}}
{{- define "quoit.pod" -}}
# A service named quoit would set QUOIT_PORT.
enableServiceLinks: false
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.nodeSelector }}
nodeSelector: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.tolerations }}
tolerations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* What every container has. */}}
{{- define "quoit.container" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "quoit.jobContainer" -}}
{{ include "quoit.container" . }}
resources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {memory: 128Mi}
{{- end }}

{{/* Variables with which `quoit admin` and `quoit shell` log in. */}}
{{- define "quoit.loginEnv" -}}
- {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
- {name: QUOIT_USER, value: admin}
- {name: QUOIT_PASSWORD_FILE, value: /secrets/admin-password}
- {name: QUOIT_TLS_CA, value: /secrets/ca.crt}
- {name: QUOIT_TLS_NAME, value: "{{ include "quoit.name" . }}.$(NAMESPACE).svc"}
{{- end }}

{{/* A Job's container that logs in, and its pod's volume. */}}
{{- define "quoit.adminContainer" -}}
{{ include "quoit.jobContainer" . }}
env: {{- include "quoit.loginEnv" . | nindent 2 }}
volumeMounts:
  - {name: secrets, mountPath: /secrets, readOnly: true}
{{- end }}

{{- define "quoit.adminVolume" -}}
- name: secrets
  projected:
    defaultMode: 288 # 0440
    sources:
      - secret: {name: {{ include "quoit.secret" . }}, items: [{key: admin-password, path: admin-password}]}
      - secret: {name: {{ include "quoit.trust" . }}, items: [{key: ca.crt, path: ca.crt}]}
{{- end }}

{{/* A Job cannot be changed, so for `kubectl apply` one that differs has another name. */}}
{{- define "quoit.jobSuffix" -}}
{{ list .Values .Chart.Version .Chart.AppVersion (include "quoit.replicas" .) | toJson | sha256sum | trunc 8 }}
{{- end }}
