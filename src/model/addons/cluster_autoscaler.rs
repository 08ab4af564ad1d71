//! What cluster-autoscaler's status says of its node groups.

use crate::json::{Value, json};
use crate::model::k8s::object;
use crate::model::k8s::objects::Objects;

pub(crate) const STATUS_CONFIG_MAP: &str = "cluster-autoscaler-status";
const KIND: &str = "AutoscalerStatus";

/// An object with no more than each group's name and largest size.
pub(crate) fn status(groups: Vec<(String, u64)>) -> Option<Value> {
    // On GKE a group's name is a URL.
    let group = |(name, most): &(String, u64)| json!({"name": name.rsplit('/').next(), "maxSize": most});
    if groups.is_empty() {
        return None;
    }
    Some(json!({"apiVersion": object::OWN_API_VERSION, "kind": KIND, "metadata": {"name": STATUS_CONFIG_MAP},
        "nodeGroups": Vec::from_iter(groups.iter().map(group))}))
}

/// The most nodes that a pool may have. No label ties a node to its group, so this goes by providers' ways of naming.
pub(crate) fn largest_size(objects: &Objects, pool: &str) -> Option<usize> {
    let status = objects.of_group(object::OWN_GROUP, KIND).next()?.value();
    let own = status["nodeGroups"].items().iter().filter(|group| is_group_of(group["name"].text(), pool));
    own.filter_map(|group| group["maxSize"].as_u64()).reduce(u64::saturating_add)?.try_into().ok()
}

fn is_group_of(group: &str, pool: &str) -> bool {
    let without_last = |parts: usize| group.rsplitn(parts + 1, '-').nth(parts).unwrap_or_default();
    if group == pool {
        return true;
    }
    match group.split('-').next() {
        // eks-POOL-UUID, aks-POOL-NUMBER-vmss and gke-CLUSTER-POOL-HASH-grp.
        Some("eks") => without_last(5).strip_prefix("eks-") == Some(pool),
        Some("aks") => without_last(2).strip_prefix("aks-") == Some(pool),
        Some("gke") => without_last(2).strip_suffix(pool).is_some_and(|rest| rest.ends_with('-')),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_are_known_by_their_providers_names() {
        for group in [
            "web",
            "eks-web-58c2a1b4-7f2e-11ee-0a0b-1234567890ab",
            "aks-web-12345678-vmss",
            "gke-prod-web-9a8b7c6d-grp",
        ] {
            assert!(is_group_of(group, "web"), "{group}");
            assert!(!is_group_of(&group.replace("web", "web-two"), "web"), "{group}");
        }
    }
}
