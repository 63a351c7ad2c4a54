# Workers for a PostgreSQL and a Temporal that you already run. See docs/fleet.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: looprun
data:
  TEMPORAL_ADDRESS: temporal-frontend.temporal:7233
  TEMPORAL_NAMESPACE: default
  LOOPRUN_QUEUE: looprun
---
# The specs and workspaces. Whatever submits a run must mount this at /work too.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: looprun-work
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 10Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: looprun-worker
spec:
  replicas: 3
  selector:
    matchLabels:
      app.kubernetes.io/name: looprun-worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: looprun-worker
    spec:
      terminationGracePeriodSeconds: 60
      # A model's commands run in this pod, and have no business with the cluster.
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: registry.example.com/looprun:0.1.0
          args: [worker, --jobs=4]
          envFrom:
            - configMapRef: {name: looprun}
            - secretRef: {name: looprun}  # LOOPRUN_DATABASE_URL, and the models' keys.
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: work, mountPath: /work}
            - {name: state, mountPath: /state}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: work
          persistentVolumeClaim: {claimName: looprun-work}
        # The runs' copies. The journal can make each again, so they may go with the pod.
        - {name: state, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
