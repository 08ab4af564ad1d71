//! The HTML report in a real browser. These need `chromium` on PATH, so they run only with `--ignored`.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod chromium;

use assert_cmd::Command;
use serde_json::{Value, json};

use self::chromium::Page;

const HOSTILE: &str = "</script><script>alert(1)</script><!--<img src=x onerror=alert(1)>\"'&amp;${7*7}$(id)\u{202e}";
const TITLES: &str = "#causes .items > .cause > summary b";
const OVERFLOWS: &str = "document.documentElement.scrollWidth > innerWidth";

fn report(arguments: &str, objects: &[Value]) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kube-rehearse"));
    command.args(arguments.split_whitespace()).args(["--offline", "-o", "html"]);
    let output = command.write_stdin(json!(objects).to_string()).output().unwrap();
    assert!(output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Its running pod could not be made again, and the message names its container.
fn refused(name: &str, namespace: &str) -> Value {
    let container = json!({"name": name, "image": "a:1", "securityContext": {"privileged": true}});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name, "namespace": namespace},
        "spec": {"template": {"spec": {"containers": [container]}}}, "status": {"readyReplicas": 1}})
}

fn baseline_namespace(name: &str) -> Value {
    let labels = json!({"pod-security.kubernetes.io/enforce": "baseline"});
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
}

fn node(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": {"allocatable": {"pods": "110"}}})
}

/// A pod on `node`, and a budget that never lets it go.
fn stuck(name: &str, node: &str) -> [Value; 2] {
    let metadata = json!({"name": name, "namespace": "db", "uid": "1", "labels": {"app": "db"},
        "ownerReferences": [{"apiVersion": "apps/v1", "kind": "StatefulSet", "name": name, "controller": true}]});
    [
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "status": {"phase": "Running"},
            "spec": {"nodeName": node, "containers": [{"name": "main", "image": "a:1"}]}}),
        json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "db", "namespace": "db"},
            "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "db"}}}}),
    ]
}

/// A workload's signs, a pair for each stage.
fn stages(page: &mut Page, name: &str) -> String {
    let row = page.texts(".stages tbody th").iter().position(|it| it.contains(name)).unwrap();
    page.texts(&format!(".stages tbody tr:nth-child({}) td", row + 1)).join(" ")
}

#[test]
#[ignore = "needs chromium"]
fn the_shop_is_told_from_verdict_to_fix_and_works_by_keyboard() {
    let mut page = Page::open(&report("demo shop", &[]));
    page.screenshot("shop");
    assert_eq!(page.texts("h1"), ["6 objects break"]);
    assert_eq!(page.texts(TITLES)[0], "Deployment policy/policy-webhook");
    assert_eq!(page.texts(".tree a.node + ul b"), ["Deployment payments/checkout"]);
    assert_eq!(stages(&mut page, "accounts/login"), "✓✓ ✓✕ –· ✓· –· ––");
    assert_eq!(stages(&mut page, "shop/thumbnails"), "✓✓ ✓✓ –– ✓≠ –– ––");

    // A consequence is found under its cause.
    "/CHECKOUT".chars().for_each(|key| page.press(&key.to_string()));
    assert_eq!(page.texts(TITLES), ["Deployment policy/policy-webhook"]);
    assert_eq!(page.texts("[role=status]"), ["1 root cause, filtered from 6", "1 workload, filtered from 7"]);

    // A link to a cause that the filters hide clears them.
    page.focus(".tree > ul > li:last-child a");
    page.press("Enter");
    assert_eq!(page.texts("details[open] > summary:focus b"), ["Deployment shop/thumbnails"]);

    page.evaluate("navigator.clipboard.writeText = async (text) => (window.copied = text)");
    ["Tab", "Tab", "Enter"].iter().for_each(|key| page.press(key));
    let patch = r#"{"spec":{"template":{"spec":{"securityContext":{"runAsUser":1000}}}}}"#;
    assert_eq!(
        page.evaluate("copied"),
        format!("kubectl patch deployment/thumbnails --namespace=shop '--patch={patch}'")
    );
    assert_eq!(page.texts("button:focus"), ["Copied"]);

    page.focus("#outcome");
    ["ArrowDown", "ArrowDown"].iter().for_each(|key| page.press(key));
    assert_eq!(page.texts(TITLES), ["Deployment shop/thumbnails"]);
    assert_eq!(page.complaints(), [""; 0]);
}

