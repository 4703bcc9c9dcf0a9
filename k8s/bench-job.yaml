# Load-tests the cluster of quoit.yaml, from the same namespace. Put your image in it, and then:
#   kubectl create -f k8s/bench-job.yaml
#   kubectl logs --follow job/NAME         # once its pod has started
apiVersion: batch/v1
kind: Job
metadata:
  generateName: quoit-bench-
spec:
  # A failure is the result. Another try would only hide it.
  backoffLimit: 0
  activeDeadlineSeconds: 3600
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels:
        app.kubernetes.io/name: quoit-bench
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      # Or the Service would set QUOIT_PORT.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: bench
          image: quoit:0.1.0
          args:
            - bench
            - --host=quoit
            - --user=admin
            - --password-file=/secrets/admin-password
            - --tls-ca=/secrets/ca.crt
            - --workload=a
            - --rows=100000
            - --load
            - --duration=30s
            - --consistency=ONE,QUORUM
          # No limit on CPU: a throttled client would add its pauses to the latencies.
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secrets, mountPath: /secrets, readOnly: true}
      volumes:
        - name: secrets
          secret:
            secretName: quoit
            items:
              - {key: admin-password, path: admin-password}
              - {key: ca.crt, path: ca.crt}
