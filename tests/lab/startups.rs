//! Start-up under other powers: which containers end, and with which words.

use serde_json::{Value, json};

use crate::cluster::{Lab, eventually};
use crate::dice::Dice;
use crate::manifests::{items, name, object};
use crate::operator::Operator;

const GENERATED: usize = 45;
/// A folder for each owner and mode, each with a file. The user `app` is also in group `staff`.
const FILES: &str = r"
    for applet in chmod chown ln mv rm sed tee true; do ln -s busybox bin/$applet; done
    printf 'root:x:0:\napp:x:1000:\nstaff:x:2000:app\n' >etc/group
    echo text >etc/source
    for owner in 0:0 1000:1000 0:2000; do for mode in 750 755 775 1777; do for file in 444 644 666; do
        folder=srv/$owner-$mode-$file; mkdir -p $folder; echo text >$folder/data
        chown -R $owner $folder; chmod $mode $folder; chmod $file $folder/data
    done; done; done
    mkdir capable idle private closed
    cp bin/busybox capable/true; setcap cap_net_raw+ep capable/true
    cp bin/busybox idle/true; setcap cap_net_raw+p idle/true
    cp bin/busybox private/true; chmod 700 private/true
    cp bin/busybox closed/true; chmod 700 closed
    printf '#!/bin/sh\nset -e\ntouch /srv/ready\n' >entrypoint; chmod 755 entrypoint
";
/// Each works as root. `@` is one of those folders.
const SCRIPTS: [&str; 24] = [
    "set -e; cp /etc/source @/data; true",
    "set -e; cp -f /etc/source @/data; true",
    "cp /etc/source @",
    "echo more >> @/data",
    "echo new > @/new; true",
    ": > @/data; true",
    "touch @/data && true",
    "set -e; touch @/data && true; true",
    "mkdir -p @/a/b || exit 1; true",
    "mkdir @/a; touch @/a/b",
    "mv @/data @/moved",
    "cd @ && rm -f data",
    "rm -f @/*",
    "chown 1000 @/data",
    "chown -R app:staff @",
    "chmod 600 @/data",
    "sed -i s/a/b/ @/data",
    "ln -sf /etc/source @/data",
    "set -eo pipefail; echo new | tee @/data | cat",
    "F=@/data; if [ -w \"$F\" ]; then echo new > $F; fi",
    "[ \"$(id -u)\" = 0 ] && exit; for name in a b; do touch ${PLACE:-@}/$name; done",
    "set -e; prepare() { touch \"$1/new\"; }; if [ -s /config/full ]; then prepare @; fi",
    "set -e; if [ -s /config/empty ]; then touch @/new; fi",
    "set -e; case $0 in *sh) (touch @/new) ;; esac; true",
];

#[test]
#[ignore = "needs root and the lab"]
fn containers_end_as_predicted() {
    let lab = Lab::up("1.34.3", 2, &[]);
    lab.command(&["image", "files:1", "", FILES]);
    lab.create(&[object("v1", "ConfigMap", "default", "config", json!({"data": {"full": "text", "empty": ""}}))]);
    let dice = &mut Dice::for_release(lab.minor());
    let generated = (0..GENERATED).map(|number| generate(dice, SCRIPTS[number % SCRIPTS.len()]));
    let pods: Vec<Value> = landmarks().into_iter().chain(generated).enumerate().map(pod).collect();

    let operator = Operator::of(&lab);
    let run = operator.check(&[
        "--apply",
        &operator.write("pods.json", &json!({"kind": "List", "apiVersion": "v1", "items": pods}).to_string()),
    ]);
    lab.create(&pods);
    let (mut wrong, mut said) = (String::new(), String::new());
    for pod in &pods {
        let end = eventually(|| {
            let end = lab.reread(pod)["status"]["containerStatuses"][0]["state"]["terminated"].clone();
            if end.is_object() { Ok(end) } else { Err(format!("{} has not ended", name(pod))) }
        });
        let log = end["message"].as_str().unwrap_or_default();
        let finding = run.findings().iter().find(|it| it["object"]["name"] == name(pod) && it["outcome"] == "breaks");
        // Shells and runtimes put their own words around the kernel's.
        let is_right = |finding: &Value| {
            let error = finding["message"].as_str().unwrap().rsplit(": ").next().unwrap();
            finding["stage"] == "runtime" && end["exitCode"] != 0 && log.contains(error)
        };
        if !finding.map_or(end["exitCode"] == 0, is_right) {
            wrong += &format!(
                "\npredicted {:?}\nreally {} {log}\n{}\n",
                finding.map(|it| &it["message"]),
                end["exitCode"],
                pod["spec"]
            );
        }
        said += log;
    }
    assert!(wrong.is_empty(), "{wrong}");
    for words in ["exec /capable/true: operation not permitted", "Permission denied", "Read-only", "Operation not"] {
        assert!(said.contains(words), "no container said {words:?}: {said}");
    }
    assert_eq!(run.on("p0")["code"], "file-capability-dropped");
    assert_eq!(run.on("p0")["message"], "exec /capable/true: operation not permitted");
    assert!(items(&run.report["not_checked"]).iter().all(|gap| gap["code"] != "image-files"));
}

