//! Flags, feature gates and admission plugins, given to real binaries that exit once they have checked them.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::cluster::{SCRIPT, covers_usual_versions, succeeded, versions};
use crate::dice::Dice;

const COMPONENTS: [&str; 4] = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet"];
const RELEASES: &str = "1.18.8 1.20.3 1.21.2 1.22.4 1.23.5 1.24.3 1.25.3 1.29.4 1.30.3 1.31.4 1.32.3 1.33.4 1.34.3";
const PLUGIN_FLAGS: [&str; 3] = ["enable-admission-plugins", "disable-admission-plugins", "admission-control"];

#[test]
#[ignore = "needs root and the lab's binaries"]
fn real_binaries_refuse_what_we_say_and_no_more() {
    let table: Value = toml::from_str(include_str!("../../data/options/observed.toml")).unwrap();
    let mut tally: BTreeMap<(&str, bool), usize> = BTreeMap::new();
    for version in versions(RELEASES) {
        let minor = version.split('.').nth(1).unwrap().parse().unwrap();
        let mut dice = Dice::for_release(minor);
        succeeded(Command::new(SCRIPT).args(["install", &version]).output().unwrap());
        // Only the API server has plugins, so it always takes part.
        let other = COMPONENTS[1 + usize::from(minor) % 3];
        for component in [COMPONENTS[0], other] {
            let binary = Binary { component, version: &version, minor, folder: TempDir::new().unwrap() };
            for (kind, case) in binary.cases(&table, &mut dice) {
                let (predicted, said) = (binary.predict(&case), binary.start(kind, &case));
                let context = format!("{component} {version} {case:?}: we say {predicted:?}, and it says {said:?}");
                match (&predicted[..], &said) {
                    ([], None) => {}
                    ([message], Some(line)) => assert!(line.contains(message), "{context}"),
                    _ => panic!("{context}"),
                }
                *tally.entry((kind, said.is_some())).or_default() += 1;
            }
        }
    }
    let has = |is_refused: bool| tally.keys().any(|key| key.1 == is_refused);
    assert!(has(true) && has(false), "some settings must be accepted, and some refused: {tally:?}");
    assert!(tally.len() == 8 || !covers_usual_versions(), "so must some of each kind: {tally:?}");
}

#[derive(Debug, Default)]
struct Case {
    flags: Vec<String>,
    /// The kubelet's.
    config: Option<Value>,
}

struct Binary<'a> {
    component: &'a str,
    version: &'a str,
    minor: u16,
    folder: TempDir,
}

