//! One HTML file that needs no network.
//!
//! The template draws what is short. The lists that grow with the cluster travel as JSON, and the script draws a
//! page of them at a time.

mod causes;
mod drain_timeline;
mod workloads;

use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use minijinja::Environment;
use minijinja::value::Serde;
use sha2::{Digest, Sha256};

use super::terminal::TerminalSafe;
use super::{groups, text, wording};
use crate::json::{Value, json};
use crate::model::result::finding::{Outcome, Verdict};
use crate::model::result::report::Report;

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

pub(crate) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let groups = groups::arrange(&report.findings, false);
    let lists = json!({
        "change": wording::change(report).join(" · "),
        "causes": causes::all(&groups, report),
        "meanings": causes::meanings(report),
        "stages": workloads::STAGES,
        "workloads": workloads::all(&groups, report),
    });
    // A browser hashes them with its line breaks made LF, whatever a checkout has done to them.
    let style = STYLE.replace('\r', "");
    let script = SCRIPT.replace('\r', "");
    let mut context = made_plain(summary(report));
    context["policy"] = policy(&style, &script).into();
    context["style"] = style.into();
    context["script"] = script.into();
    context["lists"] = made_plain(lists).to_string().replace('<', "\\u003c").into();
    context["as_text"] = as_text(report)?.into();
    // The name's ending turns escaping on.
    let page = Environment::new().render_named_str("page.html", PAGE, Serde(context)).map_err(io::Error::other)?;
    writeln!(out, "{page}")
}

fn summary(report: &Report) -> Value {
    let count = |&outcome: &Outcome| {
        let count = wording::affected(report, outcome);
        let is_found = report.findings.iter().any(|finding| finding.outcome == outcome);
        is_found.then(|| json!({"outcome": outcome, "count": count, "words": wording::fate(outcome, count)}))
    };
    let accepted = report.suppressed.iter().map(|it| {
        let finding = &it.finding;
        json!({"outcome": finding.outcome, "object": wording::object(finding), "code": finding.code,
            "reason": wording::excuse(it)})
    });
    json!({
        "tool": format!("{} {}", wording::TOOL, env!("CARGO_PKG_VERSION")),
        "tone": match report.verdict {
            Verdict::Breaks => "breaks",
            Verdict::Incomplete => "unknown",
            Verdict::Safe if wording::has_caveats(report) => "changes",
            Verdict::Safe => "clear",
        },
        "headline": wording::headline(report),
        "rehearsed": wording::rehearsed(report),
        "source": wording::source(report),
        "distro": report.distro,
        "data_date": report.data_date,
        "counts": Vec::from_iter(Outcome::ALL.iter().filter_map(count)),
        "unaffected": report.unaffected,
        "gaps": report.not_checked,
        "assumptions": report.assumptions,
        "accepted": Vec::from_iter(accepted),
        "roll": report.roll.as_ref().map(drain_timeline::timeline),
    })
}

/// The page's Content-Security-Policy: only our own style and script may run, and nothing may be
/// fetched.
fn policy(style: &str, script: &str) -> String {
    let [style, script] = [style, script].map(|text| STANDARD.encode(Sha256::digest(text)));
    format!(
        "default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; base-uri 'none'; \
         form-action 'none'; require-trusted-types-for 'script'"
    )
}

/// The text report, for a viewer that runs no scripts, such as a preview of an attachment.
fn as_text(report: &Report) -> io::Result<String> {
    let mut styled = Vec::new();
    text::write(report, false, &mut styled)?;
    Ok(anstream::adapter::strip_str(&String::from_utf8_lossy(&styled)).to_string())
}

/// Escapes the characters that reorder or hide text, which HTML escaping lets through.
fn made_plain(mut value: Value) -> Value {
    match &mut value {
        Value::String(text) if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) => {}
        Value::String(text) => *text = TerminalSafe(&text).to_string().into(),
        Value::Array(items) => items.iter_mut().for_each(|item| *item = made_plain(item.take())),
        Value::Object(fields) => fields.values_mut().for_each(|field| *field = made_plain(field.take())),
        _ => {}
    }
    value
}
