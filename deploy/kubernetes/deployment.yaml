apiVersion: apps/v1
kind: Deployment
metadata:
  name: sluicegate
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    spec:
      # The policy's shutdown_delay and drain_timeout, and 20 s to write the last events.
      terminationGracePeriodSeconds: 150
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: sluicegate}
      containers:
        - name: sluicegate
          image: sluicegate
          args: [serve, --host, 0.0.0.0, --policy, /etc/sluicegate/policies.yaml]
          env:
            - {name: SLUICEGATE_SECRETS_DIR, value: /run/secrets/sluicegate}
          ports:
            - {name: proxy, containerPort: 8080}
            - {name: admin, containerPort: 8081}
          startupProbe:
            httpGet: {path: /healthz, port: proxy}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: proxy}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: proxy}
            timeoutSeconds: 5
            failureThreshold: 6
          # For one worker. There is no CPU limit, since throttling would stall every open stream.
          resources:
            requests: {cpu: "1", memory: 1Gi, ephemeral-storage: 1Gi}
            limits: {memory: 1536Mi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          # Whole folders: a subPath mount would never see an update.
          volumeMounts:
            - {name: policy, mountPath: /etc/sluicegate, readOnly: true}
            - {name: secrets, mountPath: /run/secrets/sluicegate, readOnly: true}
            - {name: state, mountPath: /var/lib/sluicegate}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: policy, configMap: {name: sluicegate-policy}}
        - {name: secrets, secret: {secretName: sluicegate}}
        - {name: state, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
