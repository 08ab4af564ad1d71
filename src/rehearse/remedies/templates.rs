//! Edits to a pod template: what a departing policy was filling in, and the fields that a level asks for.

use super::RemedyContext;
use crate::json::{self, Value, json};
use crate::model::cluster::image::ImageUser;
use crate::model::cluster::workload::Workload;
use crate::model::k8s::apply_merge::ApplyMerge;
use crate::model::k8s::pod::{self, Container, POD_SECCOMP};
use crate::model::release::kubernetes::Behaviour;
use crate::model::result::finding::Code;
use crate::model::result::remedy::Remedy;
use crate::simulate::admission::policy_defaults::{DefaultLocation, PolicyDefault};
use crate::simulate::fate::{Fate, FatePath, RefusalReason, TraceLog};

/// The findings that an edit to the pod template can fix.
pub(super) const FIXED: [Code; 7] = [
    Code::ImageRunsAsRoot,
    Code::ImageUserNotNumeric,
    Code::PodSecurityRefuses,
    Code::StartupDenied,
    Code::ProgramNotExecutable,
    Code::UserChanges,
    Code::HardeningLost,
];
/// A container inherits these from its pod.
const INHERITED: [&str; 3] = ["runAsUser", "runAsGroup", "runAsNonRoot"];
/// Fixing one refusal may uncover another.
const MOST_REMEDY_EDITS: usize = 4;
const TIGHTER: &str = "its containers get fewer privileges than today, and only their start-up scripts were simulated";

/// A patch to a pod template, built up field by field.
struct TemplatePatch<'a> {
    workload: &'a Workload,
    /// The workload's template, parsed once.
    original: &'a Value,
    patch: Value,
    is_tighter: bool,
}

/// The template edits that let the pod start. The one that keeps the most of today's behaviour comes first.
pub(super) fn of(context: &RemedyContext<'_>, workload: &Workload, fate: &Fate) -> Vec<Remedy> {
    let earlier = context.today.find(&workload.id);
    let admitted_by = earlier.filter(|(_, fate)| fate.paths.len() > 1).and_then(|(workload, _)| workload.admitted_by());
    let before = earlier.map(|(_, fate)| fate.path_under(admitted_by.as_deref()));
    let lapsing = before.map_or(Vec::new(), |before| lapsing(before, fate.path()));
    let choices: [fn(&PolicyDefault) -> bool; 3] =
        [|_| true, |it| it.scope != DefaultLocation::Annotations, |it| INHERITED.contains(&&*it.field)];
    let has_field = context.today.world.version.has(Behaviour::SeccompField);
    let original = &workload.template();
    let mut remedies: Vec<Remedy> = Vec::new();
    for is_kept in choices {
        let mut draft = TemplatePatch { workload, original, patch: json!({}), is_tighter: false };
        for filled in lapsing.iter().filter(|it| is_kept(it)) {
            draft.carry_over(filled, &lapsing, has_field);
        }
        if has_field && !context.last.world.kubelet.has(Behaviour::SeccompAnnotationHonoured) {
            draft.move_seccomp_annotations();
        }
        let starting = (0..MOST_REMEDY_EDITS).find_map(|_| {
            let fixed = workload.with_template(draft.template());
            Some(draft.apply_remedy_edits(&context.simulators[1].fate(&fixed, &TraceLog::default()))?.then_some(fixed))
        });
        let Some(fixed) = starting.flatten() else { continue };
        let stops_today = || {
            earlier.is_some_and(|(_, before)| !before.is_refused() && !workload.edited)
                && context.simulators[0].fate(&fixed, &TraceLog::default()).is_refused()
        };
        if draft.patch == json!({}) || stops_today() {
            continue;
        }
        let remedy = Remedy::new(draft.summary(), context.template_edit(workload, draft.patch.clone()));
        if !remedy.edits.is_empty() && remedies.iter().all(|known| known.edits != remedy.edits) {
            remedies.push(if draft.is_tighter { remedy.noting(TIGHTER) } else { remedy });
        }
        if !context.change.seeks_remedies {
            break;
        }
    }
    remedies
}

