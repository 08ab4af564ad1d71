# `kubeadm init` made the first member's data folder with the mode 0700, and `kubeadm join` left the
# others at 0755. No etcd had minded. Now the operator chooses 3.4.10, and the first member upgrades well.
---
apiVersion: kube-rehearse/v1
kind: NodeFacts
metadata: {name: control-1}
kubelet: {version: 1.19.2}
etcd:
  - path: /etc/kubernetes/manifests/etcd.yaml
    isStaticPod: true
    version: 3.4.9
    flags: [--data-dir=/var/lib/etcd]
    folders:
      - {part: "", path: /var/lib/etcd, hostPath: /var/lib/etcd, mode: "0700"}
      - {part: member, path: /var/lib/etcd/member, hostPath: /var/lib/etcd/member, mode: "0700"}
---
apiVersion: kube-rehearse/v1
kind: NodeFacts
metadata: {name: control-2}
kubelet: {version: 1.19.2}
etcd:
  - path: /etc/kubernetes/manifests/etcd.yaml
    isStaticPod: true
    version: 3.4.9
    flags: [--data-dir=/var/lib/etcd]
    folders:
      - {part: "", path: /var/lib/etcd, hostPath: /var/lib/etcd, mode: "0755"}
      - {part: member, path: /var/lib/etcd/member, hostPath: /var/lib/etcd/member, mode: "0700"}
---
apiVersion: kube-rehearse/v1
kind: NodeFacts
metadata: {name: control-3}
kubelet: {version: 1.19.2}
etcd:
  - path: /etc/kubernetes/manifests/etcd.yaml
    isStaticPod: true
    version: 3.4.9
    flags: [--data-dir=/var/lib/etcd]
    folders:
      - {part: "", path: /var/lib/etcd, hostPath: /var/lib/etcd, mode: "0755"}
      - {part: member, path: /var/lib/etcd/member, hostPath: /var/lib/etcd/member, mode: "0700"}
