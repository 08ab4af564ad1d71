//! `--apply` against `kubectl apply` and `replace`. Pod Security's message lists what the merged objects hold, in order.

use serde_json::{Value, json};

use crate::admission::{self, Answer};
use crate::cluster::Lab;
use crate::dice::Dice;
use crate::manifests::{items, name, namespace, push, workload};
use crate::tool::Input;

const CASES: usize = 60;
const ENFORCE: &str = "pod-security.kubernetes.io/enforce";

#[test]
#[ignore = "needs root and the lab"]
fn merges_as_kubectl_does() {
    let server_side = ["apply", "--server-side", "--force-conflicts"];
    for (merge, command) in [("kubectl", &["apply"][..]), ("server-side", &server_side), ("replace", &["replace"])] {
        merge_generated_manifests(&Lab::up("1.34.3", 0, &[]), merge, command);
    }
}

fn merge_generated_manifests(lab: &Lab, merge: &str, command: &[&str]) {
    let dice = &mut Dice::for_release(lab.minor());
    let (mut created, mut applied, mut edited, mut wanted) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut managed = Vec::new();
    for index in 0..CASES {
        let place = format!("case-{index}");
        // What `kubectl create` makes has no record of a last applied manifest.
        let first = match dice.below(10) {
            0..3 => &mut created,
            3..7 => &mut applied,
            _ => &mut managed,
        };
        first.extend(manifests(dice, &place, false));
        if dice.chance(50) {
            edited.extend(manifests(dice, &place, false));
        }
        wanted.extend(manifests(dice, &place, merge == "kubectl"));
    }
    let list = |objects: &[Value]| json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string();
    lab.create(&created);
    lab.kubectl(&["apply", "-f", "-"], &list(&applied));
    lab.kubectl(&["apply", "--server-side", "-f", "-"], &list(&managed));
    // Someone else's edits, which leave that record alone.
    lab.kubectl(&["apply", "--server-side", "--field-manager=other", "--force-conflicts", "-f", "-"], &list(&edited));

    let input = Input::new(lab.version(), &stored(lab, "namespaces,deployments"));
    input.write_list("change.json", &wanted);
    let predicted = input.refusals(&["--apply", "change.json", "--merge", merge]);
    lab.kubectl(&[command, &["--validate=false", "-f", "-"]].concat(), &list(&wanted));
    let answers = admission::exactly(lab, &stored(lab, "deployments"), &predicted);
    assert!(answers.iter().any(|answer| matches!(answer, Answer::Admitted(_))));
    admission::assert_said(&answers, &["baseline:", "restricted:", "hostPID", "hostPort", "hostPath", "capabilities"]);
}

#[test]
#[ignore = "needs root and the lab"]
fn reads_yaml_as_kubectl_does() {
    const BOOLEANS: [&str; 14] =
        ["y", "Y", "yes", "Yes", "YES", "on", "On", "TRUE", "n", "No", "off", "OFF", "~", "Null"];
    const NUMBERS: [&str; 12] =
        ["0644", "0o644", "0x1F", "0b101", "1_000", "1e3", "+80", "80.0", "089", "00", "!!int '81'", ".5e2"];
    let lab = Lab::up("1.34.3", 0, &[]);
    let port =
        |number| format!("containers: [{{name: a, image: a, ports: [{{containerPort: 1, hostPort: {number}}}]}}]");
    let plain = "containers: [{name: a, image: a}]";
    let specs = BOOLEANS.map(|word| format!("hostPID: {word}, {plain}")).into_iter().chain(NUMBERS.map(port)).chain([
        format!("hostPID: false, hostPID: true, {plain}"),
        format!("<<: {{hostPID: true, hostIPC: true}}, hostIPC: false, {plain}"),
        format!("hostIPC: false, <<: {{hostPID: true, hostIPC: true}}, {plain}"),
        format!("<<: [{{hostPID: true}}, {{hostPID: false, hostIPC: true}}], {plain}"),
        format!("hostPID: &shared true, hostIPC: *shared, {plain}"),
    ]);
    let documents = specs.enumerate().map(|(index, spec)| {
        format!(
            "---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: w{index}, namespace: yaml}}\nspec:\n  replicas: 0\n  \
             selector: {{matchLabels: {{app: a}}}}\n  template: {{metadata: {{labels: {{app: a}}}}, spec: {{{spec}}}}}\n"
        )
    });
    let yaml: String = documents.collect();
    let objects = [namespace("yaml", json!({ENFORCE: "baseline"}))];
    lab.create(&objects);
    lab.kubectl(&["create", "--validate=false", "-f", "-"], &yaml);
    let input = Input::new(lab.version(), &objects);
    input.write("cluster/workloads.yaml", &yaml);
    let answers = admission::exactly(&lab, &stored(&lab, "deployments"), &input.refusals(&[]));
    admission::assert_mixed(lab.version(), &answers);
}

fn stored(lab: &Lab, resources: &str) -> Vec<Value> {
    let list: Value =
        serde_json::from_str(&lab.kubectl(&["get", resources, "-A", "--show-managed-fields", "-o", "json"], ""))
            .unwrap();
    items(&list["items"]).to_vec()
}

/// A namespace and its Deployment, each with a random part of the fields that it could have.
fn manifests(dice: &mut Dice, place: &str, with_nulls: bool) -> [Value; 2] {
    let sometimes = |dice: &mut Dice, holder: &mut Value, field: &str, choices: Value| match dice.below(10) {
        0 if with_nulls => holder[field] = Value::Null,
        0..6 => holder[field] = dice.one_of(choices),
        _ => {}
    };
    let (mut labels, mut spec) = (json!({}), json!({}));
    sometimes(dice, &mut labels, ENFORCE, json!(["baseline", "restricted", "restricted"]));
    sometimes(dice, &mut labels, &format!("{ENFORCE}-version"), json!(["v1.21", "v1.30"]));
    sometimes(dice, &mut spec, "hostPID", json!([true]));
    let sysctl = |name: &str| json!({"name": name, "value": "1"});
    let contexts = json!([{"runAsNonRoot": true}, {"runAsUser": 0}, {"sysctls": [sysctl("kernel.msgmax")]}, {"sysctls": [sysctl("kernel.sem")]}]);
    sometimes(dice, &mut spec, "securityContext", contexts);
    for (id, first_port) in dice.several(&[("a", 100), ("b", 200), ("c", 300), ("d", 400)], 3) {
        let mut container = json!({"name": id, "image": "registry.example/app:1"});
        let contexts = json!([{"capabilities": {"add": ["NET_ADMIN"]}}, {"capabilities": {"add": ["SYS_TIME"], "drop": ["ALL"]}}, {"privileged": true}]);
        sometimes(dice, &mut container, "securityContext", contexts);
        for number in dice.several(&[first_port, first_port + 1, first_port + 2], 2) {
            push(&mut container["ports"], json!({"containerPort": number, "hostPort": number}));
        }
        push(&mut spec["containers"], container);
    }
    for id in dice.several(&["u", "v", "w", "x"], 3) {
        // Only `kubectl apply` can change a volume's source: another manager's would be added to the first.
        let source = if with_nulls && dice.chance(30) {
            ("emptyDir", json!({}))
        } else {
            ("hostPath", json!({"path": "/data"}))
        };
        push(&mut spec["volumes"], json!({"name": id, source.0: source.1}));
    }
    let space = namespace(place, labels);
    let mut deployment = workload("Deployment", place, name(&space), json!({"spec": spec}));
    deployment["spec"]["replicas"] = 0.into();
    [space, deployment]
}
