//! Providers' node images.

use serde_json::{Value, json};

use crate::hosts::node;
use crate::manifests::{With, bystander};
use crate::scenario::Scenario;

fn running(name: &str, image: &str, labels: Value) -> Value {
    node(name, json!({"osImage": image})).with(json!({"metadata": {"labels": labels}}))
}

#[test]
fn amazon_linux_2_ends_at_1_32() {
    let cluster = Scenario::new([
        running("old-1", "Amazon Linux 2", json!({})),
        running("old-2", "Amazon Linux 2", json!({})),
        running("new", "Amazon Linux 2023.6.20250115", json!({})),
        running("fargate", "Amazon Linux 2", json!({"eks.amazonaws.com/compute-type": "fargate"})),
        running("own-rack", "Ubuntu 20.04.6 LTS", json!({"eks.amazonaws.com/compute-type": "hybrid"})),
        bystander(),
    ]);
    let run = cluster.check("--distro eks --from 1.31 --to 1.34");
    let finding = run.finds(1, &["breaks node-image-gone old-1", "breaks node-image-gone old-2"]).on("old-1");
    assert_eq!([&finding["stage"], &finding["step"]], ["node", "1.33"]);
    assert!(
        cluster.run("check cluster --distro eks --from 1.32").stdout.contains("BREAKS  2 nodes  [node-image-gone]")
    );
    cluster.check("--distro eks --from 1.31").finds(0, &[]);
    cluster.check("--distro kubeadm --from 1.32").finds(0, &[]);
}

#[test]
fn a_floating_image_moves_by_itself_and_a_pinned_one_does_not() {
    let asking = |sku: &str| {
        let labels = json!({"kubernetes.azure.com/os-sku-requested": sku});
        Scenario::new([running("a", "Ubuntu 22.04.5 LTS", labels), bystander()])
            .check("--distro aks --from 1.34 --to 1.37")
    };
    asking("Ubuntu").finds(0, &["at-risk node-image-gone a"]);
    assert_eq!(asking("Ubuntu2204").finds(1, &["breaks node-image-gone a"]).on("a")["step"], "1.37");
}

#[test]
fn a_custom_image_is_not_checked() {
    let own_build = node("b", json!({"osImage": "Amazon Linux 2", "kubeletVersion": "v1.33.1"}));
    let run = Scenario::new([running("a", "Rocky Linux 9.4", json!({})), own_build, bystander()])
        .check("--distro eks --from 1.33");
    assert_eq!(run.finds(0, &[]).gap("node-images"), json!(["a", "b"]));
}
