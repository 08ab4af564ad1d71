//! A snapshot, checked where there is no network, gives the live cluster's report.

use serde_json::{Value, json};

use crate::audit::Audit;
use crate::cluster::{Lab, eventually, succeeded, versions};
use crate::manifests::{non_root, object};
use crate::operator::Operator;

/// More than one page.
const IDLE_WORKLOADS: usize = 510;

#[test]
#[ignore = "needs root and the lab"]
fn live_and_saved_reports_are_equal() {
    for version in versions("1.17.5 1.34.3") {
        let audit = Audit::new();
        let lab = Lab::up(&version, 0, &[&audit.flags()]);
        populate(&lab);
        let operator = Operator::of(&lab);
        let change = non_root("default", "web", "registry.example/root:1");
        let change = operator.write("change.json", &change.to_string());
        succeeded(operator.run(&["snapshot", "saved"]));

        let next = format!("1.{}", lab.minor() + 1);
        for (arguments, web_breaks) in [(["--to", &next], false), (["--apply", &change], true)] {
            let live = operator.check(&arguments);
            let saved = operator.check_elsewhere(&[&["saved"], &arguments[..]].concat());
            assert_eq!(judgement(&live.report), judgement(&saved.report), "{version}");
            live.assert_exit(web_breaks.into());
            saved.assert_exit(live.code);
            assert_eq!(live.report["workloads"], IDLE_WORKLOADS + 3);
            assert_eq!(live.on("runs-as-root")["code"], "image-runs-as-root");
            assert_eq!(live.on("runs-as-name")["code"], "image-user-not-numeric");
        }
        let is_later_page = |event: &Value| {
            event["userAgent"].as_str().is_some_and(|agent| agent.starts_with("kube-rehearse/"))
                && event["requestURI"].as_str().unwrap().contains("continue=")
        };
        assert!(!audit.events(is_later_page).is_empty(), "{version}: no list needed a second page");
    }
}

/// The report, less what it says of where and when it was made.
fn judgement(report: &Value) -> String {
    let mut report = report.clone();
    report.as_object_mut().unwrap().retain(|field, _| field != "source" && field != "time");
    format!("{report:#}")
}

fn populate(lab: &Lab) {
    for (image, user) in [("root:1", ""), ("named:1", "app"), ("number:1", "1000")] {
        lab.image(image, user);
    }
    // Lists go by name, so the workloads that have findings are on the last page.
    for index in 0..IDLE_WORKLOADS {
        let mut idle = non_root("default", &format!("idle-{index}"), "registry.example/number:1");
        idle["spec"]["replicas"] = 0.into();
        idle["spec"]["paused"] = true.into();
        let answer = lab.post(None, "/apis/apps/v1/namespaces/default/deployments", &idle);
        assert_eq!(answer["kind"], "Deployment", "{answer}");
    }
    let busy = [("runs-as-root", "root"), ("runs-as-name", "named"), ("web", "number")];
    lab.create(&busy.map(|(name, image)| non_root("default", name, &format!("registry.example/{image}:1"))));
    eventually(|| {
        let pods = lab.get("/api/v1/pods");
        pods["items"][busy.len() - 1].is_object().then_some(()).ok_or("the pods are not there yet")
    });

    let dead = json!({"spec": {
        "group": "metrics.example", "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100,
        "service": {"namespace": "default", "name": "absent"},
    }});
    lab.create(&[object("apiregistration.k8s.io/v1", "APIService", "", "v1.metrics.example", dead)]);
    eventually(|| {
        let answer = lab.get("/apis/metrics.example/v1").to_string();
        answer.contains("service unavailable").then_some(()).ok_or(answer)
    });
}