impl Binary<'_> {
    /// The table only supplies names: those that go in this release, and those that are about to go or be locked.
    fn cases(&self, table: &Value, dice: &mut Dice) -> Vec<(&'static str, Case)> {
        let minor = u64::from(self.minor);
        let binaries = table["binaries"].as_array().unwrap().iter();
        let minors = binaries.map(|it| it.as_str().unwrap().split('.').nth(1).unwrap().parse::<u64>().unwrap());
        let next = minors.filter(|it| *it > minor).min();
        let is_gone = |row: &Value| row["refused"].as_u64().is_some_and(|it| it <= minor);
        let is_going = |row: &Value| row["last"] == minor;
        let is_locked = |row: &Value| row["first"].as_u64() <= Some(minor) && row["last"].as_u64() >= Some(minor);

        let mut cases = Vec::new();
        for kind in ["flag", "gate", "plugin"] {
            for wanted in [&is_gone as &dyn Fn(&Value) -> bool, &is_going] {
                let name = self.pick(&table["accepted"], dice, |row| row["kind"] == kind && wanted(row));
                cases.extend(name.map(|name| (kind, self.case(kind, &name, dice.chance(50), dice))));
            }
        }
        if let Some(name) = self.pick(&table["locked"], dice, is_locked) {
            cases.extend([true, false].map(|value| ("lock", self.case("gate", &name, value, dice))));
        }
        // A gate that the next binary locks may be new in it, so only this one's help vouches for the name.
        let help = self.run(&["--help".into()]);
        let name = self.pick(&table["locked"], dice, |row| row["first"].as_u64() == next);
        let name =
            name.filter(|name| [' ', ':'].iter().any(|before| help.contains(&format!("{before}{name}=true|false"))));
        cases.extend(name.map(|name| ("lock", self.case("gate", &name, false, dice))));
        cases
    }

    fn pick(&self, rows: &Value, dice: &mut Dice, wanted: impl Fn(&Value) -> bool) -> Option<String> {
        let is_ours = |row: &Value| row["components"].as_array().is_none_or(|all| all.contains(&json!(self.component)));
        let rows = rows.as_array().unwrap().iter().filter(|row| is_ours(row) && wanted(row));
        let names = Vec::from_iter(rows.flat_map(|row| row["names"].as_array().unwrap()));
        (!names.is_empty()).then(|| dice.pick(&names).as_str().unwrap().to_owned())
    }

    fn case(&self, kind: &str, name: &str, value: bool, dice: &mut Dice) -> Case {
        let is_kubelet = self.component == "kubelet";
        let flag = match kind {
            "flag" => format!("--{name}=1"),
            "plugin" => format!("--{}={name}", dice.pick(&PLUGIN_FLAGS)),
            _ if is_kubelet && dice.chance(50) => {
                // The port is invalid, which ends a kubelet that accepts the gate.
                let config = json!({
                    "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
                    "featureGates": {name: value}, "healthzPort": -1,
                });
                return Case { config: Some(config), ..Case::default() };
            }
            _ if !is_kubelet && self.minor >= 31 && dice.chance(50) => format!("--feature-gates=kube:{name}={value}"),
            _ => format!("--feature-gates={name}={value}"),
        };
        Case { flags: vec![flag], config: None }
    }

    fn predict(&self, case: &Case) -> Vec<String> {
        let mut facts = json!({"apiVersion": "kube-rehearse/v1", "kind": "NodeFacts", "metadata": {"name": "node"}});
        let previous = format!("1.{}", self.minor - 1);
        if self.component == "kubelet" {
            facts["kubelet"] =
                json!({"flags": [{"path": "/etc/default/kubelet", "flags": case.flags}], "config": case.config});
        } else {
            let name = self.component;
            let command = [&[name.to_owned()][..], &case.flags].concat();
            let container =
                json!({"name": name, "image": format!("example.com/{name}:v{previous}.0"), "command": command});
            let pod = json!({
                "apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "kube-system"},
                "spec": {"containers": [container]},
            });
            facts["staticPods"] = json!([{"path": format!("/etc/kubernetes/manifests/{name}.yaml"), "pod": pod}]);
        }
        std::fs::write(self.folder.path().join("facts.json"), facts.to_string()).unwrap();
        let output = Command::new(env!("CARGO_BIN_EXE_kube-rehearse"))
            .current_dir(&self.folder)
            .args(["check", "facts.json", "--from", &previous, "--to", self.version])
            .args(["--distro", "generic", "--offline", "-o", "json"])
            .output()
            .unwrap();
        let report: Value = serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
        let findings = report["findings"].as_array().unwrap().iter().filter(|it| it["code"] == "option-removed");
        let message = |finding: &Value| {
            assert!(finding["outcome"] == "breaks" || finding["outcome"] == "already-broken", "{finding}");
            finding["message"].as_str().unwrap().to_owned()
        };
        findings.map(message).collect()
    }

    /// The line in which it refuses the case. One that accepts must be seen to get past the check.
    fn start(&self, kind: &str, case: &Case) -> Option<String> {
        let (stop, passed): (&[&str], &[&str]) = match (kind, &case.config) {
            ("flag", _) => (&["--no-such-flag"], &["--no-such-flag", "invalid argument"]),
            ("plugin", _) => {
                (&["--cert-dir=.", "--advertise-address=192.0.2.1"], &["--etcd-servers must be specified"])
            }
            (_, Some(config)) => {
                std::fs::write(self.folder.path().join("config.json"), config.to_string()).unwrap();
                (&["--config=config.json", "--root-dir=.", "--cert-dir=."], &["--healthz-port"])
            }
            _ if self.component == "kubelet" => (&["--config=no-such-file"], &["no-such-file"]),
            _ => (&["--version"], &["Kubernetes v"]),
        };
        let output = self.run(&Vec::from_iter(case.flags.iter().cloned().chain(stop.iter().map(|it| it.to_string()))));
        let errors = ["unknown flag", "unrecognized feature gate", "feature is locked", "\" is unknown"];
        let is_refusal = |line: &&str| errors.iter().any(|it| line.contains(it)) && !line.contains("--no-such-flag");
        let refusal = output.lines().find(is_refusal).map(|line| line.replace("\\\"", "\""));
        assert!(refusal.is_some() || passed.iter().any(|it| output.contains(it)), "{case:?}: {output}");
        refusal
    }

    fn run(&self, arguments: &[String]) -> String {
        let tools = std::env::var("LAB_TOOLS").unwrap_or("/opt/lab".into());
        let output = Command::new("timeout")
            .args([
                "--signal=KILL",
                "30",
                "unshare",
                "--net",
                &format!("{tools}/k{}/bin/{}", self.version, self.component),
            ])
            .args(arguments)
            .current_dir(&self.folder)
            .env("TMPDIR", self.folder.path())
            .output()
            .unwrap();
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
    }
}
