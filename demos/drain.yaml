# Three nodes are upgraded in turn. The database's budget is at zero, and does no harm: its operator
# gives way. The queue's budget allows an eviction today, and stalls the roll.
---
serverVersion: {gitVersion: v1.33.4}
---
apiVersion: v1
kind: Node
metadata: {name: node1, labels: {kubernetes.io/hostname: node1, topology.kubernetes.io/zone: a}}
status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: node2, labels: {kubernetes.io/hostname: node2, topology.kubernetes.io/zone: b}}
status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: node3, labels: {kubernetes.io/hostname: node3, topology.kubernetes.io/zone: b}}
status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}}
---
apiVersion: v1
kind: Pod
metadata:
  name: queue-0
  namespace: shop
  labels: {app: queue}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: queue, controller: true}]
spec:
  nodeName: node1
  containers: [{name: main, image: "registry.example/service:3"}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: queue-0}}]
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: queue-1
  namespace: shop
  labels: {app: queue}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: queue, controller: true}]
spec:
  nodeName: node1
  containers: [{name: main, image: "registry.example/service:3"}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: queue-1}}]
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: queue-2
  namespace: shop
  labels: {app: queue}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: queue, controller: true}]
spec:
  nodeName: node2
  containers: [{name: main, image: "registry.example/service:3"}]
status: {phase: Running}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: queue-0, namespace: shop}
spec: {volumeName: disk-0}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk-0}
spec:
  csi: {driver: disk.example, volumeHandle: disk-0}
  nodeAffinity:
    required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a]}]}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: queue-1, namespace: shop}
spec: {volumeName: disk-1}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk-1}
spec:
  csi: {driver: disk.example, volumeHandle: disk-1}
  nodeAffinity:
    required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a]}]}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: queue, namespace: shop}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: queue}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: orders-0
  namespace: shop
  labels: {cnpg.io/cluster: orders, cnpg.io/instanceRole: primary}
  ownerReferences: [{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, name: orders, controller: true}]
spec:
  nodeName: node2
  containers: [{name: main, image: "registry.example/service:3"}]
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: orders-1
  namespace: shop
  labels: {cnpg.io/cluster: orders, cnpg.io/instanceRole: replica}
  ownerReferences: [{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, name: orders, controller: true}]
spec:
  nodeName: node3
  containers: [{name: main, image: "registry.example/service:3"}]
status: {phase: Running}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: orders-primary, namespace: shop}
spec: {minAvailable: 1, selector: {matchLabels: {cnpg.io/cluster: orders, cnpg.io/instanceRole: primary}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: cache-0
  namespace: shop
  labels: {app: cache}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: cache, controller: true}]
spec:
  nodeName: node1
  containers: [{name: main, image: "registry.example/service:3"}]
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: cache}}}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: cache-1
  namespace: shop
  labels: {app: cache}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: cache, controller: true}]
spec:
  nodeName: node2
  containers: [{name: main, image: "registry.example/service:3"}]
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: cache}}}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: cache-2
  namespace: shop
  labels: {app: cache}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: cache, controller: true}]
spec:
  nodeName: node3
  containers: [{name: main, image: "registry.example/service:3"}]
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: cache}}}
status: {phase: Running}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: cache, namespace: shop}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: cache}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: admin-0
  namespace: shop
  labels: {app: admin}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: admin, controller: true}]
spec:
  nodeName: node3
  containers: [{name: main, image: "registry.example/service:3"}]
status: {phase: Running}
