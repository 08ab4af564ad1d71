//! The RBAC authorizer: which binding, if any, lets a user or service account make a request.
//!
//! Follows kubernetes/kubernetes `plugin/pkg/auth/authorizer/rbac/rbac.go` and `pkg/registry/rbac/validation/rule.go`.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use crate::json::{Value, json};
use crate::model::cluster::world::World;
use crate::model::k8s::object::{Object, ObjectKey};
use crate::model::k8s::objects::Objects;
use crate::model::k8s::selector;
use crate::model::release::openshift::SCC_ROLE;

const EVERY_ACCOUNTS_GROUPS: [&str; 2] = ["system:authenticated", "system:serviceaccounts"];
const NAMESPACE_GROUP: &str = "system:serviceaccounts:";

/// A service account, whose groups follow from its name.
#[derive(Clone, Copy)]
pub(in crate::simulate) struct ServiceAccount<'a> {
    pub(in crate::simulate) namespace: &'a str,
    pub(in crate::simulate) name: &'a str,
}

impl ServiceAccount<'_> {
    pub(in crate::simulate) fn username(self) -> String {
        ["system:serviceaccount:", self.namespace, ":", self.name].concat()
    }

    pub(in crate::simulate) fn is_in(self, group: &str) -> bool {
        EVERY_ACCOUNTS_GROUPS.contains(&group) || group.strip_prefix(NAMESPACE_GROUP) == Some(self.namespace)
    }
}

/// The request that is to be authorized.
pub(in crate::simulate) struct ResourceAttributes<'a> {
    pub(in crate::simulate) verb: &'a str,
    pub(in crate::simulate) group: &'a str,
    pub(in crate::simulate) resource: &'a str,
    pub(in crate::simulate) name: &'a str,
    /// Empty for a request that only a ClusterRoleBinding can allow.
    pub(in crate::simulate) namespace: &'a str,
}

/// The bindings whose roles allow one verb, indexed by namespace and subject.
#[derive(Default)]
pub(in crate::simulate) struct RbacGrants {
    /// The bindings of each namespace. ClusterRoleBindings are under the empty name.
    bindings: HashMap<Arc<str>, RoleBindings>,
}

/// The bindings of one namespace, or of the cluster.
#[derive(Default)]
struct RoleBindings {
    /// Each binding, with the rules of its role.
    all: Vec<(ObjectKey, Arc<[Value]>)>,
    /// The positions of those that name each subject, in order.
    by_user: HashMap<String, Vec<usize>>,
    by_group: HashMap<String, Vec<usize>>,
}

impl RbacGrants {
    /// Keeps only the rules that bear on `verb`, which makes each later question cheap.
    pub(in crate::simulate) fn for_verb(objects: &Objects, verb: &str) -> Self {
        let roles = RoleRules::new(objects);
        let mut resolved: HashMap<ObjectKey, Arc<[Value]>> = HashMap::default();
        let mut rbac = Self::default();
        for binding in objects.of_kind("ClusterRoleBinding").chain(objects.of_kind("RoleBinding")) {
            let value = binding.value();
            let role = ObjectKey::new(
                "",
                value["roleRef"]["kind"].text(),
                &binding.key.namespace,
                value["roleRef"]["name"].text(),
            );
            let rules = resolved.entry(role).or_insert_with_key(|role| {
                roles.rules(role, &mut BTreeSet::new()).into_iter().filter(|rule| rule["verbs"].covers(verb)).collect()
            });
            if !rules.is_empty() {
                rbac.bindings.entry(binding.key.namespace.clone()).or_default().add(binding, &value, rules.clone());
            }
        }
        rbac
    }

    /// The binding that allows the request.
    pub(in crate::simulate) fn grant(
        &self,
        account: ServiceAccount<'_>,
        request: &ResourceAttributes<'_>,
    ) -> Option<&ObjectKey> {
        let user = account.username();
        let own = [NAMESPACE_GROUP, account.namespace].concat();
        let groups = [EVERY_ACCOUNTS_GROUPS[0], EVERY_ACCOUNTS_GROUPS[1], &own];
        ["", request.namespace]
            .into_iter()
            .find_map(|namespace| self.bindings.get(namespace)?.grant(&user, &groups, request))
    }

    /// Whether a user who has logged in with a certificate may make a request that is in no namespace.
    pub(super) fn allows_user(&self, user: &str, groups: &[String], request: &ResourceAttributes<'_>) -> bool {
        let groups = Vec::from_iter(groups.iter().map(String::as_str).chain(["system:authenticated"]));
        self.bindings.get("").is_some_and(|bindings| bindings.grant(user, &groups, request).is_some())
    }
}

/// Answers the access reviews of admission policies, about any verb.
pub(in crate::simulate) struct RbacAuthorizer<'a> {
    world: &'a World,
    by_verb: Mutex<HashMap<String, Arc<RbacGrants>>>,
}