/// The defaults that a PodSecurityPolicy sets today and no longer after the change. An SCC's user belongs to the
/// namespace, and has no place in a template.
fn lapsing<'a>(before: &'a FatePath, after: &FatePath) -> Vec<&'a PolicyDefault> {
    let is_psp = before.policy.as_ref().is_some_and(|policy| policy.is("PodSecurityPolicy"));
    let is_the_default = |it: &PolicyDefault| it.field == "allowPrivilegeEscalation" && it.value == true;
    before.filled.iter().filter(|it| is_psp && !after.filled.contains(it) && !is_the_default(it)).collect()
}

impl TemplatePatch<'_> {
    fn template(&self) -> Value {
        let mut template = self.original.clone();
        ApplyMerge::of_kubectl(Some("Pod")).mapping(&mut template, &Value::Null, &self.patch);
        template
    }

    fn set_on_pod(&mut self, field: &str, value: Value) {
        *self.patch.slot(&["spec", "securityContext", field]) = value;
    }

    fn set_on(&mut self, container: Container<'_>, path: &[&str], value: Value) {
        let list = self.patch.slot(&["spec", container.list]);
        if list.items().iter().all(|it| it["name"] != container.name()) {
            json::push(list, json!({"name": container.name()}));
        }
        for own in list.items_mut().iter_mut().filter(|it| it["name"] == container.name()) {
            *own.slot(&["securityContext"]).slot(path) = value.clone();
        }
    }

    /// Writes one policy default into the patch. `all` is everything that lapses. What the template has come to state
    /// itself stays as it is.
    fn carry_over(&mut self, filled: &PolicyDefault, all: &[&PolicyDefault], has_seccomp_field: bool) {
        let template = self.template();
        let PolicyDefault { scope, field, value } = filled;
        match scope {
            DefaultLocation::Annotations if field == POD_SECCOMP && has_seccomp_field => {
                let profile = pod::profile_field(value.text()).filter(|it| it["type"] != "Unconfined");
                let is_unset = pod::context(&template)["seccompProfile"].is_null();
                if is_unset && let Some(profile) = profile {
                    self.set_on_pod("seccompProfile", profile);
                }
            }
            DefaultLocation::Annotations if pod::annotations(&template)[field].is_null() => {
                let container = field.strip_prefix(pod::CONTAINER_APPARMOR);
                if container.is_none_or(|name| pod::containers(&template).any(|it| it.name() == name)) {
                    *self.patch.slot(&["metadata", "annotations", field]) = value.clone();
                }
            }
            DefaultLocation::Spec if template["spec"][field].is_null() => {
                *self.patch.slot(&["spec", field]) = value.clone()
            }
            DefaultLocation::Context
                if pod::context(&template)[field].is_null() || pod::context(&template)[field] == json!([]) =>
            {
                self.set_on_pod(field, value.clone());
            }
            DefaultLocation::Container(name) => {
                let Some(container) = pod::containers(&template).find(|it| it.name() == name) else { return };
                let gets_the_same = |other: Container<'_>| {
                    let scope = DefaultLocation::Container(other.name().into());
                    !other.own(field).is_null()
                        || all.iter().any(|it| (&it.scope, &it.field, &it.value) == (&scope, field, value))
                };
                if field == "capabilities" {
                    let changed = value.entries().filter(|(list, names)| container.own(field)[*list] != **names);
                    for (list, names) in changed {
                        self.set_on(container, &[field, list], names.clone());
                    }
                } else if container.effective(field).is_null() {
                    if INHERITED.contains(&field.as_str()) && pod::containers(&template).all(gets_the_same) {
                        self.set_on_pod(field, value.clone())
                    } else {
                        self.set_on(container, &[field], value.clone())
                    }
                }
            }
            _ => {}
        }
    }

    fn move_seccomp_annotations(&mut self) {
        let template = self.template();
        let profile = pod::profile_field(pod::annotations(&template)[POD_SECCOMP].text());
        if let Some(profile) = profile
            && pod::context(&template)["seccompProfile"].is_null()
        {
            self.set_on_pod("seccompProfile", profile);
        }
        for container in pod::containers(&template).filter(|it| it.own("seccompProfile").is_null()) {
            if let Some(profile) = container.annotation(pod::CONTAINER_SECCOMP).and_then(pod::profile_field) {
                self.set_on(container, &["seccompProfile"], profile);
            }
        }
    }

    /// Whether the pod starts, or `None` if the draft has grown and is to be tried again.
    fn apply_remedy_edits(&mut self, fate: &Fate) -> Option<bool> {
        if !fate.is_refused() {
            return Some(true);
        }
        let before = self.patch.clone();
        let template = self.template();
        for refusal in &fate.path().refusals {
            match &refusal.reason {
                RefusalReason::PodSecurity(_, violations) => {
                    for violation in violations {
                        self.harden(&template, violation.reason);
                    }
                }
                RefusalReason::ImageUser { container, user: ImageUser::Name(_, Some(id @ 1..)), .. } => {
                    match pod::containers(&template).find(|it| it.name() == container) {
                        Some(_) if pod::containers(&template).count() == 1 => {
                            self.set_on_pod("runAsUser", (*id).into())
                        }
                        Some(container) => self.set_on(container, &["runAsUser"], (*id).into()),
                        None => {}
                    }
                }
                _ => {}
            }
        }
        if self.patch != before {
            return None;
        }
        // What a template cannot fix, such as a missing Secret, is no reason to withhold what it can.
        Some(!fate.path().refusals.iter().any(|it| FIXED.contains(&it.code())))
    }

    /// Adds what is missing. A setting that the template states, it presumably needs.
    fn harden(&mut self, template: &Value, violation: &str) {
        let before = self.patch.clone();
        for container in pod::containers(template) {
            match violation {
                "allowPrivilegeEscalation != false" if container.own("allowPrivilegeEscalation").is_null() => {
                    self.set_on(container, &["allowPrivilegeEscalation"], false.into());
                }
                "unrestricted capabilities" if !container.own("capabilities")["drop"].lists("ALL") => {
                    self.set_on(container, &["capabilities", "drop"], json!(["ALL"]));
                }
                "runAsNonRoot != true" if container.effective("runAsNonRoot").is_null() => {
                    self.set_on_pod("runAsNonRoot", true.into())
                }
                "seccompProfile" if container.effective("seccompProfile").is_null() => {
                    self.set_on_pod("seccompProfile", json!({"type": "RuntimeDefault"}));
                }
                _ => {}
            }
        }
        self.is_tighter |= self.patch != before && violation != "runAsNonRoot != true";
    }

    fn summary(&self) -> String {
        let settings = |fields: &Value| {
            let mut all = Vec::from_iter(fields.entries().map(|(field, value)| PolicyDefault {
                scope: DefaultLocation::Spec,
                field: field.into(),
                value: value.clone(),
            }));
            all.sort_by_key(|it| it.field != "runAsUser");
            PolicyDefault::describe(&all)
        };
        let place = Vec::from_iter(self.workload.template_pointer().split('/').skip(1).chain(["spec"])).join(".");
        let mut parts =
            Vec::from_iter(settings(pod::context(&self.patch)).map(|all| format!("set {place}.securityContext.{all}")));
        parts.extend(
            self.patch["spec"]["runtimeClassName"].as_str().map(|name| format!("set {place}.runtimeClassName: {name}")),
        );
        parts.extend(settings(pod::annotations(&self.patch)).map(|all| format!("annotate its pods with the {all}")));
        let own = Vec::from_iter(
            pod::containers(&self.patch).filter_map(|it| Some((it.name(), settings(&it.json["securityContext"])?))),
        );
        match &own[..] {
            [(_, first), ..]
                if own.len() == pod::containers(self.original).count() && own.iter().all(|(_, it)| it == first) =>
            {
                parts.push(format!("give each container {first}"));
            }
            _ => parts.extend(own.iter().map(|(name, all)| format!("give container {name:?} {all}"))),
        }
        parts.join("; ")
    }
}
