//! ThirdPartyResources, whose objects are lost at 1.8 unless they are moved under a CRD first.

use crate::change::convert::third_party::{self, definition};
use crate::model::finding::{Code, Evidence, Finding, Fix, Outcome, Role, Stage};
use crate::model::object::Object;
use crate::model::plural::listed;
use crate::rehearse::api_changes::Fortune;
use crate::rehearse::checks::{Context, Output};

const KIND: &str = "ThirdPartyResource";
const MOST_NAMED: usize = 10;

pub(in crate::rehearse) fn check(context: &Context<'_>, out: &mut Output) {
    let Context { applied: world, apis: outlook, .. } = *context;
    let Some(prospect) = outlook.of_kind("extensions/v1beta1", KIND).filter(|it| it.fortune == Fortune::Goes) else {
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
        let fix = Fix::new(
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
        let finding = Finding { step: prospect.step, evidence, fix: Some(fix), ..finding };
        Some(
            finding
                .because(Role::Today, held)
                .because(Role::After, &prospect.cause)
                .so("its objects can no longer be read"),
        )
    };
    out.findings.extend(third_party::kinds(world).filter_map(finding));
}