impl<'a> RbacAuthorizer<'a> {
    pub(in crate::simulate) fn new(world: &'a World) -> Self {
        Self { world, by_verb: Mutex::default() }
    }

    /// Whether the account may do this. `None` where no grant is seen and the input may lack some, as files do.
    pub(in crate::simulate) fn allows(
        &self,
        account: ServiceAccount<'_>,
        verb: &str,
        target: [&str; 4],
        subresource: &str,
    ) -> Option<bool> {
        let [group, resource, namespace, name] = target;
        let mut known = self.by_verb.lock().unwrap_or_else(PoisonError::into_inner);
        let rbac =
            known.entry(verb.into()).or_insert_with(|| RbacGrants::for_verb(&self.world.objects, verb).into()).clone();
        drop(known);
        let spellings = match subresource {
            "" => vec![resource.to_owned()],
            part => vec![format!("{resource}/{part}"), format!("*/{part}")],
        };
        let is_granted = spellings.iter().any(|resource| {
            rbac.grant(account, &ResourceAttributes { verb, group, resource, name, namespace }).is_some()
        });
        let kinds = ["Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"];
        (is_granted || kinds.iter().all(|kind| self.world.has_listed(kind))).then_some(is_granted)
    }
}

impl RoleBindings {
    fn add(&mut self, object: &Object, value: &Value, rules: Arc<[Value]>) {
        for subject in value["subjects"].items() {
            let name = subject["name"].text();
            let entry = match subject["kind"].text() {
                "User" => self.by_user.entry(name.into()),
                "Group" => self.by_group.entry(name.into()),
                "ServiceAccount" => {
                    let namespace = subject["namespace"].as_str().filter(|given| !given.is_empty());
                    self.by_user.entry(
                        ServiceAccount { namespace: namespace.unwrap_or(&object.key.namespace), name }.username(),
                    )
                }
                _ => continue,
            };
            entry.or_default().push(self.all.len());
        }
        self.all.push((object.key.clone(), rules));
    }

    /// The first binding that allows the request.
    fn grant(&self, user: &str, groups: &[&str], request: &ResourceAttributes<'_>) -> Option<&ObjectKey> {
        let named = groups.iter().filter_map(|group| self.by_group.get(*group)).chain(self.by_user.get(user));
        let is_granting = |at: &&usize| self.all[**at].1.iter().any(|rule| allows(rule, request));
        named.filter_map(|positions| positions.iter().find(is_granting)).min().map(|&at| &self.all[at].0)
    }
}

/// Whether one rule allows a request. `resourceNames` has no wildcard: it is the empty list that means every name.
fn allows(rule: &Value, request: &ResourceAttributes<'_>) -> bool {
    let names = &rule["resourceNames"];
    rule["verbs"].covers(request.verb)
        && rule["apiGroups"].covers(request.group)
        && rule["resources"].covers(request.resource)
        && (names.items().is_empty() || names.lists(request.name))
}

/// The rule that we need of a role which clusters come with, and which no folder of manifests has.
fn built_in_rule(role: &ObjectKey) -> Option<Value> {
    if !role.is("ClusterRole") {
        return None;
    }
    match role.name.strip_prefix(SCC_ROLE) {
        Some(name) => Some(json!({"verbs": ["use"], "apiGroups": ["security.openshift.io"],
            "resources": ["securitycontextconstraints"], "resourceNames": [name]})),
        None if &*role.name == "system:node" => {
            Some(json!({"verbs": ["patch"], "apiGroups": [""], "resources": ["nodes/status"]}))
        }
        None if &*role.name == "cluster-admin" => Some(json!({"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"]})),
        None => None,
    }
}

/// Looks up the rules of a role, through any aggregation.
struct RoleRules<'a> {
    objects: &'a Objects,
    cluster_labels: Vec<(&'a ObjectKey, Value)>,
}

impl<'a> RoleRules<'a> {
    fn new(objects: &'a Objects) -> Self {
        let labels = objects.of_kind("ClusterRole").map(|role| (&role.key, role.value()["metadata"]["labels"].clone()));
        Self { objects, cluster_labels: labels.collect() }
    }

    fn rules(&self, key: &ObjectKey, visited: &mut BTreeSet<ObjectKey>) -> Vec<Value> {
        if !visited.insert(key.clone()) {
            return Vec::new();
        }
        let Some(role) = self.objects.get(key).map(|role| role.value()) else {
            if self.objects.was_deleted(key) {
                return Vec::new();
            }
            return Vec::from_iter(built_in_rule(key));
        };
        let selectors = role["aggregationRule"]["clusterRoleSelectors"].items();
        if selectors.is_empty() {
            return role["rules"].items().to_vec();
        }
        // The controller rewrites an aggregated role's own rules, so the stored ones may be stale after a change.
        let parts =
            self.cluster_labels.iter().filter(|(_, labels)| selectors.iter().any(|it| selector::selects(it, labels)));
        parts.flat_map(|(part, _)| self.rules(part, visited)).collect()
    }
}