#[test]
#[ignore = "needs chromium"]
fn the_roll_is_drawn_in_the_dark_on_a_phone_on_paper_and_without_scripts() {
    let mut page = Page::open(&report("demo drain", &[]));
    assert_eq!(page.texts(".timeline .stall"), ["node1 stalls on StatefulSet shop/queue"]);
    assert_eq!(page.texts(".timeline .later code"), ["node2", "node3"]);
    // The input lacks their namespace, so admission cannot be said to pass. Each has several templates, and one row.
    assert_eq!(stages(&mut page, "shop/queue"), "✓✓ ~~ ✓✓ ✓✓ ✓✓ –✕");
    assert_eq!(page.texts("[role=status]")[1], "4 workloads");

    let colours =
        "(it => [it.backgroundColor, it.color].map(rgb => +rgb.match(/\\d+/)))(getComputedStyle(document.body))";
    for scheme in ["light", "dark"] {
        page.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
        let [paper, ink]: [i32; 2] = serde_json::from_value(page.evaluate(colours)).unwrap();
        assert!(if scheme == "dark" { ink - paper } else { paper - ink } > 180, "{scheme}");
        page.screenshot(&format!("drain-{scheme}"));
    }
    page.resize(360, 740);
    assert_eq!(page.evaluate(OVERFLOWS), false);
    page.screenshot("drain-phone");

    let closed = "document.querySelectorAll('details:not([open])').length";
    let before = page.evaluate(closed);
    page.evaluate(&format!("addEventListener('beforeprint', () => (window.closedOnPaper = {closed}))"));
    page.call("Page.printToPDF", json!({}));
    assert!(before != 0 && page.evaluate("closedOnPaper") == 0 && page.evaluate(closed) == before);
    assert_eq!(page.complaints(), [""; 0]);

    page.call("Emulation.setScriptExecutionDisabled", json!({"value": true}));
    page.load();
    assert!(page.texts("#as-text pre")[0].contains("BREAKS  StatefulSet shop/queue"));
    assert!(page.texts("#filters").is_empty() && page.texts("#not-checked li").len() == 3);
}

#[test]
#[ignore = "needs chromium"]
fn hostile_text_stays_text() {
    let long = format!("{HOSTILE}{}", "w".repeat(200));
    let objects = [refused(&long, HOSTILE), baseline_namespace(HOSTILE), node(HOSTILE)];
    let mut page = Page::open(&report("check - --from 1.33", &[&objects[..], &stuck(HOSTILE, HOSTILE)].concat()));
    page.evaluate("dispatchEvent(new Event('beforeprint'))");
    let shown = HOSTILE.replace('\u{202e}', r"\u{202e}");
    for selector in [TITLES, ".tree b", ".stages tbody th", ".timeline code", "#namespace"] {
        assert!(page.texts(selector).iter().any(|text| text.contains(&shown)), "{selector}");
    }
    assert!(page.texts(".message").iter().any(|text| text.contains("<img src=x onerror=alert(1)>")));
    assert_eq!(page.evaluate("[document.scripts.length, document.images.length]"), json!([2, 0]));
    page.resize(360, 740);
    page.screenshot("hostile");
    assert_eq!(page.evaluate(OVERFLOWS), false);
    assert_eq!(page.complaints(), [""; 0]);

    // Were the script ever to slip, the page's policy would refuse the markup.
    let slip = "(() => { try { document.body.innerHTML = '<b>' } catch (refusal) { return refusal.name } })()";
    assert_eq!(page.evaluate(slip), "TypeError");
}

#[test]
#[ignore = "needs chromium"]
fn a_large_cluster_is_drawn_a_page_at_a_time_and_searched_whole() {
    let mut objects = Vec::from_iter((0..1000).map(|number| refused(&format!("w{number:04}"), "app")));
    objects.extend((0..100).map(|number| node(&format!("n{number:03}"))).chain([baseline_namespace("app")]));
    objects.extend(stuck("db", "n050"));
    let mut page = Page::open(&report("check - --from 1.33", &objects));
    page.screenshot("large");
    assert_eq!(page.texts("[role=status]")[1], "Showing 25 of 1,001 workloads");
    assert!(page.evaluate("document.querySelectorAll('*').length").as_u64().unwrap() < 2000);
    let steps = ["Wave 1", "Wave 2", "Waves 3–50", "Wave 51", "Waves 52–99", "Wave 100"];
    assert_eq!(page.texts(".timeline h3"), steps);
    assert_eq!(page.texts(".timeline .stall code"), ["n050"]);
    // The input has none of its pods, so its drain was not seen.
    assert_eq!(stages(&mut page, "app/w0000"), "✓✓ ✕✕ ·· ·· ·· ––");

    page.focus("#causes .paging button");
    page.press("Enter");
    assert_eq!(page.texts(TITLES).len(), 125);
    "/w0999".chars().for_each(|key| page.press(&key.to_string()));
    assert_eq!(page.texts(TITLES), ["Deployment app/w0999"]);
    assert_eq!(page.complaints(), [""; 0]);
}
