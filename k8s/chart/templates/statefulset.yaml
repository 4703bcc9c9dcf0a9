{{- $name := include "quoit.name" . }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ quote $name }}
  labels: {{- include "quoit.labels" . | nindent 4 }}
  annotations:
    quoit/replicas: {{ include "quoit.replicas" . | quote }}
spec:
  replicas: {{ include "quoit.replicas" . }}
  serviceName: {{ $name }}-pods
  # Founders wait for one another, and a joiner for every member.
  podManagementPolicy: Parallel
  minReadySeconds: {{ .Values.minReadySeconds }}
  selector:
    matchLabels: {{- include "quoit.nodeLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "quoit.nodeLabels" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "quoit.pod" . | nindent 6 }}
      serviceAccountName: {{ quote $name }}
      terminationGracePeriodSeconds: 60
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.affinity }}
      affinity: {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        {{- range $key, $rule := dict "kubernetes.io/hostname" .Values.spread.hosts "topology.kubernetes.io/zone" .Values.spread.zones }}
        - topologyKey: {{ $key }}
          maxSkew: 1
          whenUnsatisfiable: {{ $rule }}
          labelSelector:
            matchLabels: {{- include "quoit.nodeLabels" $ | nindent 14 }}
        {{- end }}
      containers:
        - name: quoit
          {{- include "quoit.container" . | nindent 10 }}
          args: [kubernetes, serve{{ if .Values.zoneAsRack }}, --zone-as-rack{{ end }}]
          env:
            {{- include "quoit.loginEnv" . | nindent 12 }}
            - {name: QUOIT_NODE_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: QUOIT_ADVERTISE, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: QUOIT_DATACENTER, value: {{ quote .Values.datacenter }}}
            - {name: QUOIT_CLUSTER_SECRET_FILE, value: /secrets/cluster-secret}
            - {name: QUOIT_ADMIN_PASSWORD_FILE, value: /secrets/admin-password}
            {{- if .Values.tls.existingSecret }}
            - {name: QUOIT_TLS_CERT, value: /secrets/tls.crt}
            - {name: QUOIT_TLS_KEY, value: /secrets/tls.key}
            {{- else }}
            - {name: QUOIT_TLS_CA_CERT, value: /secrets/ca.crt}
            - {name: QUOIT_TLS_CA_KEY, value: /secrets/ca.key}
            {{- end }}
            {{- $hosts := .Values.tls.names }}
            {{- range list $name (print $name "-pods") (print "$(QUOIT_NODE_NAME)." $name "-pods") }}
            {{- $full := print . ".$(NAMESPACE).svc" }}
            {{- $hosts = concat $hosts (list . (print . ".$(NAMESPACE)") $full (print $full "." $.Values.clusterDomain)) }}
            {{- end }}
            - name: QUOIT_HTTP_HOSTS
              value: {{ join "," $hosts | quote }}
            {{- with .Values.env }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- with .Values.envFrom }}
          envFrom: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: cql, containerPort: 9042}
            - {name: https, containerPort: 9080}
            - {name: cluster, containerPort: 7042, protocol: UDP}
          startupProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 600
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 10
            failureThreshold: 6
          lifecycle:
            # Until the services have stopped sending new clients.
            preStop: {sleep: {seconds: 3}}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: secrets, mountPath: /secrets, readOnly: true}
            {{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: secrets
          projected:
            defaultMode: 288 # 0440
            sources:
              - secret:
                  name: {{ include "quoit.secret" . }}
                  {{- with .Values.tls.existingSecret }}
                  items:
                    - {key: cluster-secret, path: cluster-secret}
                    - {key: admin-password, path: admin-password}
              - secret:
                  name: {{ quote . }}
                  {{- end }}
        {{- with .Values.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        volumeMode: Filesystem
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.storage.size }}
