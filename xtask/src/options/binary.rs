//! Installs a real component, and starts it with no network.

use std::fmt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use tempfile::TempDir;

use crate::Result;

static STARTS: AtomicUsize = AtomicUsize::new(0);

pub(super) fn starts() -> usize {
    STARTS.load(Ordering::Relaxed)
}

fn prefix((minor, patch): (u16, u16)) -> PathBuf {
    PathBuf::from(std::env::var_os("LAB_TOOLS").unwrap_or("/opt/lab".into())).join(format!("k1.{minor}.{patch}"))
}

/// The same packages in the same place as `lab/lab`, so that each reuses the other's.
pub(super) fn install(release @ (minor, patch): (u16, u16)) -> Result<()> {
    if prefix(release).join("bin/kubelet").exists() {
        return Ok(());
    }
    let status = Command::new("micromamba")
        .args(["create", "-q", "-y", "-c", "conda-forge", "-p"])
        .arg(prefix(release))
        .args(["server", "client"].map(|part| format!("kubernetes-{part}=1.{minor}.{patch}")))
        .status()
        .map_err(|error| format!("cannot run micromamba: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("cannot install 1.{minor}.{patch}").into()) }
}

pub(super) struct Binary {
    pub(super) component: &'static str,
    release: (u16, u16),
    scratch: TempDir,
}

impl Binary {
    pub(super) fn new(component: &'static str, release: (u16, u16)) -> Result<Self> {
        Ok(Self { component, release, scratch: TempDir::new()? })
    }

    /// All that it prints. The arguments must make it exit by itself.
    pub(super) fn run(&self, arguments: &[&str]) -> Result<String> {
        STARTS.fetch_add(1, Ordering::Relaxed);
        let output = Command::new("timeout")
            .args(["--signal=KILL", "60", "unshare", "--net"])
            .arg(prefix(self.release).join("bin").join(self.component))
            .args(arguments)
            .current_dir(&self.scratch)
            .env("TMPDIR", self.scratch.path())
            // Collecting garbage is much of so short a run.
            .env("GOGC", "off")
            .output()?;
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        match output.status.code() {
            None | Some(137) => Err(self.puzzle("it did not exit", &text)),
            _ if text.starts_with("unshare:") => Err(self.puzzle("it did not start", &text)),
            _ => Ok(text),
        }
    }

    pub(super) fn puzzle(&self, what: &str, output: &str) -> Box<dyn std::error::Error + Send + Sync> {
        format!("{self}: {what}:\n{}", Vec::from_iter(output.lines().take(8)).join("\n")).into()
    }
}

impl fmt::Display for Binary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} 1.{}.{}", self.component, self.release.0, self.release.1)
    }
}
