//! Runs the built binary against the lab, as someone with a kubeconfig and an empty home folder.

use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

use crate::cluster::{Lab, SCRIPT};
use crate::manifests::items;

const BINARY: &str = env!("CARGO_BIN_EXE_kube-rehearse");

pub(crate) struct Operator {
    home: TempDir,
    variables: Vec<String>,
}

/// A run that wrote a JSON report.
pub(crate) struct Run {
    pub(crate) code: i32,
    pub(crate) report: Value,
}

impl Operator {
    /// The lab's administrator.
    pub(crate) fn of(lab: &Lab) -> Self {
        Self { home: TempDir::new().unwrap(), variables: vec![format!("KUBECONFIG={}", lab.path("admin.conf"))] }
    }

    /// Each is NAME=VALUE.
    pub(crate) fn with(mut self, variables: &[&str]) -> Self {
        self.variables.extend(variables.iter().map(|&variable| variable.into()));
        self
    }

    /// Also the working folder.
    pub(crate) fn home(&self) -> &Path {
        self.home.path()
    }

    /// Returns the file's full path.
    pub(crate) fn write(&self, name: &str, text: &str) -> String {
        let path = self.home().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, text).unwrap();
        path.to_str().unwrap().into()
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let home = self.home().display();
        let mut command = Command::new(SCRIPT);
        command.current_dir(self.home()).args(["run", "env", "-i"]).args(&self.variables);
        command.args([
            format!("HOME={home}"),
            format!("XDG_CACHE_HOME={home}/cache"),
            format!("DOCKER_CONFIG={home}/docker"),
        ]);
        command.arg(BINARY).args(arguments).args(["--registry-mirror", "*=http://127.0.0.1:5000"]);
        command
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    #[track_caller]
    pub(crate) fn check(&self, arguments: &[&str]) -> Run {
        Run::of(&self.run(&[&["check", "-o", "json"], arguments].concat()))
    }

    /// As on another machine: with no network, no kubeconfig and no cache.
    #[track_caller]
    pub(crate) fn check_elsewhere(&self, arguments: &[&str]) -> Run {
        let home = TempDir::new().unwrap();
        let mut command = Command::new("unshare");
        command.args(["--net", "env", "-i", &format!("HOME={}", home.path().display()), BINARY, "check", "-o", "json"]);
        Run::of(&command.args(arguments).current_dir(self.home()).output().unwrap())
    }
}

impl Run {
    #[track_caller]
    pub(crate) fn of(output: &Output) -> Self {
        let Ok(report) = serde_json::from_slice(&output.stdout) else {
            panic!("no report: {}", String::from_utf8_lossy(&output.stderr))
        };
        Self { code: output.status.code().unwrap(), report }
    }

    pub(crate) fn findings(&self) -> &[Value] {
        items(&self.report["findings"])
    }

    /// The most serious finding on the object with this name.
    #[track_caller]
    pub(crate) fn on(&self, name: &str) -> &Value {
        let Some(finding) = self.findings().iter().find(|finding| finding["object"]["name"] == name) else {
            panic!("no finding on {name}: {:#}", self.report)
        };
        finding
    }

    #[track_caller]
    pub(crate) fn assert_exit(&self, code: i32) {
        assert_eq!(self.code, code, "{:#}", self.report);
    }
}

#[track_caller]
pub(crate) fn assert_mentions(part: &Value, words: &str) {
    assert!(part.to_string().contains(words), "no {words:?} in {part:#}");
}
