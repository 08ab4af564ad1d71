//! A closed pipe, a full disk, signals, and files and folders that must stay as they are, for each command that writes.

use std::collections::BTreeMap;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::manifests::*;
use crate::mock::api::{connected, serving, status};
use crate::placed::nodes;
use crate::scenario::Scenario;

const FIX: &str = "fix cluster --from 1.24 --to 1.25";

/// Every file's text, and `None` for each folder.
fn all_of(scenario: &Scenario) -> BTreeMap<PathBuf, Option<String>> {
    let paths = walkdir::WalkDir::new(scenario.path()).into_iter().map(|entry| entry.unwrap().into_path());
    paths.map(|path| (path.strip_prefix(scenario.path()).unwrap().into(), std::fs::read_to_string(path).ok())).collect()
}

/// Budgets to convert, one in each file. The last is too large for the disk.
fn outdated(count: usize) -> Scenario {
    (1..=count).fold(Scenario::new([bystander()]), |scenario, number| {
        let note = "a".repeat(if number == count { 20_000 } else { 1 });
        let spec = json!({"maxUnavailable": 1, "selector": {"matchLabels": {"app": "none"}}});
        let budget = object("policy/v1beta1", "PodDisruptionBudget", &format!("b{number:03}"))
            .with(json!({"metadata": {"annotations": {"note": note}}, "spec": spec}));
        scenario.file(&format!("cluster/{number:03}.json"), budget.to_string())
    })
}

#[test]
fn a_closed_pipe_is_no_error_and_a_full_disk_is_one() {
    let server = serving("v1.34.3", nodes(1), |request| request.path.contains("/leases/").then(|| status(404)));
    let home = connected(&server)
        .objects("cluster/a.json", [deployment("web", git_repo())])
        .file("host/etc/os-release", "ID=debian");
    let report = home.check("--from 1.32").stdout;
    let home = home.file("report.json", report);
    let formats = ["text", "json", "sarif", "junit", "markdown", "html", "prometheus"]
        .map(|it| format!("check cluster --from 1.32 -o {it}"));
    let others = [
        FIX,
        "demo",
        "merge report.json",
        "explain",
        "completions bash",
        "node --root host --name a",
        "snapshot saved",
        "roll --status",
    ];
    for command in formats.iter().map(String::as_str).chain(others) {
        let usual = home.run(command);
        let closed = home.run_after("exec > >(true); wait $!", command);
        assert_eq!((closed.code, closed.stderr), (usual.code, usual.stderr), "{command}");
        if cfg!(target_os = "linux") {
            home.run_after("exec >/dev/full", command).is_refused_with("standard output: No space left");
        }
    }
}

#[test]
fn a_full_disk_leaves_every_file_as_it_was() {
    let large = deployment("web", json!({"nodeSelector": {"a": "a".repeat(20_000)}}));
    let server = serving("v1.33.1", vec![large], |_| None);
    // A write past the limit, which is in KiB, fails as on a full disk.
    for (scenario, command, limit) in [
        (outdated(3), format!("{FIX} --write"), 16),
        (outdated(3), format!("{FIX} --out fixes"), 16),
        (outdated(3), format!("{FIX} --out fixes --kustomize"), 0),
        (connected(&server), "snapshot saved".into(), 16),
        (Scenario::empty(), "man-pages .".into(), 1),
    ] {
        let full_disk = format!("trap '' XFSZ; ulimit -f {limit}");
        // Both where nothing is written yet, and over an earlier run's files.
        for _ in 0..if command.ends_with("--write") { 1 } else { 2 } {
            let before = all_of(&scenario);
            scenario.run_after(&full_disk, &command).is_refused_with("File too large");
            assert!(all_of(&scenario) == before, "{command}");
            assert_eq!(scenario.run(&command).code, 0, "{command}");
        }
    }
}

