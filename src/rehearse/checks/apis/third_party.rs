//! ThirdPartyResources, whose objects are lost at 1.8 unless they are moved under a CRD first.

use crate::change::convert::third_party::{self, definition};
use crate::model::k8s::object::Object;
use crate::model::result::finding::{Code, Evidence, Finding, FixAdvice, Outcome, Role, Stage};
use crate::rehearse::api_changes::ApiStatus;
use crate::rehearse::checks::{CheckContext, CheckOutput};
use crate::text::plural::listed;

const KIND: &str = "ThirdPartyResource";
const MOST_NAMED: usize = 10;

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let CheckContext { applied: world, apis: api_changes, .. } = *context;
    let Some(api_change) = api_changes.of_kind("extensions/v1beta1", KIND).filter(|it| it.status == ApiStatus::Goes)
    else {
        return;
    };
    let finding = |(object, [api_version, kind, plural]): (&Object, [String; 3])| {
        let (group, _) = api_version.rsplit_once('/')?;
        let names: Vec<String> = world.custom_objects(group, &kind).map(|it| it.key.to_string()).collect();
        let held = match names.len() {
            0 => "none of its objects is in the input".into(),
            _ => format!("it holds {}", listed(names.iter(), MOST_NAMED)),
        };
        let definition = definition(&object.value())?;
        let [definition, resource, name] =
            [definition.to_string(), format!("{plural}.{group}"), object.key.name.to_string()]
                .map(|text| shlex::try_quote(&text).unwrap_or_default().into_owned());
        let fix = FixAdvice::new(
            "move it to a CustomResourceDefinition while the cluster is at 1.7, the only release with both",
        )
        .by_steps([
            format!(
                "create the definition, and wait until it is Established: printf %s {definition} | kubectl create -f -"
            ),
            "stop the programs that use these objects".into(),
            format!("back them up: kubectl get {resource} --all-namespaces -o yaml > backup.yaml"),
            format!("only now, since this is what copies the objects: kubectl delete thirdpartyresource {name}"),
            "check that the objects are all there, and start those programs again".into(),
        ]);
        let message = format!("no matches for kind {kind:?} in version {api_version:?}");
        let finding = Finding::new(Code::ThirdPartyResource, Outcome::Breaks, Stage::Api, object.key.clone(), message);
        let evidence = vec![Evidence::at(object, "")];
        let finding = Finding { step: api_change.step, evidence, fix: Some(fix), ..finding };
        Some(
            finding
                .because(Role::Today, held)
                .because(Role::After, &api_change.cause)
                .so("its objects can no longer be read"),
        )
    };
    out.findings.extend(third_party::kinds(world).filter_map(finding));
}
