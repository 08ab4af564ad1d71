//! `kube-rehearse explain`.

use std::collections::BTreeSet;
use std::process::ExitCode;

use super::scenario::ScenarioArgs;
use crate::check::Check;
use crate::error::Error;
use crate::model::cluster::target::NamedObject;
use crate::model::k8s::object::ObjectKey;
use crate::model::result::finding::{Code, Finding, Stage};
use crate::model::result::report::Report;
use crate::rehearse::explain::trace::Traces;
use crate::report::{history, node, reference, trace, unjudged};
use crate::text::plural::listed;

/// The arguments of `explain`.
#[derive(clap::Args)]
pub(super) struct ExplainArgs {
    /// A finding code such as image-runs-as-root, a workload such as deployment/cart, or node/NAME [default: list the codes]
    #[arg(value_name = "CODE|KIND/NAME")]
    subject: Option<String>,

    /// List a workload's revisions, what differs, and whether each would start
    #[arg(long, requires = "subject")]
    history: bool,

    #[command(flatten)]
    scenario: ScenarioArgs,
}

pub(super) fn run(args: &ExplainArgs, offline: bool) -> Result<ExitCode, Error> {
    let Some(subject) = &args.subject else {
        super::print(|out| {
            Code::ALL.iter().try_for_each(|&code| writeln!(out, "{code:<26} {}", reference::gist(code)))
        })?;
        return Ok(ExitCode::SUCCESS);
    };
    if !subject.contains('/') && !args.history {
        return explain_code(subject).map(|()| ExitCode::SUCCESS);
    }
    let target = NamedObject::parse(subject, None)
        .ok_or_else(|| Error::new(format!("{subject:?} is neither a finding code nor KIND/NAME")))?;
    let mut check = args.scenario.check(&args.scenario.access.config()?, offline)?;
    check.scope.selector = None;
    check.scope.namespace = target.namespace.clone().or(check.scope.namespace);
    explain_object(
        &check,
        NamedObject { namespace: check.scope.namespace.clone(), wants_history: args.history, ..target },
    )?;
    Ok(ExitCode::SUCCESS)
}

fn explain_code(name: &str) -> Result<(), Error> {
    let code = Code::ALL.iter().find(|code| code.name().eq_ignore_ascii_case(name));
    let code =
        code.ok_or_else(|| Error::new(format!("{name:?} is not a finding code; `kube-rehearse explain` lists them")))?;
    super::print(|out| writeln!(out, "{code}\n\n{}", reference::section(*code)))
}

fn explain_object(check: &Check, target: NamedObject) -> Result<(), Error> {
    let (report, traces) = check.follow(Some(&target))?;
    // The object may be in what was not read, and so may whatever would refuse it.
    let is_unjudged = |it: &&Finding| it.stage == Stage::Input;
    let unjudged = Vec::from_iter(report.findings.iter().filter(is_unjudged));
    match write_traces(target, traces, &report) {
        Ok(shown) => super::print(|out| unjudged::write(&unjudged, &shown, out)),
        Err(error) if unjudged.is_empty() => Err(error),
        Err(error) => {
            let names = listed(unjudged.iter().map(|it| format!("{} [{}]", it.object, it.code)), 3);
            Err(Error::new(format!("{error}; some of the input was not judged: {names}")))
        }
    }
}

/// Prints what was traced of a workload or a node, with its findings, and returns its key.
fn write_traces(target: NamedObject, traces: Traces, report: &Report) -> Result<ObjectKey, Error> {
    if target.is_node() {
        let node = ObjectKey::built_in("Node", "", &target.name);
        let reach = traces.of_node.ok_or_else(|| Error::new(format!("the input has no {node}")))?;
        return super::print(|out| node::write(&node, &reach, report, out)).map(|()| node);
    }
    let owners: BTreeSet<&ObjectKey> = traces.of_workloads.iter().map(|trace| &trace.owner).collect();
    let place = target.namespace.map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
    let Some(&owner) = owners.first() else {
        return Err(Error::new(format!("the input has no workload {}/{}{place}", target.kind, target.name)));
    };
    if owners.len() > 1 {
        return Err(Error::new(format!("pass --namespace to choose among {}", listed(owners.iter(), owners.len()))));
    } else if target.wants_history && traces.revisions.is_empty() {
        return Err(Error::new(format!("the input has no ReplicaSets or ControllerRevisions of {owner}")));
    } else if target.wants_history {
        super::print(|out| history::write(&traces.revisions, report, out))?;
    } else {
        super::print(|out| trace::write(&traces.of_workloads, report, out))?;
    }
    Ok(owner.clone())
}