/// As soon as a draft shows in `folder`. False if the program ended first.
fn interrupt(mut child: Child, folder: &std::path::Path, signal: Signal) -> bool {
    let has_draft =
        || folder.read_dir().unwrap().any(|it| it.unwrap().file_name().to_string_lossy().starts_with(".kube-"));
    while !has_draft() {
        if child.try_wait().unwrap().is_some() {
            return false;
        }
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    kill_process(Pid::from_child(&child), signal).unwrap();
    child.wait().unwrap().code().is_none()
}

#[test]
fn an_interrupted_fix_writes_all_or_nothing() {
    for (option, folder, signal) in
        [("--write", "cluster", Signal::INT), ("--out fixes", ".", Signal::TERM), ("--out fixes", ".", Signal::HUP)]
    {
        let (command, finished) = (format!("{FIX} {option}"), outdated(100));
        let before = all_of(&finished);
        assert_eq!(finished.run(&command).code, 0);
        let was_interrupted = (0..20).any(|_| {
            let scenario = outdated(100);
            let child = scenario.shell("true", &command).stdout(Stdio::null()).spawn().unwrap();
            let was_interrupted = interrupt(child, &scenario.path().join(folder), signal);
            assert!([&before, &all_of(&finished)].contains(&&all_of(&scenario)), "{command}");
            was_interrupted
        });
        assert!(was_interrupted, "{command}");
    }
}

#[test]
fn an_interrupted_check_leaves_no_pods_in_an_engines_folder() {
    let rule = json!({"name": "a", "match": {"any": [{"resources": {"kinds": ["Pod"]}}]}, "validate": {"pattern": {}}});
    let policy = object("kyverno.io/v1", "ClusterPolicy", "a")
        .with(json!({"spec": {"validationFailureAction": "Enforce", "rules": [rule]}}));
    let scenario = Scenario::new([deployment("web", json!({}))])
        .objects("new.json", [policy])
        .program("kyverno", "while kill -0 $PPID; do sleep 0.1; done");
    let before = all_of(&scenario);
    let child = scenario.shell("export TMPDIR=$HOME", "check cluster --from 1.34 --apply new.json").spawn().unwrap();
    assert!(interrupt(child, scenario.path(), Signal::INT));
    assert_eq!(all_of(&scenario), before);
}

#[test]
fn a_folder_is_filled_in_place_and_what_is_made_is_private() {
    let server = serving("v1.33.1", vec![deployment("web", json!({}))], |_| None);
    let fix = "fix ../cluster --from 1.24 --to 1.25 --out";
    for (scenario, command) in [(connected(&server), "snapshot"), (outdated(2), fix)] {
        let mode = |path: &std::path::Path| path.metadata().unwrap().mode() & 0o7777;
        let scenario = scenario.file("out/.kube-rehearse-killed/new/a.json", "{").file("out/.DS_Store", "");
        let out = scenario.path().join("out");
        std::fs::create_dir(out.join("lost+found")).unwrap();
        std::fs::set_permissions(&out, PermissionsExt::from_mode(0o2750)).unwrap();
        let inode = out.metadata().unwrap().ino();
        for destination in [".", ".", "../made/here"] {
            let run = scenario.run_after("umask 0; cd out", &format!("{command} {destination}"));
            assert_eq!(run.code, 0, "{}", run.stderr);
        }
        assert_eq!((out.metadata().unwrap().ino(), mode(&out)), (inode, 0o2750));
        let mut others = Vec::from_iter(out.read_dir().unwrap().map(|entry| entry.unwrap().file_name()));
        others.retain(|name| !scenario.path().join("made/here").join(name).exists());
        others.sort();
        assert_eq!(others, [".DS_Store", ".kube-rehearse-killed", "lost+found"]);
        for entry in walkdir::WalkDir::new(scenario.path().join("made")).into_iter().map(Result::unwrap) {
            assert_eq!(mode(entry.path()), if entry.file_type().is_dir() { 0o700 } else { 0o600 }, "{entry:?}");
        }
        let run = scenario.objects("idle.json", [bystander()]).run("check out idle.json --from 1.33");
        assert_eq!(run.code, 0, "{}{}", run.stdout, run.stderr);
    }
}

#[test]
fn fewer_fixes_leave_none_of_the_earlier_ones() {
    let scenario = outdated(3);
    scenario.run(&format!("{FIX} --out fixes"));
    scenario.run("fix cluster/002.json --from 1.24 --to 1.25 --out fixes");
    assert!(scenario.contents("fixes").contains("b002") && !scenario.contents("fixes").contains("b001"));
}

#[test]
fn a_file_that_an_edit_would_harm_is_refused_and_nothing_is_written() {
    let signature = r#""sops": {"mac": "ENC[AES256_GCM,data:a,type:str]"}"#;
    let signed = format!("sed 's/^{{/{{{signature}, /' cluster/002.json > a; mv a cluster/002.json");
    let signed_list = format!(
        r#"echo '{{{signature}, "apiVersion": "v1", "kind": "List", "items": ['"$(cat cluster/002.json)]}}" > cluster/002.json"#
    );
    for (setup, message) in [
        (&*signed, "make it with `sops edit cluster/002.json`"),
        (&*signed_list, "make it with `sops edit cluster/002.json`"),
        ("chmod a-w cluster/002.json", "002.json: this file is read-only"),
        ("ln cluster/002.json link", "002.json: this file has other hard links"),
    ] {
        let scenario = outdated(3);
        scenario.run_after(setup, "explain");
        let before = all_of(&scenario);
        scenario.run(&format!("{FIX} --write")).is_refused_with(message);
        assert!(all_of(&scenario) == before, "{setup}");
        assert_eq!(scenario.run(&format!("{FIX} --out fixes")).code, 0);
        assert!(!scenario.contents("fixes").contains("ENC["), "{setup}");
    }
}
