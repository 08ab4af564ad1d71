//! Addresses that a strict API server refuses, in objects other than pods, whose own are a part of their fate.

use std::collections::HashSet;

use crate::model::cluster::ip_address::{self, InvalidAddress};
use crate::model::k8s::object::{Object, ObjectKey};
use crate::model::release::kubernetes::Behaviour;
use crate::model::release::version::Version;
use crate::model::result::finding::{Code, Evidence, Finding, Likelihood, Outcome, Stage};
use crate::rehearse::checks::{CheckContext, CheckOutput};
use crate::rehearse::findings::FailureOnset;

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let CheckContext { today, applied, change, steps, .. } = *context;
    let is_strict = |release: &Version| release.has(Behaviour::StrictAddresses);
    let was_strict = is_strict(&today.version);
    let step = if was_strict { None } else { steps.iter().flatten().copied().find(is_strict) };
    if !was_strict && step.is_none() {
        return;
    }
    let manifests: HashSet<&ObjectKey> = change.apply.iter().map(|it| &it.key).collect();
    let judge = |object: &Object| {
        let faults = ip_address::faults(&object.key.kind, &object.value());
        // An update may keep a value that the stored object has.
        let stored = today.objects.get(&object.key).filter(|it| !faults.is_empty() && it.from_server);
        let stored = stored.filter(|it| !change.delete.contains(&it.key));
        let old = stored.map(|it| ip_address::faults(&it.key.kind, &it.value())).unwrap_or_default();
        let (kept, refused): (Vec<InvalidAddress>, _) =
            faults.into_iter().partition(|fault| old.iter().any(|it| it.written == fault.written));
        if refused.is_empty() {
            return step.and_then(|_| finding(object, &kept, Outcome::AtRisk));
        }
        let failure = FailureOnset { fails_today: was_strict, is_triggered: manifests.contains(&object.key) };
        finding(object, &refused, failure.outcome())
    };
    let checked = applied.objects.all().filter(|it| ip_address::has_fields(&it.key.kind) && !it.key.is("Pod"));
    out.findings.extend(checked.filter_map(|it| judge(it)).map(|it| Finding { step, ..it }));
}

fn finding(object: &Object, faults: &[InvalidAddress], outcome: Outcome) -> Option<Finding> {
    let impact = match outcome {
        Outcome::AtRisk => "it keeps working, but cannot be created again",
        _ if object.from_server => "the server refuses the update",
        _ => "the manifest cannot create the object",
    };
    let pointer = format!("/{}", faults.first()?.field.replace(['.', '['], "/").replace(']', ""));
    let message = Vec::from_iter(faults.iter().map(|it| it.message.as_str())).join(", ");
    let finding = Finding::new(Code::AddressInvalid, outcome, Stage::Api, object.key.clone(), message);
    let evidence = vec![Evidence::at(object, pointer)];
    let meant = Vec::from_iter(faults.iter().map(|it| format!("{} as {}", it.field, it.meant))).join(", ");
    let finding = Finding { evidence, likelihood: Likelihood::Remote, ..finding }.in_manifest(!object.from_server);
    Some(finding.so(impact).fixed_by(format!("write {meant}, if that is what is meant")))
}
