//! What a new CustomResourceDefinition does to the objects that are stored under the old one.

use crate::model::k8s::crd::Crd;
use crate::model::k8s::object::Object;
use crate::model::release::kubernetes::Behaviour;
use crate::model::result::finding::{Code, Evidence, Finding, FixAdvice, Outcome, Role, Stage};
use crate::model::result::report::{NotChecked, NotCheckedCode};
use crate::rehearse::checks::{CheckContext, CheckOutput};
use crate::simulate::apiserver::pruning;

const MOST_NAMED_FIELDS: usize = 5;

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let CheckContext { today, applied, change, .. } = *context;
    let mut unlisted = Vec::new();
    for manifest in change.apply.iter().filter(|it| Crd::is_kind_of(&it.key)) {
        let Some(new) = applied.objects.get(&manifest.key).map(|it| Crd::of(it)) else { continue };
        let old = today.objects.get(&manifest.key).map(|it| Crd::of(it));
        out.findings.extend(old.iter().flat_map(|old| dropped_versions(context, manifest, old, &new)));
        out.findings.extend(applied.custom_objects(new.group(), new.kind()).filter_map(|object| pruned(object, &new)));
        if old.is_some() && today.is_listed && !today.fetched_for.contains(&manifest.key) {
            unlisted.push(manifest.key.name.to_string());
        }
    }
    let message = "what the new schemas prune from objects that were not listed";
    out.not_checked.extend(NotChecked::listing(NotCheckedCode::CustomResources, message, unlisted));
}

fn dropped_versions(context: &CheckContext<'_>, manifest: &Object, old: &Crd, new: &Crd) -> Vec<Finding> {
    let release = context.today.version;
    let stored = old.json["status"]["storedVersions"].texts().enumerate();
    let finding = |(index, version): (usize, &str)| {
        let cause = if release.has(Behaviour::StoredVersionErrorExplains) {
            format!("missing from spec.versions; {version} was previously a storage version")
        } else {
            "must appear in spec.versions".into()
        };
        let message = format!("status.storedVersions[{index}]: Invalid value: {version:?}: {cause}");
        let finding = Finding::new(Code::StoredVersionDropped, Outcome::Breaks, Stage::Api, new.key.clone(), message);
        let evidence =
            Evidence { object: new.key.clone(), pointer: "/spec/versions".into(), origin: manifest.origin.clone() };
        let fix = FixAdvice::new(format!("migrate what is stored as {version} first")).by_steps([
            format!("apply a definition that has {version}, and stores a version that the new one keeps"),
            format!("write each {} again unchanged, so that it is stored in the new version", new.kind()),
            format!("take {version} out of status.storedVersions, with `kubectl patch --subresource=status`"),
            "apply the new definition".into(),
        ]);
        Finding { evidence: vec![evidence], fix: Some(fix), ..finding.identified_by(None, version) }
            .so("the server refuses the new definition")
    };
    stored.filter(|(_, version)| !new.versions().contains(version)).map(finding).collect()
}

fn pruned(object: &Object, new: &Crd) -> Option<Finding> {
    let value = object.value();
    let own = value["apiVersion"].text().rsplit('/').next()?;
    // With no webhook, a conversion only renames the version, so the stored one's schema has its say too.
    let stored =
        new.versions().into_iter().find(|name| new.version(name)["storage"].is_true() && new.converter().is_none());
    let schemas = [own].into_iter().chain(stored).filter_map(|name| new.pruning_schema(name));
    let mut fields: Vec<String> = schemas.flat_map(|schema| pruning::unknown_fields(&value, schema)).collect();
    fields.sort();
    fields.dedup();
    let more = fields.len().checked_sub(MOST_NAMED_FIELDS + 1).map(|rest| format!("and {} more", rest + 1));
    let named = fields.iter().take(MOST_NAMED_FIELDS).map(|field| format!("unknown field {field:?}"));
    let message = Some(Vec::from_iter(named.chain(more)).join(", ")).filter(|it| !it.is_empty())?;
    let finding = Finding::new(Code::FieldsPruned, Outcome::Changes, Stage::Api, object.key.clone(), message);
    let evidence = vec![Evidence::at(object, "")];
    let finding =
        Finding { evidence, ..finding }.because(Role::After, format!("the schema of the new {} lacks them", new.key));
    Some(
        finding
            .so("readers no longer see those fields, and the next write loses them")
            .fixed_by("move their values to the fields that the schema has, or add them to it"),
    )
}
