//! Runs the user's `--exec` and `--health` commands.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::context::RollContext;
use super::stop::{RollStop, pause};

/// How often a running command is polled.
const GLANCE: Duration = Duration::from_millis(50);
/// The time between asking a command to end and killing it.
const GRACE: Duration = Duration::from_secs(10);

/// Runs `script`, which came from `flag`, for one node.
///
/// It goes on if the API server or the Lease is lost: half an upgrade is worse than a whole one.
/// The node's name and address reach it only through its environment, so they are never read as shell.
pub(super) fn run(
    context: RollContext<'_>,
    flag: &str,
    script: &str,
    node: &str,
    address: &str,
) -> Result<(), RollStop> {
    let halt = |how: String| RollStop::Halt(format!("{node}: the {flag} command {how}"));
    context.lease.confirm()?;
    let mut command = Command::new("sh");
    command
        .args(["-c", script])
        .env("NODE_NAME", node)
        .env("NODE_ADDRESS", address)
        .env("TARGET_VERSION", context.options.to.to_string());
    command.stdin(Stdio::null()).stdout(std::io::stderr()).process_group(0);
    let mut child = command.spawn().map_err(|cause| halt(format!("cannot start: {cause}")))?;
    let start = Instant::now();
    loop {
        match child.try_wait().map_err(|cause| halt(format!("cannot be watched: {cause}")))? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => return Err(halt(format!("ended with {status}"))),
            None if start.elapsed() >= context.options.timeout => {
                end(&mut child);
                return Err(halt(format!("was stopped after {:?}", context.options.timeout)));
            }
            None if is_asking(&child) => {
                end(&mut child);
                return Err(halt("tried to use the terminal; it must run without asking".into()));
            }
            None => pause(GLANCE).inspect_err(|_| end(&mut child))?,
        }
    }
}

/// Whether the command tried to prompt. Its process group is in the background, so that stops the
/// whole group.
fn is_asking(child: &Child) -> bool {
    let status = waitid(WaitId::Pid(Pid::from_child(child)), WaitIdOptions::STOPPED | WaitIdOptions::NOHANG);
    let signal = status.ok().flatten().and_then(|status| status.stopping_signal());
    [Signal::TTIN, Signal::TTOU].iter().any(|it| signal == Some(it.as_raw()))
}

/// Ends the command, and all that it has started.
fn end(child: &mut Child) {
    let group = Pid::from_child(child);
    let start = Instant::now();
    kill_process_group(group, Signal::TERM).and_then(|()| kill_process_group(group, Signal::CONT)).ok();
    while child.try_wait().is_ok_and(|status| status.is_none()) {
        if start.elapsed() > GRACE {
            kill_process_group(group, Signal::KILL).ok();
        }
        std::thread::sleep(GLANCE);
    }
}
