# EKS 1.13 turns PodSecurityPolicy on, and adds its permissive policy only if none exists.
# A monitoring chart has installed one, which has done nothing so far.
---
serverVersion: {gitVersion: v1.12.10-eks-825e5d}
---
apiVersion: policy/v1beta1
kind: PodSecurityPolicy
metadata:
  name: monitoring
spec:
  hostNetwork: true
  runAsUser: {rule: RunAsAny}
  volumes: [hostPath, secret]
  seLinux: {rule: RunAsAny}
  fsGroup: {rule: RunAsAny}
  supplementalGroups: {rule: RunAsAny}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: use-monitoring}
rules: [{apiGroups: [policy], resources: [podsecuritypolicies], resourceNames: [monitoring], verbs: [use]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: use-monitoring, namespace: monitoring}
roleRef: {kind: ClusterRole, name: use-monitoring}
subjects: [{kind: Group, name: "system:serviceaccounts:monitoring"}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: exporter, namespace: monitoring}
spec:
  selector: {matchLabels: {app: exporter}}
  template:
    metadata: {labels: {app: exporter}}
    spec:
      hostNetwork: true
      containers:
        - name: exporter
          image: registry.example/service:3
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: aws-node, namespace: kube-system}
spec:
  selector: {matchLabels: {app: aws-node}}
  template:
    metadata: {labels: {app: aws-node}}
    spec:
      hostNetwork: true
      containers:
        - name: aws-node
          image: registry.example/aws-node:1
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
          image: registry.example/kube-proxy:1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns, namespace: kube-system}
spec:
  selector: {matchLabels: {app: coredns}}
  template:
    metadata: {labels: {app: coredns}}
    spec:
      containers:
        - name: coredns
          image: registry.example/coredns:1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: storefront, namespace: shop}
spec:
  selector: {matchLabels: {app: storefront}}
  template:
    metadata: {labels: {app: storefront}}
    spec:
      containers:
        - name: storefront
          image: registry.example/storefront:4
