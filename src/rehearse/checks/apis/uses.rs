//! Manifests and Helm releases that can no longer be applied, and live objects that were written in an old version.

use std::collections::{HashMap, HashSet};

use crate::model::addons::helm::HelmRelease;
use crate::model::cluster::api_use::{ApiVersionSource, ApiVersionUse};
use crate::model::k8s::object::ObjectKey;
use crate::model::result::finding::{Code, Evidence, Finding, FixAdvice, Likelihood, Outcome, Role, Stage};
use crate::rehearse::api_changes::{ApiChange, ApiStatus};
use crate::rehearse::checks::{CheckContext, CheckOutput};
use crate::rehearse::findings::FailureOnset;

/// An object's kind, namespace and name, which are the same in each API group that has served it.
type GrouplessKey<'a> = (&'a str, &'a str, &'a str);

fn identity(key: &ObjectKey) -> GrouplessKey<'_> {
    (&key.kind, if key.namespace.is_empty() { "default" } else { &key.namespace }, &key.name)
}

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let api_changes = context.apis;
    let CheckContext { today, change, .. } = *context;
    let applied = change.uses();
    let replaced: HashSet<GrouplessKey<'_>> =
        change.api_uses.iter().map(|it| &it.key).chain(&change.delete).map(identity).collect();
    let standing = change.unconverted(&today.api_uses).filter(|it| !replaced.contains(&identity(&it.key)));
    let is_manifest = |it: &&ApiVersionUse| match it.place {
        ApiVersionSource::Manifest => true,
        ApiVersionSource::Export => api_changes.is_long_gone(&it.version, &it.key.kind),
        _ => false,
    };
    let (manifests, traces): (Vec<&ApiVersionUse>, _) = standing.partition(is_manifest);
    let mut affected = HashMap::new();
    let mut judge = |version: &str, kind: &str, report: &dyn Fn(&ApiChange) -> Option<Finding>| {
        let api_change =
            affected.entry((version.to_owned(), kind.to_owned())).or_insert_with(|| api_changes.of_kind(version, kind));
        let api_change = api_change.as_ref()?;
        // Without an upgrade, only what the change itself does is news, and a manifest that cannot be applied.
        report(api_change).filter(|it| change.to.is_some() || api_change.status == ApiStatus::Goes || it.undeployed)
    };

    for found in applied.iter().filter(|it| it.place == ApiVersionSource::Manifest) {
        out.findings.extend(api_changes.of_kind(&found.version, &found.key.kind).map(|it| manifest(found, &it, true)));
    }
    out.findings.extend(
        manifests
            .into_iter()
            .filter_map(|found| judge(&found.version, &found.key.kind, &|it| Some(manifest(found, it, false)))),
    );
    for release in today.releases.iter() {
        let rendered = release.keys().zip(&release.objects);
        out.findings.extend(rendered.filter_map(|(key, object)| {
            judge(&object.api_version, &object.kind, &|it| deployed(release, &key, &object.api_version, it))
        }));
    }
    let reported: HashSet<GrouplessKey<'_>> = out.findings.iter().map(|it| identity(&it.object)).collect();
    let unreported = traces.into_iter().filter(|it| !reported.contains(&identity(&it.key)));
    let of_traces: Vec<Finding> =
        unreported.filter_map(|found| judge(&found.version, &found.key.kind, &|it| trace(found, it))).collect();
    out.findings.extend(of_traces);
    // These have a finding of their own, with the steps that keep their objects.
    out.findings.retain(|it| !it.object.is("ThirdPartyResource") || it.outcome == Outcome::AlreadyBroken);
}

