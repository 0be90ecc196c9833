# A mesh of three routers. It needs the image of deploy/Dockerfile, and the Secrets
# signalbox-mesh, signalbox-tls and signalbox-users: docs/deploying.md makes them.
apiVersion: v1
kind: ConfigMap
metadata:
  name: signalbox
  labels:
    app.kubernetes.io/name: signalbox
data:
  router.toml: |
    [router]
    id = "${POD_NAME}"
    memory_limit = "512MiB"
    drain_timeout = "25s"
    # Below the top of the volume, which may have a lost+found.
    data_dir = "/var/lib/signalbox/data"

    [log]
    format = "json"

    [tls.public]
    cert_file = "tls.crt"
    key_file = "tls.key"

    [[listener]]
    listen = ":5671"
    tls = "public"

    [http]
    listen = ":8672"
    tls = "public"

    [mesh]
    listen = ":7672"
    join = ["signalbox-mesh"]
    secret_file = "mesh.key"

    [[user]]
    name = "admin"
    password_hash = "${ADMIN_PASSWORD_HASH}"
    manage = "write"

    [[user]]
    name = "app"
    password_hash = "${APP_PASSWORD_HASH}"
    send = ["#"]
    receive = ["#"]
---
# For the routers: its name resolves to all of them, ready or not.
apiVersion: v1
kind: Service
metadata:
  name: signalbox-mesh
  labels:
    app.kubernetes.io/name: signalbox
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: signalbox
  ports:
    - name: mesh
      port: 7672
      targetPort: mesh
---
# For clients: any router that is ready.
apiVersion: v1
kind: Service
metadata:
  name: signalbox
  labels:
    app.kubernetes.io/name: signalbox
spec:
  selector:
    app.kubernetes.io/name: signalbox
  ports:
    - name: amqps
      port: 5671
      targetPort: amqps
    - name: https
      port: 8672
      targetPort: https
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: signalbox
  labels:
    app.kubernetes.io/name: signalbox
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: signalbox
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: signalbox
  labels:
    app.kubernetes.io/name: signalbox
spec:
  replicas: 3
  serviceName: signalbox-mesh
  podManagementPolicy: Parallel
  # Lets a restarted router join the mesh, and its clients return, before the next one drains.
  minReadySeconds: 10
  selector:
    matchLabels:
      app.kubernetes.io/name: signalbox
  template:
    metadata:
      labels:
        app.kubernetes.io/name: signalbox
    spec:
      # Above the preStop sleep and drain_timeout together.
      terminationGracePeriodSeconds: 45
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: signalbox
      containers:
        - name: router
          image: signalbox:latest # replace with the name under which you pushed it
          imagePullPolicy: IfNotPresent
          args: [run, -c, /etc/signalbox/router.toml]
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
          envFrom:
            - secretRef:
                name: signalbox-users
          ports:
            - name: amqps
              containerPort: 5671
            - name: mesh
              containerPort: 7672
            - name: https
              containerPort: 8672
          # Five minutes in which to open a large ledger.
          startupProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: https, scheme: HTTPS }
            periodSeconds: 2
            timeoutSeconds: 2
          lifecycle:
            # A drain closes the listeners at once, so the Service must have dropped the pod by then.
            preStop:
              sleep:
                seconds: 5
          resources:
            requests:
              cpu: "1"
              memory: 1Gi
            limits:
              memory: 1Gi # twice memory_limit
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: config
              mountPath: /etc/signalbox
              readOnly: true
            - name: data
              mountPath: /var/lib/signalbox
      volumes:
        - name: config
          projected:
            defaultMode: 0440
            sources:
              - configMap:
                  name: signalbox
              - secret:
                  name: signalbox-mesh
              - secret:
                  name: signalbox-tls
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi
