//! SARIF 2.1.0, for code scanning.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Component, Path};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_sarif::sarif::{self, ResultLevel};

use super::terminal::TerminalSafe;
use super::{json, reference, wording};
use crate::json::{Value, json};
use crate::model::k8s::object::{FileLocation, ObjectKey};
use crate::model::result::finding::{Code, Evidence, Finding, Outcome};
use crate::model::result::report::{Report, SuppressedFinding};
use crate::sources::files::STANDARD_INPUT;
use crate::text::plural::counted;

/// GitHub's code scanning limits the number of results, and the length of a description.
const MOST_RESULTS: usize = 25_000;
const LONGEST_DESCRIPTION: usize = 1_000;
const MOST_RELATED: usize = 20;
const MOST_ITEMS: usize = 50;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Writes the log. Files under `root` are named relative to it.
pub(crate) fn write(report: &Report, root: &Path, out: &mut dyn Write) -> io::Result<()> {
    let open = report.findings.iter().map(|finding| (finding, None));
    let mut entries = Vec::from_iter(open.chain(report.suppressed.iter().map(|it| (&it.finding, Some(it)))));
    // What fails the check must not be what is cut off.
    entries.sort_by_key(|(finding, suppressed)| suppressed.is_some() || !report.fails_on(finding));
    let left_out = entries.len().saturating_sub(MOST_RESULTS);
    entries.truncate(MOST_RESULTS);
    let codes = Vec::from_iter(BTreeSet::from_iter(entries.iter().map(|(finding, _)| finding.code)));
    let log = SarifLog { report, root, codes: &codes };

    let driver = sarif::ToolComponent::builder()
        .name(wording::TOOL)
        .semantic_version(env!("CARGO_PKG_VERSION"))
        .rules(Vec::from_iter(codes.iter().copied().map(rule)));
    let invocation = sarif::Invocation::builder()
        .execution_successful(true)
        .start_time_utc(report.time.strftime("%FT%TZ").to_string())
        .tool_execution_notifications(notifications(report, left_out));
    let run = sarif::Run::builder()
        .tool(sarif::Tool::builder().driver(driver.build()).build())
        .invocations([invocation.build()])
        .results(Vec::from_iter(entries.into_iter().map(|(finding, suppressed)| log.result(finding, suppressed))))
        .properties(bag([
            ("verdict", json!(report.verdict)),
            ("from", json!(report.from)),
            ("to", json!(report.to)),
            ("source", json!(report.source)),
        ]));
    json::write(&sarif::Sarif::builder().schema(sarif::SCHEMA_URL).version("2.1.0").runs([run.build()]).build(), out)
}

fn rule(code: Code) -> sarif::ReportingDescriptor {
    let help = braces_doubled(reference::section(code));
    let text = |text: &str| sarif::MultiformatMessageString::builder().text(text).build();
    let gist = braces_doubled(&reference::gist(code));
    let opening = Vec::from_iter(help.split("\n\n").take(2)).join(" ").replace('\n', " ");
    sarif::ReportingDescriptor::builder()
        .id(code.name())
        .short_description(text(&gist))
        .full_description(text(if opening.len() <= LONGEST_DESCRIPTION { &opening } else { &gist }))
        .help(sarif::MultiformatMessageString::builder().text(&help).markdown(&help).build())
        .build()
}

/// Notifications of what the run did not see, so that a log with no results is not read as all
/// clear.
fn notifications(report: &Report, left_out: usize) -> Vec<sarif::Notification> {
    let cut = (left_out > 0).then(|| format!("Left out: {}; -o json has all", counted(left_out, "lesser finding")));
    let not_checked = report
        .not_checked
        .iter()
        .map(|unchecked| format!("Not checked: {}", wording::unchecked(unchecked, MOST_ITEMS)));
    let assumptions = report.assumptions.iter().map(|assumption| ("note", format!("Assumed: {assumption}")));
    let all = cut
        .into_iter()
        .chain(not_checked)
        .map(|text| ("warning", text))
        .chain(assumptions)
        .chain([("note", wording::source(report))]);
    all.map(|(level, text)| sarif::Notification::builder().level(level).message(message([text])).build()).collect()
}

/// What it takes to turn a report's findings into SARIF results.
struct SarifLog<'a> {
    report: &'a Report,
    root: &'a Path,
    /// The codes in the log, sorted as its rules are.
    codes: &'a [Code],
}

impl SarifLog<'_> {
    fn result(&self, finding: &Finding, suppressed: Option<&SuppressedFinding>) -> sarif::Result {
        let level = match finding.outcome {
            // Not every reader honours a suppression, and an accepted finding must not fail a check.
            _ if suppressed.is_some() => ResultLevel::Note,
            _ if self.report.fails_on(finding) => ResultLevel::Error,
            Outcome::Advice => ResultLevel::Note,
            _ => ResultLevel::Warning,
        };
        let title = format!("{} {}: {}", wording::label(finding.outcome), wording::object(finding), finding.message);
        let particulars = wording::particulars(finding).map(|(label, text)| format!("{label}: {text}"));
        let file = finding.origin().filter(|origin| is_file(origin)).zip(finding.line());
        let mut fingerprints = BTreeMap::from([("kubeRehearse/v1".to_owned(), finding.fingerprint.clone())]);
        // GitHub tracks an alert by this one, which its upload action can work out only from a real file.
        if file.is_none() {
            fingerprints.insert("primaryLocationLineHash".into(), finding.fingerprint.clone());
        }
        let related = finding.evidence.iter().skip(1).take(MOST_RELATED).zip(1..);
        let suppression = |it| sarif::Suppression::builder().kind("external").justification(excuse(it)).build();
        sarif::Result::builder()
            .rule_id(finding.code.name())
            .rule_index(self.codes.partition_point(|code| *code < finding.code) as i64)
            .level(level)
            .message(message([title].into_iter().chain(particulars)))
            .locations([self.location(&finding.object, file)])
            .related_locations(Vec::from_iter(related.filter_map(|(evidence, id)| self.related(evidence, id))))
            .partial_fingerprints(fingerprints)
            .suppressions(Vec::from_iter(suppressed.map(suppression)))
            .properties(bag([
                ("outcome", json!(finding.outcome)),
                ("stage", json!(finding.stage)),
                ("certain", json!(finding.certain)),
            ]))
            .build()
    }

    fn related(&self, evidence: &Evidence, id: i64) -> Option<sarif::Location> {
        let origin = evidence.origin.as_ref().filter(|origin| is_file(origin))?;
        let location = self.location(&evidence.object, Some((origin, origin.line)));
        Some(sarif::Location { id: Some(id), message: Some(message([evidence.object.to_string()])), ..location })
    }

    /// Where a result is. GitHub takes none without a file, so an object that has no file gets a
    /// path made of its name.
    fn location(&self, object: &ObjectKey, file: Option<(&FileLocation, usize)>) -> sarif::Location {
        let path = ["cluster", &object.namespace, &object.kind, &object.name].into_iter().filter(|it| !it.is_empty());
        let (uri, line) = file.map_or_else(|| (joined(path), 1), |(origin, line)| (self.uri(&origin.file), line));
        let physical = sarif::PhysicalLocation::builder()
            .artifact_location(sarif::ArtifactLocation::builder().uri(uri).build())
            .region(sarif::Region::builder().start_line(line as i64).build());
        let logical =
            sarif::LogicalLocation::builder().fully_qualified_name(TerminalSafe(object).to_string()).kind("resource");
        sarif::Location::builder().physical_location(physical.build()).logical_locations([logical.build()]).build()
    }

    fn uri(&self, file: &str) -> String {
        let path = Path::new(file).strip_prefix(self.root).unwrap_or(Path::new(file));
        let parts = path.components().filter(|part| !matches!(part, Component::CurDir | Component::RootDir));
        let scheme = if path.is_absolute() { "file:///" } else { "" };
        format!("{scheme}{}", joined(parts.filter_map(|part| part.as_os_str().to_str())))
    }
}

fn is_file(origin: &FileLocation) -> bool {
    *origin.file != *STANDARD_INPUT
}

fn excuse(suppressed: &SuppressedFinding) -> String {
    TerminalSafe(wording::excuse(suppressed)).to_string()
}

fn joined<'a>(segments: impl Iterator<Item = &'a str>) -> String {
    Vec::from_iter(segments.map(|segment| utf8_percent_encode(segment, ESCAPED).to_string())).join("/")
}

/// Joins lines into a message. Even in SARIF's plain text `[a](b)` is a link, so that is broken up.
fn message(lines: impl IntoIterator<Item = String>) -> sarif::Message {
    let text = Vec::from_iter(lines.into_iter().map(|line| TerminalSafe(line).to_string())).join("\n");
    sarif::Message::builder().text(braces_doubled(&text).replace("](", "] (")).build()
}

/// Escapes braces, as a single one starts a placeholder in SARIF.
fn braces_doubled(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

fn bag<const N: usize>(properties: [(&str, Value); N]) -> sarif::PropertyBag {
    let properties = BTreeMap::from(properties.map(|(name, value)| (name.to_owned(), (&value).into())));
    sarif::PropertyBag::builder().additional_properties(properties).build()
}
