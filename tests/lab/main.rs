//! Compares the binary's predictions with real Kubernetes. `lab/README.md` says how to run these tests.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod admission;
mod apply;
mod cluster;
mod dice;
mod kubeadm;
mod kubelet;
mod manifests;
mod pod_security;
mod pods;
mod policies;
mod psp;
mod tool;
mod webhooks;
