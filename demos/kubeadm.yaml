# kubeadm creates pods of its own during an upgrade. Two policies accept them, both would
# change them, so the non-root one wins by name. The control plane's images run as root.
---
serverVersion: {gitVersion: v1.11.4}
---
apiVersion: v1
kind: Pod
metadata:
  name: kube-apiserver-control-1
  namespace: kube-system
  annotations: {kubernetes.io/config.mirror: static}
spec:
  containers:
    - name: kube-apiserver
      image: k8s.gcr.io/kube-apiserver-amd64:v1.11.4
      command: [kube-apiserver, --enable-admission-plugins=PodSecurityPolicy]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kubeadm-config, namespace: kube-system}
---
apiVersion: policy/v1beta1
kind: PodSecurityPolicy
metadata:
  name: restricted
spec:
  runAsUser: {rule: MustRunAsNonRoot}
  volumes: [configMap, emptyDir, secret]
  seLinux: {rule: RunAsAny}
  fsGroup: {rule: RunAsAny}
  supplementalGroups: {rule: RunAsAny}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: use-restricted}
rules: [{apiGroups: [policy], resources: [podsecuritypolicies], resourceNames: [restricted], verbs: [use]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: use-restricted}
roleRef: {kind: ClusterRole, name: use-restricted}
subjects: [{kind: Group, name: "system:authenticated"}]
---
apiVersion: policy/v1beta1
kind: PodSecurityPolicy
metadata:
  name: unrestricted
  annotations:
    seccomp.security.alpha.kubernetes.io/allowedProfileNames: "*"
    seccomp.security.alpha.kubernetes.io/defaultProfileName: docker/default
spec:
  privileged: true
  hostNetwork: true
  runAsUser: {rule: RunAsAny}
  volumes: ["*"]
  seLinux: {rule: RunAsAny}
  fsGroup: {rule: RunAsAny}
  supplementalGroups: {rule: RunAsAny}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: use-unrestricted}
rules: [{apiGroups: [policy], resources: [podsecuritypolicies], resourceNames: [unrestricted], verbs: [use]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: use-unrestricted, namespace: kube-system}
roleRef: {kind: ClusterRole, name: use-unrestricted}
subjects: [{kind: Group, name: "system:serviceaccounts:kube-system"}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-proxy, namespace: kube-system}
spec:
  selector: {matchLabels: {app: kube-proxy}}
  template:
    metadata: {labels: {app: kube-proxy}}
    spec:
      hostNetwork: true
      containers:
        - name: kube-proxy
          image: k8s.gcr.io/kube-proxy-amd64:v1.11.4
