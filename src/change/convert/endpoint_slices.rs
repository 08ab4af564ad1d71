//! EndpointSlices, where v1 has a node and a zone in place of any topology.

use std::collections::BTreeSet;

use super::{ConvertedManifest, VersionHop, each, keep_default};

pub(super) fn convert(it: &mut ConvertedManifest, step: &VersionHop<'_>) -> Result<(), String> {
    if ["", "IP"].contains(&it.object["addressType"].text()) {
        return Err("addressType must be IPv4, IPv6 or FQDN, and cannot be changed; make a new slice for each".into());
    }
    if !step.leaves("v1beta1") {
        return Ok(());
    }
    let mut lost = BTreeSet::new();
    for endpoint in each(&mut it.object, "/endpoints") {
        for (key, value) in endpoint.remove(&["topology"]).unwrap_or_default().entries() {
            match key {
                "kubernetes.io/hostname" => keep_default(endpoint, &["nodeName"], value.clone()),
                "topology.kubernetes.io/zone" => keep_default(endpoint, &["zone"], value.clone()),
                _ => lost.insert(key.to_owned()),
            };
        }
    }
    if !lost.is_empty() {
        let keys = Vec::from_iter(lost).join(", ");
        it.note(format!("v1 takes no topology but the node and the zone, so {keys} is left out"));
    }
    Ok(())
}
