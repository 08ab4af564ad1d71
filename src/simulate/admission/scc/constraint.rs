//! One SCC: its place in the order, and its form within a namespace.
//!
//! Follows openshift/apiserver-library-go `pkg/securitycontextconstraints/sccmatching/matcher.go`, and the order that
//! it sorts them into.

use std::cmp::Reverse;
use std::sync::Arc;

use super::allocation::{IdRange, NamespaceAllocation};
use crate::json::{Value, json};
use crate::model::k8s::object::Object;

const PLAIN_VOLUMES: [&str; 6] = ["configMap", "downwardAPI", "emptyDir", "none", "projected", "secret"];
/// The strategies for a user or an SELinux context, from the strictest.
const STRATEGIES: [&str; 4] = ["MustRunAs", "MustRunAsRange", "MustRunAsNonRoot", "RunAsAny"];

/// One SCC, as JSON less its metadata.
pub(super) struct SecurityContextConstraint {
    pub(super) name: Arc<str>,
    pub(super) json: Value,
    /// Whether it is one of OpenShift's own that we supply, and not from the input.
    pub(super) is_assumed: bool,
}

impl SecurityContextConstraint {
    pub(super) fn read(object: &Object) -> Self {
        let mut json = object.value();
        json.remove(&["metadata"]);
        Self { name: object.key.name.clone(), json, is_assumed: object.origin.is_none() && !object.from_server }
    }

    /// Its place in the order: the highest priority first, and then the most restrictive.
    pub(super) fn rank(&self) -> impl Ord + use<> {
        (Reverse(self.json["priority"].as_i64().unwrap_or(0)), self.strictness(), self.name.clone())
    }

    /// A sort key that puts the strictest first. Each thing that it allows outweighs all that follow.
    pub(super) fn strictness(&self) -> impl Ord + use<> {
        let it = &self.json;
        let allows = ["allowPrivilegedContainer", "allowHostPorts", "allowHostNetwork"].map(|flag| it[flag].is_true());
        let volumes = (
            allows_volume(it, "hostPath"),
            !allows_volume(it, "hostPath") && allows_volume_outside(it, &PLAIN_VOLUMES),
        );
        let freedom =
            |field: &str| STRATEGIES.iter().position(|known| it[field]["type"] == *known).map_or(0, |at| at + 1);
        let identities = freedom("runAsUser") + freedom("seLinuxContext");
        (allows, volumes, identities, self.capability_score())
    }

    fn capability_score(&self) -> i64 {
        let weigh = |list: &str, wildcards: &[&str], all: i64, each: i64| {
            let has_all = self.json[list].texts().any(|name| wildcards.iter().any(|it| name.eq_ignore_ascii_case(it)));
            if has_all { all } else { each * self.json[list].items().len() as i64 }
        };
        let gained =
            weigh("defaultAddCapabilities", &[], 0, 300) + weigh("allowedCapabilities", &["*", "ALL"], 4000, 10);
        (gained - weigh("requiredDropCapabilities", &["ALL"], 3000, 50)).clamp(-5000, 4999)
    }

    /// Why it cannot be set up for a namespace.
    pub(super) fn fault(&self, allocation: &NamespaceAllocation, namespace: &str) -> Option<String> {
        let name = &self.name;
        let user = &self.json["runAsUser"];
        let cause = match (user["type"].text(), user["uidRangeMin"].is_null(), user["uidRangeMax"].is_null()) {
            ("MustRunAs", ..) if user["uid"].is_null() => "MustRunAs requires a UID",
            ("MustRunAsRange", true, false) => "MustRunAsRange requires a UIDRangeMin",
            ("MustRunAsRange", false, true) => "MustRunAsRange requires a UIDRangeMax",
            ("MustRunAsRange", true, true) if allocation.is_malformed => {
                return Some(format!(
                    "unable to find pre-allocated uid annotation for namespace {namespace} while trying to configure SCC {name}"
                ));
            }
            _ => return None,
        };
        Some(format!("error creating provider for SCC {name} in namespace {namespace}: {cause}"))
    }

    /// The SCC with the namespace's values wherever it gives none of its own.
    pub(super) fn settled(&self, allocation: &NamespaceAllocation) -> Value {
        let mut it = self.json.clone();
        let user = &it["runAsUser"];
        if user["type"] == "MustRunAsRange" && user["uidRangeMin"].is_null() && user["uidRangeMax"].is_null() {
            let (least, most) = allocation.users();
            it["runAsUser"] = json!({"type": "MustRunAsRange", "uidRangeMin": least, "uidRangeMax": most});
        }
        if it["seLinuxContext"]["type"] == "MustRunAs"
            && it["seLinuxContext"]["seLinuxOptions"]["level"].text().is_empty()
        {
            *it.slot(&["seLinuxContext", "seLinuxOptions", "level"]) = allocation.level().into();
        }
        let groups = allocation.groups();
        let first_alone = Vec::from_iter(groups.first().map(|&(first, _)| (first, first)));
        for (field, blocks) in [("fsGroup", first_alone), ("supplementalGroups", groups)] {
            if it[field]["type"] == "MustRunAs" && it[field]["ranges"].items().is_empty() {
                it[field]["ranges"] =
                    blocks.iter().map(|(min, max): &IdRange| json!({"min": min, "max": max})).collect();
            }
        }
        it
    }
}

/// Whether an SCC allows a volume type. For `hostPath` the flag decides, whatever the list says. No list at all allows
/// every other type.
pub(super) fn allows_volume(constraint: &Value, kind: &str) -> bool {
    let list = &constraint["volumes"];
    if kind == "hostPath" {
        constraint["allowHostDirVolumePlugin"].is_true()
    } else {
        list.is_null() || list.covers(kind)
    }
}

pub(super) fn allows_volume_outside(constraint: &Value, kinds: &[&str]) -> bool {
    constraint["volumes"].is_null()
        || constraint["volumes"].texts().any(|kind| kind != "hostPath" && !kinds.contains(&kind))
}