fn landmarks() -> Vec<(Value, Value)> {
    let (dropping, user) = (json!({"capabilities": {"drop": ["ALL"]}}), json!({"runAsUser": 3000}));
    let confined = json!({"runAsUser": 3000, "capabilities": {"drop": ["ALL"]}});
    let running =
        |command: &str, context: &Value| (json!({"command": [command], "securityContext": context}), json!({}));
    let shell = |script: &str, context: &Value| json!({"command": ["sh", "-ec", script], "securityContext": context});
    vec![
        running("/capable/true", &dropping),
        running(
            "/capable/true",
            &json!({"runAsUser": 3000, "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}),
        ),
        running("/capable/true", &json!({"runAsUser": 3000, "capabilities": {"drop": ["ALL"], "add": ["NET_RAW"]}})),
        (shell("exec /capable/true", &dropping), json!({})),
        running("/idle/true", &dropping),
        running("/private/true", &user),
        running("/closed/true", &user),
        running("/private/true", &confined),
        running("/closed/true", &confined),
        (shell("exec /private/true", &user), json!({})),
        running("/entrypoint", &user),
        (json!({"command": ["/bin/true"], "workingDir": "/closed", "securityContext": confined}), json!({})),
        (json!({"command": ["sh", "-c", "./true"], "workingDir": "/closed", "securityContext": user}), json!({})),
        (shell("echo more >> /etc/source", &json!({"runAsUser": 3000, "readOnlyRootFilesystem": true})), json!({})),
        (shell("chown 3000 /scratch", &user), json!({})),
        (shell("cp /keys/full /scratch", &user), json!({})),
        (shell("cp /keys/full /scratch", &user), json!({"fsGroup": 7})),
        (shell("touch /srv/0:2000-775-444/new", &json!({"runAsUser": 1000})), json!({})),
    ]
}

/// A container's own fields, and its pod's security context.
fn generate(dice: &mut Dice, script: &str) -> (Value, Value) {
    let (owner, mode, file) = (["0:0", "1000:1000", "0:2000"], ["750", "755", "775", "1777"], ["444", "644", "666"]);
    let folder = format!("/srv/{}-{}-{}", dice.pick(&owner), dice.pick(&mode), dice.pick(&file));
    let context = dice.one_of(json!([
        {"runAsUser": 1000}, {"runAsUser": 1000}, {"runAsUser": 1_000_650_000}, {"runAsUser": 3000, "runAsGroup": 3000},
        {"runAsUser": 3000, "runAsGroup": 3000, "fsGroup": 2000}, {"runAsUser": 0},
    ]));
    let mut own = json!({"readOnlyRootFilesystem": dice.chance(15)});
    if context["runAsUser"] == 0 || dice.chance(50) {
        own["capabilities"] = json!({"drop": ["ALL"]});
    }
    (json!({"command": ["/bin/sh", "-c", script.replace('@', &folder)], "securityContext": own}), context)
}

fn pod((number, (mut container, context)): (usize, (Value, Value))) -> Value {
    container["image"] = "registry.example/files:1".into();
    container["name"] = "main".into();
    container["terminationMessagePolicy"] = "FallbackToLogsOnError".into();
    container["volumeMounts"] =
        ["config", "keys", "scratch"].iter().map(|it| json!({"name": it, "mountPath": format!("/{it}")})).collect();
    let volumes = json!([
        {"name": "config", "configMap": {"name": "config"}},
        {"name": "keys", "configMap": {"name": "config", "defaultMode": 0o400}},
        {"name": "scratch", "emptyDir": {}},
    ]);
    let spec =
        json!({"containers": [container], "volumes": volumes, "securityContext": context, "restartPolicy": "Never"});
    object("v1", "Pod", "default", &format!("p{number}"), json!({"spec": spec}))
}
