//! Finds the remedies for a change's findings, and keeps those that another rehearsal confirms.

mod object_edits;
mod proof;
pub(crate) mod write;

use std::collections::HashSet;

use self::proof::{RemedyCandidates, RemedyProver};
use crate::check::Check;
use crate::error::Error;
use crate::model::cluster::world::World;
use crate::model::result::finding::Finding;
use crate::model::result::fix_plan::FixPlan;
use crate::model::result::remedy::{EditAction, Remedy, RemedyEdit};
use crate::model::result::report::SCHEMA;

/// A remedy may uncover a finding that has a remedy of its own.
const MOST_ROUNDS: usize = 3;

/// What the user allows `fix` to do.
#[derive(Clone, Copy)]
pub(crate) struct FixOptions {
    pub(crate) allows_weakening: bool,
    /// Whether only remedies that can be written into the input's files count.
    pub(crate) edits_files: bool,
}

/// Finds and proves the remedies. Returns them with the World whose objects they edit.
pub(crate) fn plan(check: &Check, options: FixOptions) -> Result<(FixPlan, World), Error> {
    let (session, mut change) = check.prepare()?;
    change.seeks_remedies = true;
    let applied = change.with_manifests(session.world())?;
    let mut prover = RemedyProver::new(session, change)?;
    let original = prover.report()?.findings;

    apply_remedy_edits(&mut prover, options, false)?;
    let safe = prover.save();
    apply_remedy_edits(&mut prover, options, true)?;
    let held_back = if options.allows_weakening { Vec::new() } else { prover.go_back(safe)? };

    let levels = prover.take_levels();
    let is_in_scope = |remedy: &Remedy| {
        let is_its = |edit: &RemedyEdit| check.scope.namespace.as_ref().is_none_or(|name| *edit.object.name == **name);
        check.scope.selector.is_none() && remedy.edits.first().is_some_and(is_its)
    };
    let wanted = levels.candidates.into_iter().filter(|all| all.first().is_some_and(is_in_scope));
    let proposals =
        wanted.filter_map(|all| admissible(&mut prover, RemedyCandidates::new(Vec::new(), all), options)).collect();
    prover.prove(proposals)?;
    prover.leave_deletions()?;

    let report = prover.report()?;
    let left: HashSet<_> = report.findings.iter().map(proof::identity).collect();
    let is_cleared = |it: &Finding| !it.outcome.is_warning() && !left.contains(&proof::identity(it));
    let cleared = original.into_iter().filter(is_cleared).collect();
    let (remedies, mut rejected) = prover.finish();
    rejected.retain(|(clears, _)| {
        clears.is_empty() || !remedies.iter().any(|it| it.clears.iter().any(|one| clears.contains(one)))
    });
    let object_edits = object_edits::of(remedies.iter().flat_map(|offer| &offer.remedy.edits), &applied);
    let rejected = rejected.into_iter().map(|(_, rejection)| rejection).collect();
    Ok((
        FixPlan { schema: SCHEMA, remedies, held_back, rejected, cleared, notes: levels.notes, report, object_edits },
        applied,
    ))
}

/// Tries the remedies that weaken nothing, or else all that are left.
fn apply_remedy_edits(prover: &mut RemedyProver<'_>, options: FixOptions, may_weaken: bool) -> Result<(), Error> {
    for _ in 0..MOST_ROUNDS {
        let mut proposals = RemedyCandidates::for_findings(&prover.report()?.findings);
        for proposal in &mut proposals {
            proposal.candidates.retain(|remedy| (may_weaken || remedy.weakens.is_none()) && !prover.has_tried(remedy));
        }
        let proposals: Vec<_> = proposals.into_iter().filter_map(|it| admissible(prover, it, options)).collect();
        if proposals.is_empty() {
            break;
        }
        prover.prove(proposals)?;
    }
    Ok(())
}

/// Rejects the candidates that cannot be written where the user asked. `None` if that leaves none.
fn admissible(
    prover: &mut RemedyProver<'_>,
    mut proposal: RemedyCandidates,
    options: FixOptions,
) -> Option<RemedyCandidates> {
    let is_out_of_reach = |remedy: &mut Remedy| {
        // A live object follows its file.
        let has_a_file =
            |edit: &RemedyEdit| remedy.edits.iter().any(|it| it.object == edit.object && write::file_of(it).is_some());
        let needs_none = |edit: &RemedyEdit| matches!(edit.action, EditAction::Create(_) | EditAction::Delete(_));
        options.edits_files && !remedy.edits.iter().all(|edit| needs_none(edit) || has_a_file(edit))
    };
    let unwritable: Vec<Remedy> = proposal.candidates.extract_if(.., is_out_of_reach).collect();
    for (number, remedy) in unwritable.iter().enumerate() {
        prover.reject(&proposal, remedy, (number == 0).then(|| "the object is in no file; use --out".into()));
    }
    (!proposal.candidates.is_empty()).then_some(proposal)
}
