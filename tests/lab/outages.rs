//! A proxy is down; the registry, and then the API server, die in the middle of a run.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::cluster::{Lab, eventually, succeeded};
use crate::manifests::non_root;
use crate::operator::{Operator, Run, assert_mentions};

/// Well under the 30 seconds that a request may take.
const PROMPTLY: Duration = Duration::from_secs(10);

#[test]
#[ignore = "needs root and the lab"]
fn a_death_in_mid_run_is_named_promptly() {
    let lab = Lab::up("1.34.3", 0, &[]);
    let operator = Operator::of(&lab);
    lab.image("app:1", "1000");
    let change = operator.write("change.json", &non_root("default", "web", "registry.example/app:1").to_string());
    the_proxy_is_down(&lab, &change);
    the_registry_dies(&lab, &operator, &change);
    the_server_dies(&lab, &operator);
}

fn the_proxy_is_down(lab: &Lab, change: &str) {
    let operator = Operator::of(lab).with(&["HTTPS_PROXY=user:hidden@127.0.0.1:3128", "HTTP_PROXY=127.0.0.1:3128"]);
    let output = operator.run(&["check"]);
    let said = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(3), "{said}");
    assert!(said.contains("through the proxy http://127.0.0.1:3128") && !said.contains("hidden"), "{said}");
    // The registry is on the loopback address, and needs no exemption.
    operator.with(&["NO_PROXY=,10.99.0.1:6443"]).check(&["--apply", change]).assert_exit(0);
}

fn the_registry_dies(lab: &Lab, operator: &Operator, change: &str) {
    let arguments = ["check", "-o", "json", "--apply", change];
    Run::of(&operator.run(&arguments)).assert_exit(0);

    // With a pipe in place of the tag's file, the registry greets the client and then stalls on the manifest.
    let tag = lab.path("registry/docker/registry/v2/repositories/app/_manifests/tags/1/current/link");
    std::fs::remove_file(&tag).unwrap();
    succeeded(Command::new("mkfifo").arg(&tag).output().unwrap());
    let log = lab.path("log/registry.log");
    let requests = || std::fs::read_to_string(&log).unwrap().matches("kube-rehearse/").count();
    let earlier = requests();
    let child = start(operator, &arguments);
    eventually(|| (requests() > earlier).then_some(()).ok_or("the registry was not asked"));
    lab.command(&["stop", "registry"]);

    let death = Instant::now();
    let run = Run::of(&child.wait_with_output().unwrap());
    assert!(death.elapsed() < PROMPTLY, "{:?}", death.elapsed());
    run.assert_exit(3);
    assert!(run.on("web")["gap"].is_string());
    assert_mentions(run.on("web"), "127.0.0.1:5000 is unreachable");
}

fn the_server_dies(lab: &Lab, operator: &Operator) {
    // Without etcd the server still gives its version, but lists stall, so the run cannot finish first.
    lab.command(&["stop", "etcd"]);
    let mut child = start(operator, &["check"]);
    let (mut stderr, mut said) = (BufReader::new(child.stderr.take().unwrap()), String::new());
    stderr.read_line(&mut said).unwrap();
    assert!(said.starts_with("Reading "), "{said}");
    lab.command(&["stop", "apiserver"]);

    let death = Instant::now();
    stderr.read_to_string(&mut said).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(death.elapsed() < PROMPTLY, "{:?}", death.elapsed());
    assert_eq!(output.status.code(), Some(3), "{said}");
    assert!(said.contains("cannot reach the API server at https://"), "{said}");
    assert!(output.stdout.is_empty());
}

fn start(operator: &Operator, arguments: &[&str]) -> Child {
    operator.command(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}
