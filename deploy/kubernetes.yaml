# Two nodes on a PostgreSQL that you provide. Build the Dockerfile and push the image, change the image and the public
# URL below, and then:
#
#   (umask 077; openssl rand -base64 32 > master-key; cat > pg_service.conf) <<'END'
#   [chasqui]
#   host=db.internal
#   dbname=chasqui
#   user=chasqui
#   password=...
#   sslmode=verify-full
#   END
#   kubectl create secret generic chasqui --from-file=master-key --from-file=pg_service.conf
#   kubectl apply -f kubernetes.yaml
#   kubectl exec deploy/chasqui -- chasqui keys create --env live
#
# Back master-key up: the secrets in the database cannot be read without it. For a database with a private authority,
# add its certificate to the secret as ca.pem, and sslrootcert=/etc/chasqui/ca.pem to pg_service.conf.
#
# Point your ingress at the service. It must allow bodies of over 4 MiB and answers that take 60 s.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: chasqui
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: chasqui}
  template:
    metadata:
      labels: {app.kubernetes.io/name: chasqui}
    spec:
      # After the drain, requests get 15 s to finish, and an attempt can take 60 s.
      terminationGracePeriodSeconds: 100
      automountServiceAccountToken: false
      # Kubernetes would otherwise set variables that begin with CHASQUI_, as Chasqui's own settings do.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532 # The secret's files belong to root, and the program reads them through this group.
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: chasqui}
      containers:
        - name: chasqui
          image: registry.example.com/chasqui:VERSION
          # To deliver to an application in the cluster, add --allow-network with the range of its service.
          args:
            - serve
            - --listen=:8787
            - --metrics-listen=:9787
            - --public-url=https://hooks.example.com
            - --drain=10s # The ingress goes on sending requests for a moment after SIGTERM.
            - --log-format=json
          env:
            - {name: CHASQUI_DB, value: "postgres:///?service=chasqui"}
            - {name: PGSERVICEFILE, value: /etc/chasqui/pg_service.conf}
            - {name: CHASQUI_MASTER_KEY_FILE, value: /etc/chasqui/master-key}
            # So that problems reach a person, add these two files to the secret, and uncomment their lines.
            # - {name: CHASQUI_ALERT_URL_FILE, value: /etc/chasqui/alert-url}
            # - {name: CHASQUI_HEARTBEAT_URL_FILE, value: /etc/chasqui/heartbeat-url}
            # Go does not read the container's memory limit, so uncollected garbage could get it killed.
            - {name: GOMEMLIMIT, value: 900MiB}
          ports:
            - {name: http, containerPort: 8787}
            - {name: metrics, containerPort: 9787}
          # A node migrates the database before it listens, and a kill would undo that. This allows 30 minutes.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 900
          # This does not ask the database, because a restart during its outage would drop the results of attempts.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 2
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {cpu: "2", memory: 1Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secrets, mountPath: /etc/chasqui, readOnly: true}
      volumes:
        - name: secrets
          secret: {secretName: chasqui, defaultMode: 0440}
---
# The metrics take no key, so the service leaves them out. Scrape each pod's port, as the job chasqui.
apiVersion: v1
kind: Service
metadata:
  name: chasqui
spec:
  selector: {app.kubernetes.io/name: chasqui}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: chasqui
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: chasqui}
