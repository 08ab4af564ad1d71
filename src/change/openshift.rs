//! The SecurityContextConstraints and grants that OpenShift itself creates.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::json::{self, Value, json};
use crate::model::cluster::world::World;
use crate::model::k8s::object::{Object, ObjectKey};
use crate::model::k8s::objects::Objects;
use crate::model::release::distro::Distro;
use crate::model::release::openshift::{
    ADMITTED_BY, DefaultScc, EVERYONE, OpenshiftBehaviour, RUN_LEVEL, SCC, SCC_ROLE,
};
use crate::model::release::version::Version;
use crate::simulate::admission::scc;

/// Fills in what plain files leave out, and returns what that assumes.
pub(crate) fn assume_defaults(world: &mut World) -> Vec<String> {
    let is_whole = world.is_listed
        && world.objects.count(SCC) > 0
        && !["namespaces", "rolebindings", "clusterrolebindings"].iter().any(|resource| world.lacks(resource));
    if world.distro != Distro::Openshift || is_whole {
        return Vec::new();
    }
    let version = world.version;
    let has_cluster_bindings = world.objects.count("ClusterRoleBinding") > 0;
    let mut assumptions = Vec::from_iter(assume_run_levels(world));
    let objects = Arc::make_mut(&mut world.objects);
    let is_missing = |default: &&DefaultScc| objects.find(SCC, "", &default.name).is_none();
    if version.default_constraints().any(|default| is_missing(&default)) {
        assumptions.push(format!("the default SCCs that the input lacks are as on a fresh install of {version}"));
    }
    for default in version.default_constraints() {
        install(objects, default, version, false);
    }
    let implied = scc::grants_shown_by_pods(world, has_cluster_bindings);
    if !implied.is_empty() {
        assumptions.push("service accounts may use the SCCs that their pods run under".into());
    }
    for (namespace, account, constraint) in implied {
        let subject = json!({"kind": "ServiceAccount", "name": account});
        let name = format!("(assumed for {account}) {constraint}");
        add(Arc::make_mut(&mut world.objects), binding("RoleBinding", &namespace, &name, &constraint, subject));
    }
    assumptions
}

/// Assumes a run-level for each of OpenShift's own namespaces that is not in the input, and whose pods name no SCC.
fn assume_run_levels(world: &mut World) -> Option<String> {
    let mut is_exempt: BTreeMap<&str, bool> = BTreeMap::new();
    for pod in world.pods.iter().filter(|pod| pod.owner.namespace.starts_with("openshift-")) {
        *is_exempt.entry(&pod.owner.namespace).or_insert(true) &= !pod.shape.contains(&format!("\"{ADMITTED_BY}\":"));
    }
    is_exempt.retain(|name, is_exempt| *is_exempt && world.objects.find("Namespace", "", name).is_none());
    for name in is_exempt.keys() {
        let labels = json!({RUN_LEVEL: "1", "pod-security.kubernetes.io/enforce": "privileged"});
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}});
        add(Arc::make_mut(&mut world.objects), namespace);
    }
    (!is_exempt.is_empty()).then(|| "namespaces named openshift-… whose pods name no SCC have a run-level".into())
}

/// Installs a release's SCCs. The old ones gain two volume types and are otherwise left alone, so `restricted` keeps
/// its grant to everyone.
pub(super) fn upgrade(world: &mut World) {
    let objects = Arc::make_mut(&mut world.objects);
    for default in world.version.default_constraints() {
        install(objects, default, world.version, default.reconciled);
        if let Some(known) = objects.find(SCC, "", &default.name)
            && world.version.openshift_has(OpenshiftBehaviour::WidensOldConstraints)
        {
            let mut constraint = known.value();
            let origin = known.origin.clone();
            let volumes = &mut constraint["volumes"];
            for kind in ["csi", "ephemeral"] {
                if volumes.is_array() && !volumes.lists(kind) {
                    json::push(volumes, kind.into());
                }
            }
            objects.insert(Arc::new(Object::new(constraint, origin)));
        }
    }
}

fn install(objects: &mut Objects, default: &DefaultScc, version: Version, overwrites: bool) {
    let mut constraint = default.object(version);
    match objects.get(&ObjectKey::of(&constraint)).map(|known| known.value()) {
        Some(_) if !overwrites => {}
        known => {
            if let Some(known) = known {
                for field in ["users", "groups"] {
                    *constraint.slot(&[field]) = known[field].clone();
                }
            }
            add(objects, constraint);
        }
    }
    let name = format!("{SCC_ROLE}{}", default.name);
    if default.for_everyone && objects.find("ClusterRoleBinding", "", &name).is_none() {
        add(
            objects,
            binding("ClusterRoleBinding", "", &name, &default.name, json!({"kind": "Group", "name": EVERYONE})),
        );
    }
}

fn add(objects: &mut Objects, object: Value) {
    objects.insert(Arc::new(Object::new(object, None)));
}

fn binding(kind: &str, namespace: &str, name: &str, constraint: &str, subject: Value) -> Value {
    json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": kind, "metadata": {"namespace": namespace, "name": name},
        "roleRef": {"kind": "ClusterRole", "name": format!("{SCC_ROLE}{constraint}")}, "subjects": [subject]})
}
