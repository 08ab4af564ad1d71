# Optional. Prints each Linux node's facts to a pod's log, where `check` and `snapshot` find them.
# See docs/node-facts.md. No image is published: build the Dockerfile, and put its name in both `image` lines.
apiVersion: v1
kind: Namespace
metadata:
  name: kube-rehearse
  labels:
    # No stricter level allows a hostPath volume.
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/audit: privileged
    pod-security.kubernetes.io/warn: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kube-rehearse-node
  namespace: kube-rehearse
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: kube-rehearse-node
  updateStrategy:
    rollingUpdate:
      # It serves nothing, so a restart may refresh every node at once.
      maxUnavailable: 100%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kube-rehearse-node
    spec:
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 1
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      # An init container, so that nothing keeps the host mounted once the facts are printed.
      initContainers:
        - name: facts
          image: registry.example/kube-rehearse:0.1.0
          command: [kube-rehearse, node, --root=/host, "--name=$(NODE_NAME)"]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          resources:
            requests: {cpu: 1m, memory: 16Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsUser: 0
            runAsGroup: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # etcd's folder may be closed to all but its own user.
              add: [DAC_READ_SEARCH]
            # Under SELinux, the usual container type may not read the host's files.
            seLinuxOptions: {type: spc_t}
          volumeMounts:
            # From 1.31, `recursiveReadOnly: IfPossible` extends this to the mounts below /.
            - {name: host, mountPath: /host, readOnly: true}
      containers:
        - name: idle
          image: registry.example/kube-rehearse:0.1.0
          command: [sleep, infinity]
          resources:
            requests: {cpu: 1m, memory: 16Mi}
            limits: {memory: 32Mi}
          securityContext:
            runAsUser: 65534
            runAsGroup: 65534
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      volumes:
        - name: host
          hostPath: {path: /, type: Directory}
---
# Bind it to whoever has the ClusterRole of rbac.yaml:
#   kubectl -n kube-rehearse create rolebinding kube-rehearse --role kube-rehearse-node-facts --user USER
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kube-rehearse-node-facts
  namespace: kube-rehearse
rules:
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
