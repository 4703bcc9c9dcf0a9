# Made from the chart by k8s/render. First create the Secret:
#   quoit secrets --kubernetes quoit | kubectl create -f -
---
# Source: quoit/templates/network-policy.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: "quoit"
  labels:
    app.kubernetes.io/name: quoit
    app.kubernetes.io/instance: "quoit"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: quoit
      app.kubernetes.io/instance: "quoit"
      app.kubernetes.io/component: node
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 7042, protocol: UDP}]
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: quoit
              app.kubernetes.io/instance: "quoit"
              app.kubernetes.io/component: node
    - ports: [{port: 9042}, {port: 9080}]
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: quoit
              app.kubernetes.io/instance: "quoit"
        - podSelector: {}
---
# Source: quoit/templates/disruption.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "quoit"
  labels:
    app.kubernetes.io/name: quoit
    app.kubernetes.io/instance: "quoit"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: quoit
      app.kubernetes.io/instance: "quoit"
      app.kubernetes.io/component: node
---
# Source: quoit/templates/account.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "quoit"
  labels:
    app.kubernetes.io/name: quoit
    app.kubernetes.io/instance: "quoit"
---
# Source: quoit/templates/account.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "quoit"
  labels:
    app.kubernetes.io/name: quoit
    app.kubernetes.io/instance: "quoit"
rules:
  - {apiGroups: [apps], resources: [statefulsets], resourceNames: ["quoit"], verbs: [get]}
  - {apiGroups: [""], resources: [services], resourceNames: ["quoit"], verbs: [get]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
---
# Source: quoit/templates/account.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "quoit"
  labels:
    app.kubernetes.io/name: quoit
    app.kubernetes.io/instance: "quoit"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "quoit"}
subjects:
  - {kind: ServiceAccount, name: "quoit"}
---
# Source: quoit/templates/services.yaml
apiVersion: v1
kind: Service
metadata:
  name: "quoit"
  labels:
    app.kubernetes.io/name: quoit
    app.kubernetes.io/instance: "quoit"
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/name: quoit
    app.kubernetes.io/instance: "quoit"
    app.kubernetes.io/component: node
  ports:
    - {name: cql, port: 9042}
    - {name: https, port: 9080}
---
# Source: quoit/templates/services.yaml
# DNS has its pods that are ready. Nodes find one another, ready or not, in its EndpointSlices.
apiVersion: v1
kind: Service
metadata:
  name: quoit-pods
  labels:
    app.kubernetes.io/name: quoit
    app.kubernetes.io/instance: "quoit"
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: quoit
    app.kubernetes.io/instance: "quoit"
    app.kubernetes.io/component: node
  ports:
    - {name: cql, port: 9042}
    - {name: https, port: 9080}
---
# Source: quoit/templates/statefulset.yaml
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: "quoit"
  labels:
    app.kubernetes.io/name: quoit
    app.kubernetes.io/instance: "quoit"
  annotations:
    quoit/replicas: "3"
spec:
  replicas: 3
  serviceName: quoit-pods
  # Founders wait for one another, and a joiner for every member.
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels:
      app.kubernetes.io/name: quoit
      app.kubernetes.io/instance: "quoit"
      app.kubernetes.io/component: node
  template:
    metadata:
      labels:
        app.kubernetes.io/name: quoit
        app.kubernetes.io/instance: "quoit"
        app.kubernetes.io/component: node
    spec:
      # A service named quoit would set QUOIT_PORT.
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: "quoit"
      terminationGracePeriodSeconds: 60
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: quoit
              app.kubernetes.io/instance: "quoit"
              app.kubernetes.io/component: node
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: quoit
              app.kubernetes.io/instance: "quoit"
              app.kubernetes.io/component: node
      containers:
        - name: quoit
          image: "quoit:0.1.0"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args: [kubernetes, serve]
          env:
            - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: QUOIT_USER, value: admin}
            - {name: QUOIT_PASSWORD_FILE, value: /secrets/admin-password}
            - {name: QUOIT_TLS_CA, value: /secrets/ca.crt}
            - {name: QUOIT_TLS_NAME, value: "quoit.$(NAMESPACE).svc"}
            - {name: QUOIT_NODE_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: QUOIT_ADVERTISE, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: QUOIT_DATACENTER, value: "datacenter1"}
            - {name: QUOIT_CLUSTER_SECRET_FILE, value: /secrets/cluster-secret}
            - {name: QUOIT_ADMIN_PASSWORD_FILE, value: /secrets/admin-password}
            - {name: QUOIT_TLS_CA_CERT, value: /secrets/ca.crt}
            - {name: QUOIT_TLS_CA_KEY, value: /secrets/ca.key}
            - name: QUOIT_HTTP_HOSTS
              value: "quoit,quoit.$(NAMESPACE),quoit.$(NAMESPACE).svc,quoit.$(NAMESPACE).svc.cluster.local,quoit-pods,quoit-pods.$(NAMESPACE),quoit-pods.$(NAMESPACE).svc,quoit-pods.$(NAMESPACE).svc.cluster.local,$(QUOIT_NODE_NAME).quoit-pods,$(QUOIT_NODE_NAME).quoit-pods.$(NAMESPACE),$(QUOIT_NODE_NAME).quoit-pods.$(NAMESPACE).svc,$(QUOIT_NODE_NAME).quoit-pods.$(NAMESPACE).svc.cluster.local"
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
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 250m
              memory: 1Gi
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: secrets, mountPath: /secrets, readOnly: true}
      volumes:
        - name: secrets
          projected:
            defaultMode: 288 # 0440
            sources:
              - secret:
                  name: "quoit"
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        volumeMode: Filesystem
        resources:
          requests:
            storage: 10Gi
