# Values for `helm lint`, which turn on each part of the chart that is off by default.
existingSecret: mine
tls: {existingSecret: certificate, names: [db.example]}
zoneAsRack: true
storage: {className: fast}
scraping: {enabled: true, loginSecret: scraper, labels: {release: prometheus}}
backup: {enabled: true, url: "s3://backups/a, b"}
autoscaling: {enabled: true}
image: {pullSecrets: [{name: registry}]}
service: {annotations: {a: b}}
serviceAccount: {annotations: {a: b}}
env: [{name: QUOIT_LOG_FORMAT, value: json}]
envFrom: [{secretRef: {name: s3}}]
extraVolumes: [{name: init, configMap: {name: schema}}]
extraVolumeMounts: [{name: init, mountPath: /init}]
podAnnotations: {a: b}
podLabels: {a: b}
affinity: {nodeAffinity: {}}
priorityClassName: high
nodeSelector: {a: b}
tolerations: [{operator: Exists}]
