//! The constraints and grants that OpenShift itself creates.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::model::distro::Distro;
use crate::model::json::Fields;
use crate::model::object::{Key, Object};
use crate::model::openshift::{DefaultConstraint, EVERYONE, SCC, SCC_ROLE};
use crate::model::version::Version;
use crate::model::world::{Objects, World};
use crate::simulate::admission::scc;

/// Fills in what plain files leave out, and returns what that assumes.
pub(crate) fn assume_defaults(world: &mut World) -> Vec<String> {
    let is_whole = world.is_listed
        && world.objects.count(SCC) > 0
        && !["rolebindings", "clusterrolebindings"].iter().any(|resource| world.lacks(resource));
    if world.distro != Distro::Openshift || is_whole {
        return Vec::new();
    }
    let (version, has_cluster_bindings) = (world.version, world.objects.count("ClusterRoleBinding") > 0);
    let mut assumptions = Vec::new();
    let objects = Arc::make_mut(&mut world.objects);
    let is_missing = |default: &&DefaultConstraint| objects.find(SCC, "", &default.name).is_none();
    if version.default_constraints().any(|default| is_missing(&default)) {
        assumptions.push(format!("the default SCCs that the input lacks are as on a fresh install of {version}"));
    }
    for default in version.default_constraints() {
        install(objects, default, version, false);
    }
    let implied = scc::grants_shown_by_pods(world, has_cluster_bindings);
    assumptions
        .extend((!implied.is_empty()).then(|| "service accounts may use the SCCs that their pods run under".into()));
    for (namespace, account, constraint) in implied {
        let subject = json!({"kind": "ServiceAccount", "name": account});
        let name = format!("(assumed for {account}) {constraint}");
        add(Arc::make_mut(&mut world.objects), binding("RoleBinding", &namespace, &name, &constraint, subject));
    }
    assumptions
}

/// The old constraints are only ever created, so `restricted` keeps its grant to everyone.
pub(super) fn upgrade(world: &mut World) {
    let objects = Arc::make_mut(&mut world.objects);
    for default in world.version.default_constraints() {
        install(objects, default, world.version, default.reconciled);
    }
}

fn install(objects: &mut Objects, default: &DefaultConstraint, version: Version, overwrites: bool) {
    let mut constraint = default.object(version);
    match objects.get(&Key::of(&constraint)).map(|known| known.value()) {
        Some(_) if !overwrites => {}
        known => {
            for field in ["users", "groups"].into_iter().filter(|_| known.is_some()) {
                *constraint.slot(&[field]) = known.as_ref().map(|it| it[field].clone()).unwrap_or_default();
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
