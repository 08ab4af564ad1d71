//! Words a finding on one workload: what keeps it working today, what is different after, and the remedy.

use crate::change::eks;
use crate::model::distro::Distro;
use crate::model::finding::{Cause, Code, Evidence, Finding, Fix, Further, Outcome, Role, Stage};
use crate::model::image::ImageUser;
use crate::model::object::Key;
use crate::model::releases::Behaviour;
use crate::model::workload::Workload;
use crate::model::world::World;
use crate::simulate::admission::pod_security::{Standard, Violation};
use crate::simulate::admission::psp::{Filled, Scope};
use crate::simulate::admission::webhooks::Webhook;
use crate::simulate::fate::{Path, Reason};
use crate::simulate::launch::{Launch, User};

pub(super) struct Case<'a> {
    pub(super) workload: &'a Workload,
    pub(super) world_today: &'a World,
    pub(super) world: &'a World,
    /// `None` for a workload that the change creates.
    pub(super) before: Option<&'a Path>,
    pub(super) after: &'a Path,
}

type Diagnosis = (Vec<Option<Cause>>, Fix);

impl Case<'_> {
    pub(super) fn failure(&self, outcome: Outcome) -> Option<Finding> {
        let (first, hidden) = self.after.refusals.split_first()?;
        let (mut causes, mut fix) = self.diagnose(&first.reason);
        let mut message = first.message.clone();
        // A backend that its own dead webhook shuts out failed for some other reason first.
        if let Reason::WebhookDown(_, lost) = &first.reason
            && lost.contains(&self.workload.owner)
            && let Some(own) = hidden.iter().find(|refusal| refusal.code() != Code::WebhookDown)
        {
            (causes, fix) = self.diagnose(&own.reason);
            message = format!("{message}; its own backend was lost because {}", own.message);
            fix = Fix { summary: format!("{}, before the change", fix.summary), ..fix };
        }
        if self.failed_before() {
            causes.retain(|cause| cause.as_ref().is_none_or(|cause| cause.role != Role::Today));
            causes.insert(0, Some(self.already_failing()));
        }
        let also = hidden.iter().map(|it| Further {
            code: it.code(),
            stage: it.stage(),
            step: None,
            message: it.message.clone(),
        });
        let finding = Finding::new(first.code(), outcome, first.stage(), self.workload.owner.clone(), message);
        Some(
            self.with_evidence(Finding {
                caused_by: causes.into_iter().flatten().collect(),
                also: also.collect(),
                fix: Some(fix),
                impact: self
                    .workload
                    .scaled_to_zero
                    .then(|| "it has no replicas now, so this shows when it is scaled up".into()),
                ..finding.identified_by(first.container(), &self.identity())
            }),
        )
    }

    pub(super) fn user_changes(&self, before: &Launch, after: &Launch) -> Finding {
        let message = format!("would run as {}, not {}", after.user, before.user);
        let finding =
            Finding::new(Code::UserChanges, Outcome::Changes, Stage::Kubelet, self.workload.owner.clone(), message);
        let assigned = self.filled_by_policy(self.after, Role::After, Some((&after.container, "runAsUser")));
        let left_to_image =
            || Cause::new(Role::After, self.and_policy_change(format!("the user is left to image {}", after.image)));
        let caused_by = [
            self.before
                .and_then(|path| self.filled_by_policy(path, Role::Today, Some((&before.container, "runAsUser")))),
            assigned.clone().or_else(|| self.edit()).or_else(|| Some(left_to_image())),
        ];
        let fix = match (&before.user, assigned) {
            (_, Some(_)) => Fix::new("check that the new user can read and write what it needs")
                .or("grant it a policy that leaves the user alone"),
            (User::Id(id), None) => Fix::new(format!("set {}: {id}", self.field("securityContext.runAsUser"))),
            (_, None) => Fix::new("check that the new user can read and write what it needs"),
        };
        self.with_evidence(Finding {
            caused_by: caused_by.into_iter().flatten().collect(),
            fix: Some(fix),
            ..finding.identified_by(Some(&after.container), &self.identity())
        })
    }

    pub(super) fn hardening_lost(&self, lost: &[String]) -> Finding {
        let message = format!("would run without {}", lost.join(", "));
        let finding =
            Finding::new(Code::HardeningLost, Outcome::Changes, Stage::Admission, self.workload.owner.clone(), message);
        let policy = self.before.filter(|before| !before.filled.is_empty()).and_then(|before| before.policy.as_deref());
        let today = policy.map(|name| {
            Cause::new(Role::Today, format!("PodSecurityPolicy {name:?} fills in what the template leaves out"))
                .by(policy_key(name))
        });
        let ignores_annotations = || {
            let honours = |world: &World| world.kubelet.has(Behaviour::SeccompAnnotationHonoured);
            (honours(self.world_today) && !honours(self.world))
                .then(|| "from 1.27, seccomp annotations have no effect".to_owned())
        };
        let after = self.policy_change().or_else(ignores_annotations).map(|summary| Cause::new(Role::After, summary));
        self.with_evidence(Finding {
            caused_by: today.into_iter().chain(self.edit().or(after)).collect(),
            fix: Some(Fix::new("write those settings into the pod template's security contexts")),
            ..finding.identified_by(None, &self.identity())
        })
    }

    /// Points at the template, and at each object that a cause names.
    pub(super) fn with_evidence(&self, mut finding: Finding) -> Finding {
        let origin =
            |key: &Key| [self.world, self.world_today].iter().find_map(|world| world.objects.get(key))?.origin.clone();
        let template = Evidence {
            object: self.workload.id.source.clone(),
            pointer: format!("{}/spec", self.workload.template_pointer()),
            origin: self.workload.definition.as_ref().and_then(|definition| definition.origin.clone()),
        };
        let named = finding
            .caused_by
            .iter()
            .filter(|cause| cause.role != Role::Upstream)
            .filter_map(|cause| cause.object.as_ref());
        let others = named.map(|key| {
            let pointer = match &*key.kind {
                "Namespace" => "/metadata/labels",
                "PodSecurityPolicy" => "/spec",
                _ => "/webhooks",
            };
            Evidence { object: key.clone(), pointer: pointer.into(), origin: origin(key) }
        });
        finding.evidence = self.workload.definition.is_some().then_some(template).into_iter().chain(others).collect();
        finding
    }

    fn diagnose(&self, reason: &Reason) -> Diagnosis {
        match reason {
            Reason::Psp(usable) => self.refused_by_psp(usable.iter().map(|name| format!("{name:?}")).collect()),
            Reason::Invalid { container } => (
                vec![
                    self.filled_by_policy(self.after, Role::After, Some((container, "allowPrivilegeEscalation")))
                        .or_else(|| self.edit()),
                ],
                Fix::new(format!("set allowPrivilegeEscalation: true on container {container:?}")),
            ),
            Reason::PodSecurity(standard, violations) => self.refused_by_pod_security(*standard, violations),
            Reason::WebhookDown(webhook, lost) => self.webhook_down(webhook, lost),
            Reason::Volume { name, row } => (
                vec![Some(Cause::new(
                    Role::After,
                    format!("the kubelet stops mounting {} volumes at 1.{}", row.kind, row.since),
                ))],
                Fix::new(format!("replace volume {name:?} with {}", row.instead)),
            ),
            Reason::ImageUser { container, image, user } => self.refused_for_image(container, image, user),
            Reason::ImageGone { image, .. } => (
                vec![
                    Some(Cause::new(
                        Role::Today,
                        format!("{image} is no longer in its registry, and runs from the nodes' caches"),
                    )),
                    Some(Cause::new(Role::After, format!("an upgrade on {} replaces the nodes", self.world.distro))),
                ],
                Fix::new("push the image again, from a node's cache if need be")
                    .or("move to an image that the registry has"),
            ),
            Reason::RootUser { container } => (
                vec![
                    self.filled_by_policy(self.after, Role::After, Some((container, "runAsUser")))
                        .or_else(|| self.edit()),
                ],
                Fix::new(format!("give container {container:?} a runAsUser other than 0, or remove runAsNonRoot")),
            ),
        }
    }

    fn refused_by_psp(&self, usable: Vec<String>) -> Diagnosis {
        let today = self.before.map(|before| match &before.policy {
            Some(name) => Cause::new(Role::Today, format!("PodSecurityPolicy {name:?} admits it")).by(policy_key(name)),
            None => Cause::new(Role::Today, "PodSecurityPolicy admission is off"),
        });
        let mut after = match &usable[..] {
            [] => "neither its service account nor its controller may use any policy".to_owned(),
            usable => format!("no policy that it may use accepts it: {}", usable.join(", ")),
        };
        let mut fix = Fix::new("grant its service account `use` of a policy that accepts it");
        if !usable.is_empty() {
            fix = fix.or("remove from the pod template what the policy objects to");
        }
        if self.world.distro == Distro::Eks && eks::turns_psp_on(self.world_today.version, self.world.version) {
            let has_default = self.world.objects.find("PodSecurityPolicy", "", eks::DEFAULT_POLICY).is_some();
            let skipped = if has_default { "" } else { " and, as a policy exists, may not create eks.privileged" };
            after = format!("EKS 1.13 turns it on{skipped}; {after}");
            fix = Fix::new(eks::REMEDY).or(fix.summary);
        }
        (vec![today, Some(Cause::new(Role::After, after))], fix)
    }

    fn refused_by_pod_security(&self, standard: Standard, violations: &[Violation]) -> Diagnosis {
        let namespace = Key::built_in("Namespace", "", self.workload.namespace());
        let enforcer = if standard.is_default { "the admission configuration".into() } else { namespace.to_string() };
        let mut after = format!("{enforcer} enforces {standard}");
        let mut fix = Fix::new(Violation::remedies(violations));
        let today = self.before.and_then(|before| {
            let summary = match before.standard {
                None if !self.world_today.enforces_pod_security() => {
                    format!("{} ignores Pod Security labels", self.world_today.version)
                }
                None => "it is exempt from Pod Security".into(),
                Some(earlier) if earlier.to_string() != standard.to_string() => {
                    format!("the level in force is {earlier}")
                }
                Some(_) if before.filled != self.after.filled => {
                    after = self.and_policy_change(after.clone());
                    return self.filled_by_policy(before, Role::Today, None);
                }
                Some(_) if self.workload.edited || self.failed_before() => return None,
                Some(_) => {
                    let minor = self.world_today.version.minor;
                    after = format!("{after}, whose rules are stricter in 1.{}", self.world.version.minor);
                    fix.alternatives.push(format!(
                        "pin the level with the label pod-security.kubernetes.io/enforce-version: v1.{minor}"
                    ));
                    format!("the pod meets the rules of 1.{minor}")
                }
            };
            Some(Cause::new(Role::Today, summary))
        });
        let after = Cause::new(Role::After, after).by((!standard.is_default).then_some(namespace));
        (vec![today, self.edit(), Some(after)], fix.or("enforce a lower level on the namespace"))
    }

    fn webhook_down(&self, webhook: &Webhook, lost: &[Key]) -> Diagnosis {
        let closed = format!("webhook {:?} fails closed and has no backend", webhook.name);
        let upstream = lost.iter().map(|key| {
            let fate = match self.world.objects.was_deleted(key) {
                true => "is deleted",
                false if key.is("Service") => "no longer selects any pod",
                false => "can keep no pod running",
            };
            Cause::new(Role::Upstream, format!("{key} {fate}")).by(Some(key.clone()))
        });
        let causes = upstream.chain([Cause::new(Role::After, closed).by(Some(webhook.configuration.clone()))]);
        let fix = Fix::new("keep the webhook's backend running")
            .or(format!("delete {}, or set its failurePolicy to Ignore", webhook.configuration));
        (causes.map(Some).collect(), fix)
    }

    fn refused_for_image(&self, container: &str, image: &str, user: &ImageUser) -> Diagnosis {
        let earlier = self.before.and_then(|before| before.launch(container));
        let assigned =
            self.before.and_then(|before| self.filled_by_policy(before, Role::Today, Some((container, "runAsUser"))));
        let today = assigned.or_else(|| Some(Cause::new(Role::Today, format!("it runs as {}", earlier?.user))));
        let fact = match user {
            ImageUser::Name(name, _) => format!("{image} gives its user as the name {name:?}"),
            ImageUser::Id(_) => format!("{image} runs as user 0"),
            ImageUser::Unset | ImageUser::NonRoot => format!("{image} names no user"),
        };
        let after = match self.filled_by_policy(self.after, Role::After, Some((container, "runAsNonRoot"))) {
            Some(policy) => Cause { summary: format!("{}, and {fact}", policy.summary), ..policy },
            None => Cause::new(Role::After, self.and_policy_change(fact)),
        };
        let id = match (earlier.map(|launch| &launch.user), user) {
            (Some(User::Id(id @ 1..)), _) | (_, ImageUser::Name(_, Some(id @ 1..))) => format!(": {id}"),
            _ => " to a number other than 0".into(),
        };
        (
            vec![today, self.edit(), Some(after)],
            Fix::new(format!("set {}{id}", self.field("securityContext.runAsUser"))),
        )
    }

    fn failed_before(&self) -> bool {
        self.before.is_some_and(|before| !before.refusals.is_empty())
    }

    fn already_failing(&self) -> Cause {
        Cause::new(
            Role::Today,
            if self.workload.runs_today() {
                "its pods run, but a new one would already fail"
            } else {
                "a new pod already fails"
            },
        )
    }

    /// What the policy on `path` sets: everything, or one field of one container.
    fn filled_by_policy(&self, path: &Path, role: Role, only: Option<(&str, &str)>) -> Option<Cause> {
        let is_wanted = |filled: &&Filled| {
            only.is_none_or(|(container, field)| {
                filled.field == field && matches!(&filled.scope, Scope::Container(name) if name == container)
            })
        };
        let (name, fields) = (path.policy.as_deref()?, Filled::describe(path.filled.iter().filter(is_wanted))?);
        Some(Cause::new(role, format!("PodSecurityPolicy {name:?} sets {fields}")).by(policy_key(name)))
    }

    fn policy_change(&self) -> Option<String> {
        let before = self.before?;
        match (before.policy.as_ref()?, &self.after.policy) {
            (_, None) => Some("1.25 has no PodSecurityPolicy".into()),
            (old, Some(new)) if old != new => Some(format!("PodSecurityPolicy {new:?} admits it instead")),
            (_, Some(same)) => {
                (before.filled != self.after.filled).then(|| format!("PodSecurityPolicy {same:?} sets other defaults"))
            }
        }
    }

    fn and_policy_change(&self, fact: String) -> String {
        self.policy_change().map_or_else(|| fact.clone(), |change| format!("{change}, and {fact}"))
    }

    fn edit(&self) -> Option<Cause> {
        let summary = if self.before.is_some() { "the change edits its pod template" } else { "the change creates it" };
        self.workload.edited.then(|| Cause::new(Role::After, summary))
    }

    /// A pod spec field's path in the object that a person edits.
    fn field(&self, field: &str) -> String {
        if self.workload.definition.is_none() || self.workload.owner != self.workload.id.source {
            return format!("its pods' {field}");
        }
        let parents = self.workload.template_pointer().split('/').skip(1);
        parents.chain(["spec", field]).collect::<Vec<_>>().join(".")
    }

    /// Tells apart the workloads under one owner, by a name that outlives a rollout.
    fn identity(&self) -> String {
        let source = &self.workload.id.source;
        let is_lasting = ["Deployment", "StatefulSet", "DaemonSet", "CronJob"].iter().any(|kind| source.is(kind));
        if is_lasting && *source != self.workload.owner { source.to_string() } else { String::new() }
    }
}

fn policy_key(name: &str) -> Option<Key> {
    Some(Key::built_in("PodSecurityPolicy", "", name))
}
