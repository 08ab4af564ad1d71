//! The user's own rows for the data tables.

use serde_json::json;

use crate::hosts::node;
use crate::manifests::*;
use crate::scenario::Scenario;

const HEAD: &str = "format = 1\ndate = 2027-03-01\n";
const DEFECT: &str = r#"
[[defect]]
id = "ours"
component = "kubelet"
affected = [{ from = "1.34.0", fixed = "1.34.7" }]
kinds = ["widgets.example/Widget"]
when = "object.spec.size > 3"
outcome = "breaks"
stage = "runtime"
message = "large widgets fall over"
source = "https://tracker.example/1"
"#;

fn widgets() -> Scenario {
    let widget = |name, size| object("widgets.example/v1", "Widget", name).with(json!({"spec": {"size": size}}));
    Scenario::new([widget("large", 4), widget("small", 3)])
}

#[test]
fn a_row_is_added_and_the_report_dates_its_data() {
    let cluster = widgets().file("own/defects.toml", format!("\u{feff}{HEAD}{DEFECT}").replace('\n', "\r\n"));
    let run = cluster.check("--from 1.33 --to 1.34.3 --data own");
    let report = run.finds(1, &["breaks known-defect large"]).json();
    assert!(report["assumptions"].to_string().contains("own/defects.toml, of 2027-03-01"));
    let date = report["data_date"].as_str().unwrap();
    assert!(
        date.parse::<jiff::civil::Date>().is_ok() && cluster.run("check cluster --from 1.33").stdout.contains(date)
    );

    let withdrawn = format!("{HEAD}{}", DEFECT.replace(r#"{ from = "1.34.0", fixed = "1.34.7" }"#, ""));
    let cluster = cluster.file("own/later.toml", withdrawn).file("kube-rehearse.toml", "data = 'own'");
    cluster.check("--from 1.33 --to 1.34.3").finds(0, &[]);
}

#[test]
fn a_row_takes_the_place_of_a_shipped_one() {
    let family = "[[family]]\ndistro = 'eks'\nname = 'Amazon Linux 2023'\nos_image = ['Amazon Linux 2023*']\nlast = 33\ninstead = 'ours'\nsource = 's'";
    let fargate = json!({"metadata": {"labels": {"eks.amazonaws.com/compute-type": "fargate"}}});
    let nodes = ["a", "b"].map(|name| node(name, json!({"osImage": "Amazon Linux 2023.7"})));
    let cluster = Scenario::new([nodes[0].clone(), nodes[1].clone().with(fargate), bystander()])
        .file("own/a.toml", format!("{HEAD}{family}"));
    cluster.check("--distro eks --from 1.33 --data own").finds(1, &["breaks node-image-gone a"]);
}

#[test]
fn a_fault_is_named_with_its_file_and_line() {
    for (old, new, error) in [
        ("format = 1", "format = 2\nnews = 1", "a.toml:1: this release of kube-rehearse reads format 1"),
        ("format = 1", "", "a.toml:1: missing field `format`"),
        ("2027-03-01", "12:00:00", "a.toml:2: date must be a day"),
        ("\"1.34.7\"", "\"soon\"", "a.toml:7: \"soon\" is not a version"),
        ("1.34.7", "1.33.0", "a.toml:4: ours: the span from 1.34.0 ends before it starts"),
        ("size > 3", "size >", "a.toml:4: ours: when: this is not CEL"),
        ("object.spec", "container.spec", "a.toml:4: ours: only a Pod has a container"),
        ("\"breaks\"", "\"bad\"", "a.toml:10: outcome must be one of breaks, disrupts"),
        ("message =", "mesage =", "a.toml:12: unknown field `mesage`"),
        ("example/1\"\n", &format!("\"\n{DEFECT}"), "a.toml:15: ours: an earlier row has the same name"),
    ] {
        let cluster = widgets().file("own/a.toml", format!("{HEAD}{DEFECT}").replace(old, new));
        cluster.check("--from 1.33 --data own").is_refused_with(error);
    }
    widgets().check("--from 1.33 --data cluster").is_refused_with("cluster: this folder has no .toml file");
    widgets().check("--from 1.33 --data nowhere").is_refused_with("nowhere");
}

#[test]
fn a_condition_that_fails_on_an_object_is_not_checked() {
    let cluster = widgets().file("own/a.toml", format!("{HEAD}{}", DEFECT.replace("> 3", "> 'three'")));
    let run = cluster.check("--from 1.33 --to 1.34.3 --data own");
    assert_eq!(run.finds(0, &[]).gap("defects"), json!(["ours (it is applied to a value of the wrong type)"]));
}

#[test]
fn a_component_that_the_input_does_not_show_is_not_checked() {
    let row = DEFECT.replace("component = \"", "component = \"x");
    let run = widgets().file("own/defects.toml", format!("{HEAD}{row}")).check("--from 1.33 --data own");
    assert!(run.finds(0, &[]).json()["not_checked"].to_string().contains("shows no version of"));
}
