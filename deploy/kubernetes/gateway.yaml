# The gateway. It needs an image, a Secret and a ReadWriteMany volume: see docs/deploying.md.
apiVersion: v1
kind: Namespace
metadata:
  name: tiergate
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: tiergate, namespace: tiergate}
data:
  tiergate.yaml: |
    database: "${DATABASE_URL}"
    # Change this to the address at which people reach your TLS proxy.
    public_url: https://tiergate.example.com
    other_urls:
      - http://tiergate.tiergate:8470
      - http://tiergate.tiergate.svc:8470
      - http://tiergate.tiergate.svc.cluster.local:8470
      - http://tiergate-console.tiergate:8470
      - http://tiergate-console.tiergate.svc:8470
      - http://tiergate-console.tiergate.svc.cluster.local:8470
    log: {format: json}
---
# Keys and signed heads, which all replicas share. Its file system must have working locks.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: tiergate, namespace: tiergate}
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: tiergate, namespace: tiergate}
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: tiergate}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tiergate}
    spec:
      automountServiceAccountToken: false
      # The Service would otherwise put TIERGATE_ variables of its own in the environment.
      enableServiceLinks: false
      # The pause below, limits.drain, and time to record what that cut short.
      terminationGracePeriodSeconds: 50
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise every mount would make the keys readable by the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: tiergate}
      containers:
        - name: tiergate
          image: registry.example.com/tiergate:0.1.0
          env:
            # Beneath the volume's root, which belongs to root and so cannot be made private.
            - {name: TIERGATE_DATA, value: /data/tiergate}
            - {name: TIERGATE_CONFIG, value: /etc/tiergate/tiergate.yaml}
          envFrom:
            - secretRef: {name: tiergate}
          ports:
            - {name: http, containerPort: 8470}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 90
          # Not /readyz: a restart mends no store, and would lose the records that wait for it.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Requests still come until every node has heard that the pod is leaving.
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: config, mountPath: /etc/tiergate, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: tiergate}
        - name: config
          configMap: {name: tiergate}
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
---
apiVersion: v1
kind: Service
metadata: {name: tiergate, namespace: tiergate}
spec:
  selector: {app.kubernetes.io/name: tiergate}
  # An MCP session lives in one replica. Nothing else needs this.
  sessionAffinity: ClientIP
  ports:
    - {name: http, port: 8470, targetPort: http}
---
# For people. When a shared OPA is down no replica is ready, and the console and the kill switch must still answer.
apiVersion: v1
kind: Service
metadata: {name: tiergate-console, namespace: tiergate}
spec:
  selector: {app.kubernetes.io/name: tiergate}
  publishNotReadyAddresses: true
  ports:
    - {name: http, port: 8470, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: tiergate, namespace: tiergate}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: tiergate}
