//! What `roll` prints: a line or a JSON event for each thing that happens, and on a terminal what it is waiting for.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, PoisonError};

use super::output::OutputFormat;
use crate::error::Error;
use crate::json::Value;
use crate::report::terminal::TerminalSafe;
use crate::report::{json, text};
use crate::roll::events::RollEvent;
use crate::roll::status::RollStatus;
use crate::text::plural::counted;

/// The longest status line. A longer one would wrap, and could not be wiped.
const LIVE_WIDTH: usize = 78;

/// Prints a roll's events, as text or as JSON lines.
pub(super) struct RollPrinter {
    format: OutputFormat,
    all: bool,
    /// What each node is doing.
    doing: Mutex<BTreeMap<String, String>>,
}

impl RollPrinter {
    pub(super) fn new(format: OutputFormat, all: bool) -> Self {
        Self { format, all, doing: Mutex::default() }
    }

    /// Prints one event. A failed write does not stop the roll.
    pub(super) fn tell(&self, event: &RollEvent<'_>) {
        let (mut doing, now) = (self.doing.lock().unwrap_or_else(PoisonError::into_inner), jiff::Timestamp::now());
        if self.format == OutputFormat::Json {
            let mut fields = Value::encode(event);
            *fields.slot(&["time"]) = now.strftime("%FT%TZ").to_string().into();
            return super::print(|out| json::write_line(&fields, out)).unwrap_or_default();
        }
        let is_live = io::stdout().is_terminal() && io::stderr().is_terminal();
        match event {
            RollEvent::Waiting { node, reason } => drop(doing.insert((*node).into(), (*reason).into())),
            RollEvent::Phase { node, .. } | RollEvent::Upgraded { node } => {
                doing.retain(|nodes, _| !nodes.split(", ").any(|it| it == *node))
            }
            RollEvent::Stopped { .. } | RollEvent::Finished { .. } => doing.clear(),
            _ => {}
        }
        super::print(|out| match event {
            RollEvent::Rehearsed { report } => text::write(report, self.all, out),
            // What would be cut off may be the name of a PodDisruptionBudget.
            RollEvent::Waiting { node, reason } if is_live && node.len() + reason.len() + 4 <= LIVE_WIDTH => Ok(()),
            event => write(event, &now.strftime("%T").to_string(), out),
        })
        .ok();
        if is_live && !doing.is_empty() {
            let line = String::from_iter(
                doing.iter().map(|(node, reason)| format!("  {}: {}", TerminalSafe(node), TerminalSafe(reason))),
            );
            let line = String::from_iter(line.chars().take(LIVE_WIDTH));
            write!(io::stderr(), "{line}").ok();
        }
    }
}

fn write(event: &RollEvent<'_>, time: &str, out: &mut dyn Write) -> io::Result<()> {
    let line = match event {
        RollEvent::Rehearsed { .. } => return Ok(()),
        RollEvent::Plan { to, waves, notes } => {
            writeln!(out, "\nPLAN  {} to {to}", counted(waves.iter().map(Vec::len).sum(), "node"))?;
            waves.iter().zip(1..).try_for_each(|(nodes, number)| {
                writeln!(out, "  wave {number:<5} {}", TerminalSafe(nodes.join(", ")))
            })?;
            return notes.iter().try_for_each(|note| writeln!(out, "  note       {}", TerminalSafe(note)));
        }
        RollEvent::Resumed { node, phase } => {
            format!("{node}: it had got as far as {phase}, and goes first")
        }
        RollEvent::Phase { node, phase } => format!("{node}: {phase}"),
        RollEvent::Evicted { node, pod } => format!("{node}: evicted {pod}"),
        RollEvent::Waiting { node, reason } => format!("{node}: {reason}"),
        RollEvent::Upgraded { node } => format!("{node}: upgraded"),
        RollEvent::Note { message } => (*message).into(),
        RollEvent::Stopped { reason } => format!("STOPPED  {reason}"),
        RollEvent::Finished { nodes: 0 } => "no node is behind that version".into(),
        RollEvent::Finished { nodes } => format!("done: {} upgraded", counted(*nodes, "node")),
    };
    writeln!(out, "{time}  {}", TerminalSafe(line))
}

pub(super) fn status(status: &RollStatus, format: OutputFormat) -> Result<(), Error> {
    let mut lines = Vec::new();
    match &status.progress {
        None => lines.push("No roll is under way.".to_owned()),
        Some(progress) => {
            lines.push(format!(
                "A roll to {}, started {}: {} done, {} to begin",
                progress.to,
                progress.started,
                progress.done,
                status.pending.len()
            ));
            lines.extend(
                progress
                    .nodes
                    .iter()
                    .map(|(node, node_progress)| format!("  {node} has got as far as {}", node_progress.phase)),
            );
            lines.push(match (&status.holder, &progress.halted) {
                (Some(holder), _) => format!(
                    "{holder} holds its Lease, and last renewed it at {}",
                    status.renewed.as_deref().unwrap_or_default()
                ),
                (None, why) => format!("It has stopped: {}", why.as_deref().unwrap_or("no reason is stored")),
            });
            lines.push("The same command resumes a roll that has stopped, and `roll --abort` ends it.".into());
        }
    }
    lines.extend((!status.cordoned.is_empty()).then(|| format!("Cordoned by it: {}", status.cordoned.join(", "))));
    super::print(|out| match format {
        OutputFormat::Json => json::write(status, out),
        OutputFormat::Text => lines.iter().try_for_each(|line| writeln!(out, "{}", TerminalSafe(line))),
    })
}
