//! The parameters that a binding hands to its policy.
//!
//! Follows kubernetes/kubernetes
//! `staging/src/k8s.io/apiserver/pkg/admission/plugin/policy/generic/policy_dispatcher.go`.

use std::sync::Arc;

use crate::cel::{CelError, CelInput, UNKNOWN};
use crate::json::{self, Value};
use crate::model::cluster::world::World;
use crate::model::k8s::crd::Crd;
use crate::model::k8s::object::{Object, ObjectKey};
use crate::model::k8s::views::admission::{ParamKind, ParamRef, ParameterNotFoundAction};
use crate::model::release::apis::{ApiLifecycle, group_of};

/// The parameters of one binding.
pub(super) struct PolicyParams {
    /// `None` where the policy takes none.
    wanted: Option<ParamLookup>,
    /// A digest of their content, less their metadata.
    pub(super) digest: u64,
}

/// What a binding's `paramRef` finds in a World.
struct ParamLookup {
    /// What is looked for. It has no name if it is picked by labels, and no namespace if that is the request's.
    key: ObjectKey,
    is_per_namespace: bool,
    must_exist: bool,
    /// Each object that is picked, with its namespace.
    found: Vec<(Arc<str>, CelInput)>,
    /// Whether we know that no other object can be among them.
    is_complete: bool,
    /// The server's complaint, if it has no such kind.
    unserved: Option<String>,
}

/// Why a policy cannot run, in the server's words.
pub(super) enum PolicyConfigError {
    Policy(String),
    Binding(CelError),
}

impl PolicyParams {
    pub(super) fn of(
        world: &World,
        binding: &ObjectKey,
        kind: Option<&ParamKind>,
        reference: Option<&ParamRef>,
    ) -> Self {
        let Some((kind, reference)) = kind.zip(reference) else { return Self { wanted: None, digest: 0 } };
        let api_version = kind.api_version.as_str();
        let namespace = reference.namespace.as_str();
        let name = reference.name.as_str();
        let key = ObjectKey { namespace: namespace.into(), ..ObjectKey::new(api_version, &kind.kind, "", name) };
        let is_picked = |object: &&Arc<Object>| {
            (namespace.is_empty() || *object.key.namespace == *namespace)
                && match name {
                    "" => reference.selector.selects(&object.value()["metadata"]["labels"]),
                    name => *object.key.name == *name,
                }
        };
        let found: Vec<_> = world.custom_objects(&key.group, &key.kind).filter(is_picked).collect();
        let contents: Vec<Value> = found.iter().map(|object| content(object)).collect();
        let is_stored_whole = !matches!(&*key.kind, "ConfigMap" | "Secret") && world.has_listed(&key.kind);
        let is_complete = world.fetched_for.contains(binding) || is_stored_whole;
        let without_metadata =
            contents.iter().map(|it| Vec::from_iter(it.entries().filter(|(field, _)| *field != "metadata")));
        let wanted = ParamLookup {
            is_per_namespace: namespace.is_empty(),
            must_exist: reference.parameter_not_found_action != ParameterNotFoundAction::Allow,
            // Files are taken to hold all of the policies, and so all that a selector picks, once they hold any.
            is_complete: is_complete || (!world.is_listed && !found.is_empty() && name.is_empty()),
            found: found
                .iter()
                .zip(&contents)
                .map(|(object, it)| (object.key.namespace.clone(), CelInput::of(it)))
                .collect(),
            unserved: is_unserved(world, kind).then(|| {
                format!("failed to find resource referenced by paramKind: '{api_version}, Kind={}'", key.kind)
            }),
            key,
        };
        Self { digest: json::digest(&Vec::from_iter(without_metadata)), wanted: Some(wanted) }
    }

    /// The parameters for a request in a namespace. The policy runs once for each.
    pub(super) fn of_namespace(
        &self,
        world: &World,
        namespace: &str,
    ) -> Result<Vec<Option<&CelInput>>, PolicyConfigError> {
        let Some(wanted) = &self.wanted else { return Ok(vec![None]) };
        let is_in_reach = |own: &str| !wanted.is_per_namespace || own.is_empty() || own == namespace;
        let found = Vec::from_iter(wanted.found.iter().filter(|(own, _)| is_in_reach(own)).map(|(_, it)| Some(it)));
        let key = if wanted.is_per_namespace {
            ObjectKey { namespace: namespace.into(), ..wanted.key.clone() }
        } else {
            wanted.key.clone()
        };
        let is_named = !key.name.is_empty();
        if !found.is_empty() && (is_named || wanted.is_complete) {
            return Ok(found);
        }
        if let Some(words) = &wanted.unserved {
            return Err(PolicyConfigError::Policy(words.clone()));
        }
        let is_gone = || world.absence(&key).is_some() || world.objects.was_deleted(&wanted.key);
        let is_absent = wanted.is_complete || (is_named && is_gone());
        let error = if !is_absent {
            CelError::Unknown(format!("the input lacks its parameters, {}", wanted.key))
        } else if wanted.must_exist {
            CelError::Error("no params found for policy binding with `Deny` parameterNotFoundAction".into())
        } else {
            return Ok(Vec::new());
        };
        Err(PolicyConfigError::Binding(error))
    }
}

/// A parameter as an expression sees it. We keep nothing of a Secret but its name.
fn content(object: &Object) -> Value {
    let mut value = object.value();
    if object.key.is("Secret") {
        *value.slot(&["data"]) = UNKNOWN.into();
    }
    value
}

/// Whether it is a custom kind that no definition serves.
fn is_unserved(world: &World, kind: &ParamKind) -> bool {
    let group = group_of(&kind.api_version);
    let kind = kind.kind.as_str();
    let is_aggregated = || {
        world
            .objects
            .of_group("apiregistration.k8s.io", "APIService")
            .any(|it| it.key.name.ends_with(group) && it.mentions("\"service\":{"))
    };
    world.has_listed("CustomResourceDefinition")
        && !ApiLifecycle::shipped().any(|api| group_of(&api.version) == group && api.kind == kind)
        && !is_aggregated()
        && !Crd::all(&world.objects).any(|it| it.group() == group && it.kind() == kind)
}
