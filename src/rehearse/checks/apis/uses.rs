//! Manifests and Helm releases that can no longer be applied, and live objects that were written in an old version.

use std::collections::{HashMap, HashSet};

use crate::model::api_use::{ApiUse, Place};
use crate::model::finding::{Code, Evidence, Finding, Fix, Likelihood, Outcome, Role, Stage};
use crate::model::helm::Release;
use crate::model::object::Key;
use crate::rehearse::api_changes::{Fortune, Prospect};
use crate::rehearse::checks::{Context, Output};
use crate::rehearse::findings::Failure;

/// The same for an object in each group that has served it.
type Identity<'a> = (&'a str, &'a str, &'a str);

fn identity(key: &Key) -> Identity<'_> {
    (&key.kind, if key.namespace.is_empty() { "default" } else { &key.namespace }, &key.name)
}

pub(in crate::rehearse) fn check(context: &Context<'_>, out: &mut Output) {
    let outlook = context.apis;
    let Context { today, change, .. } = *context;
    let applied = change.uses();
    let replaced: HashSet<Identity<'_>> =
        change.api_uses.iter().map(|it| &it.key).chain(&change.delete).map(identity).collect();
    let standing = change.unconverted(&today.api_uses).filter(|it| !replaced.contains(&identity(&it.key)));
    let is_manifest = |it: &&ApiUse| match it.place {
        Place::Manifest => true,
        Place::Export => outlook.is_long_gone(&it.version, &it.key.kind),
        _ => false,
    };
    let (manifests, traces): (Vec<&ApiUse>, _) = standing.partition(is_manifest);
    let mut prospects = HashMap::new();
    let mut judge = |version: &str, kind: &str, tell: &dyn Fn(&Prospect) -> Option<Finding>| {
        let prospect =
            prospects.entry((version.to_owned(), kind.to_owned())).or_insert_with(|| outlook.of_kind(version, kind));
        let prospect = prospect.as_ref()?;
        // Without an upgrade, only what the change itself does is news, and a manifest that cannot be applied.
        tell(prospect).filter(|it| change.to.is_some() || prospect.fortune == Fortune::Goes || it.undeployed)
    };

    for found in applied.iter().filter(|it| it.place == Place::Manifest) {
        out.findings.extend(outlook.of_kind(&found.version, &found.key.kind).map(|it| manifest(found, &it, true)));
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
    let told: HashSet<Identity<'_>> = out.findings.iter().map(|it| identity(&it.object)).collect();
    let untold = traces.into_iter().filter(|it| !told.contains(&identity(&it.key)));
    let of_traces: Vec<Finding> =
        untold.filter_map(|found| judge(&found.version, &found.key.kind, &|it| trace(found, it))).collect();
    out.findings.extend(of_traces);
    // These have a finding of their own, with the steps that keep their objects.
    out.findings.retain(|it| !it.object.is("ThirdPartyResource") || it.outcome == Outcome::AlreadyBroken);
}

fn on(key: &Key, version: &str, prospect: &Prospect, is_new: bool) -> Finding {
    let failure = Failure { fails_today: prospect.fortune != Fortune::Goes, is_triggered: is_new };
    let (code, outcome) = match prospect.fortune {
        Fortune::Off => (Code::ApiTooNew, Outcome::AtRisk),
        Fortune::Deprecated => (Code::ApiDeprecated, Outcome::Advice),
        Fortune::NotYet => (Code::ApiTooNew, failure.outcome()),
        Fortune::Goes | Fortune::Gone => (Code::ApiRemoved, failure.outcome()),
    };
    let finding =
        |message| Finding { step: prospect.step, ..Finding::new(code, outcome, Stage::Api, key.clone(), message) };
    match outcome {
        Outcome::Advice => finding(prospect.cause.clone()),
        Outcome::AtRisk => finding(prospect.cause.clone()).at_risk(Likelihood::Likely),
        _ => finding(format!("no matches for kind {:?} in version {version:?}", key.kind))
            .because(Role::After, &prospect.cause),
    }
}

fn evidence(found: &ApiUse, pointer: &str) -> Vec<Evidence> {
    vec![Evidence { object: found.key.clone(), pointer: pointer.into(), origin: found.origin.clone() }]
}

fn manifest(found: &ApiUse, prospect: &Prospect, is_new: bool) -> Finding {
    let finding =
        on(&found.key, &found.version, prospect, is_new).identified_by(None, &found.version).in_manifest(true);
    let impact = (!finding.outcome.is_warning()).then(|| "the manifest cannot be applied".into());
    Finding { evidence: evidence(found, "/apiVersion"), impact, ..finding }.fixed_by(prospect.remedy("the manifest"))
}

fn deployed(release: &Release, key: &Key, version: &str, prospect: &Prospect) -> Option<Finding> {
    let name = format!("Helm release {}/{}", release.namespace, release.name);
    let finding = on(key, version, prospect, false).identified_by(None, &format!("{version} in {name}"));
    let finding = Finding { managed_by: vec![release.manager()], ..finding };
    let mend = "rewrite the stored revision with `helm mapkubeapis`";
    let before = format!("{}, and run `helm upgrade`", prospect.remedy("the chart's template"));
    let fix = match prospect.fortune {
        Fortune::NotYet | Fortune::Off => return None,
        Fortune::Deprecated => return Some(finding.fixed_by(before)),
        Fortune::Gone => Fix::new(mend),
        Fortune::Goes => Fix::new(format!("{before} beforehand")).or(format!("afterwards, {mend}")),
    };
    Some(
        Finding { fix: Some(fix), ..finding }.so(
            "Helm can no longer upgrade the release: unable to build kubernetes objects from current release manifest",
        ),
    )
}

/// The server converts the object itself, so this only points at a source that may still be old.
fn trace(found: &ApiUse, prospect: &Prospect) -> Option<Finding> {
    let (writer, day, pointer) = match &found.place {
        _ if matches!(prospect.fortune, Fortune::NotYet | Fortune::Off) => return None,
        Place::LastApplied(day) => ("`kubectl apply`", day, "/metadata/annotations"),
        Place::Manager { name, day } => (name.as_str(), day, "/metadata/managedFields"),
        Place::Manifest | Place::Export => return None,
    };
    let day = day.as_ref().map(|day| format!(", on {day}")).unwrap_or_default();
    let message = format!("{writer} last wrote it as {}{day}", found.version);
    // A writer of a version that is gone already, or that stays, comes to no harm by this change.
    let outcome = if prospect.fortune == Fortune::Goes { Outcome::AtRisk } else { Outcome::Advice };
    let finding = Finding::new(Code::ApiTrace, outcome, Stage::Api, found.key.clone(), message);
    let finding = Finding { step: prospect.step, evidence: evidence(found, pointer), ..finding };
    let finding =
        finding.identified_by(None, &format!("{} by {writer}", found.version)).because(Role::After, &prospect.cause);
    Some(finding.fixed_by(format!("if that manifest or program is still in use, {}", prospect.remedy("it"))))
}