fn on(key: &ObjectKey, version: &str, api_change: &ApiChange, is_new: bool) -> Finding {
    let failure = FailureOnset { fails_today: api_change.status != ApiStatus::Goes, is_triggered: is_new };
    let (code, outcome) = match api_change.status {
        ApiStatus::Off => (Code::ApiTooNew, Outcome::AtRisk),
        ApiStatus::Deprecated => (Code::ApiDeprecated, Outcome::Advice),
        ApiStatus::NotYet => (Code::ApiTooNew, failure.outcome()),
        ApiStatus::Goes | ApiStatus::Gone => (Code::ApiRemoved, failure.outcome()),
    };
    let finding =
        |message| Finding { step: api_change.step, ..Finding::new(code, outcome, Stage::Api, key.clone(), message) };
    match outcome {
        Outcome::Advice => finding(api_change.cause.clone()),
        Outcome::AtRisk => finding(api_change.cause.clone()).at_risk(Likelihood::Likely),
        _ => finding(format!("no matches for kind {:?} in version {version:?}", key.kind))
            .because(Role::After, &api_change.cause),
    }
}

fn evidence(found: &ApiVersionUse, pointer: &str) -> Vec<Evidence> {
    vec![Evidence { object: found.key.clone(), pointer: pointer.into(), origin: found.origin.clone() }]
}

fn manifest(found: &ApiVersionUse, api_change: &ApiChange, is_new: bool) -> Finding {
    let finding =
        on(&found.key, &found.version, api_change, is_new).identified_by(None, &found.version).in_manifest(true);
    let impact = (!finding.outcome.is_warning()).then(|| "the manifest cannot be applied".into());
    Finding { evidence: evidence(found, "/apiVersion"), impact, ..finding }.fixed_by(api_change.remedy("the manifest"))
}

fn deployed(release: &HelmRelease, key: &ObjectKey, version: &str, api_change: &ApiChange) -> Option<Finding> {
    let name = format!("Helm release {}/{}", release.namespace, release.name);
    let finding = on(key, version, api_change, false).identified_by(None, &format!("{version} in {name}"));
    let finding = Finding { managed_by: vec![release.manager()], ..finding };
    let rewrite = "rewrite the stored revision with `helm mapkubeapis`";
    let before = format!("{}, and run `helm upgrade`", api_change.remedy("the chart's template"));
    let fix = match api_change.status {
        ApiStatus::NotYet | ApiStatus::Off => return None,
        ApiStatus::Deprecated => return Some(finding.fixed_by(before)),
        ApiStatus::Gone => FixAdvice::new(rewrite),
        ApiStatus::Goes => FixAdvice::new(format!("{before} beforehand")).or(format!("afterwards, {rewrite}")),
    };
    Some(
        Finding { fix: Some(fix), ..finding }.so(
            "Helm can no longer upgrade the release: unable to build kubernetes objects from current release manifest",
        ),
    )
}

/// The server converts the object itself, so this only points at a source that may still be old.
fn trace(found: &ApiVersionUse, api_change: &ApiChange) -> Option<Finding> {
    let (writer, day, pointer) = match &found.place {
        _ if matches!(api_change.status, ApiStatus::NotYet | ApiStatus::Off) => return None,
        ApiVersionSource::LastApplied(day) => ("`kubectl apply`", day, "/metadata/annotations"),
        ApiVersionSource::Manager { name, day } => (name.as_str(), day, "/metadata/managedFields"),
        ApiVersionSource::Manifest | ApiVersionSource::Export => return None,
    };
    let day = day.as_ref().map(|day| format!(", on {day}")).unwrap_or_default();
    let message = format!("{writer} last wrote it as {}{day}", found.version);
    // A writer of a version that is gone already, or that stays, comes to no harm by this change.
    let outcome = if api_change.status == ApiStatus::Goes { Outcome::AtRisk } else { Outcome::Advice };
    let finding = Finding::new(Code::ApiTrace, outcome, Stage::Api, found.key.clone(), message);
    let finding = Finding { step: api_change.step, evidence: evidence(found, pointer), ..finding };
    let finding =
        finding.identified_by(None, &format!("{} by {writer}", found.version)).because(Role::After, &api_change.cause);
    Some(finding.fixed_by(format!("if that manifest or program is still in use, {}", api_change.remedy("it"))))
}
