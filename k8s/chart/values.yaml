# Raising it grows the ring. Lowering it with `helm upgrade` decommissions the highest pods.
replicas: 3

image:
  repository: quoit
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# A Secret with the four files of `quoit secrets`. By default a Job makes one, once.
existingSecret: ""

tls:
  # A Secret with tls.crt, tls.key and ca.crt, for the name RELEASE.NAMESPACE.svc, as cert-manager
  # makes. By default each pod issues itself a certificate, which also names its address.
  existingSecret: ""
  # More DNS names and addresses at which clients reach the pods.
  names: []

# It cannot change once the cluster is founded.
datacenter: datacenter1

clusterDomain: cluster.local

# A new node takes its host's zone as its rack, so that replicas are in different zones.
zoneAsRack: false

# Neither can be changed by an upgrade alone: see "Grow the volumes" in docs/kubernetes.md.
storage:
  size: 10Gi
  # By default, the cluster's default class.
  className: ""

# A node sizes itself from its memory limit.
resources:
  requests:
    cpu: 250m
    memory: 1Gi
  limits:
    memory: 1Gi

spread:
  # DoNotSchedule leaves a pod pending rather than crowd a host, or a zone.
  hosts: ScheduleAnyway
  zones: ScheduleAnyway

# How long a pod is ready before an upgrade stops the next, so that drivers find its new address.
minReadySeconds: 10

service:
  type: ClusterIP
  annotations: {}

networkPolicy:
  enabled: true
  # Who may reach the CQL and HTTP ports, besides the chart's Jobs. By default, this namespace.
  clients:
    - podSelector: {}

# A PodMonitor, for the Prometheus operator. Prometheus must be among networkPolicy.clients.
scraping:
  enabled: false
  # A Secret with the username and password of a role that may read /metrics.
  loginSecret: ""
  interval: 30s
  labels: {}

backup:
  enabled: false
  # Such as s3://bucket/path. The nodes write there: give them keys in envFrom, or a role.
  url: ""
  schedule: "0 2 * * *"
  keep: 14

# It only adds pods, from `replicas` up.
autoscaling:
  enabled: false
  maxReplicas: 9
  # Of resources.requests.cpu.
  cpuPercent: 80

serviceAccount:
  annotations: {}

# For the nodes. Every flag of `quoit serve` is also a variable.
env: []
envFrom: []
extraVolumes: []
extraVolumeMounts: []
podAnnotations: {}
podLabels: {}
affinity: {}
priorityClassName: ""

# For the nodes and the Jobs.
nodeSelector: {}
tolerations: []
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault
