//! Asks one binary whether it accepts names, with arguments that end it once it has checked them.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::binary::Binary;
use super::help::word;
use super::{Answer, Kind, Name};
use crate::Result;

pub(super) fn answers(binary: &Binary, names: &BTreeSet<Name>, listed: &BTreeSet<Name>) -> Result<Vec<(Name, Answer)>> {
    let (gates, others): (Vec<&Name>, Vec<&Name>) = names.iter().partition(|(kind, _)| *kind == Kind::Gate);
    let one = |name: &Name| match name {
        _ if listed.contains(name) => Ok(Answer::Accepted),
        (Kind::Plugin, name) => plugin(binary, name),
        (_, name) => flag(binary, name),
    };
    let mut answers: Vec<_> = others.into_par_iter().map(|it| Ok((it.clone(), one(it)?))).collect::<Result<_>>()?;
    let gates = self::gates(binary, gates.iter().map(|(_, name)| name.as_str()))?;
    answers.extend(gates.into_iter().map(|(name, answer)| ((Kind::Gate, name.to_owned()), answer)));
    Ok(answers)
}

/// The word after each `phrase`.
fn named<'a>(output: &'a str, phrase: &'a str) -> impl Iterator<Item = &'a str> {
    output.split(phrase).skip(1).map(word)
}

/// Parsing stops at the first error, so one about the value or about a later flag means that the name is known.
fn flag(binary: &Binary, name: &str) -> Result<Answer> {
    let output = binary.run(&[&format!("--{name}=1"), "--no-such-flag"])?;
    match named(&output, "unknown flag: --").next() {
        Some(unknown) if unknown == name => Ok(Answer::Refused),
        Some("no-such-flag") => Ok(Answer::Accepted),
        None if output.contains("invalid argument") => Ok(Answer::Accepted),
        _ => Err(binary.puzzle(&format!("no answer about --{name}"), &output)),
    }
}

/// With no etcd named, validation fails and lists all its errors.
fn plugin(binary: &Binary, name: &str) -> Result<Answer> {
    let mut answers = Vec::new();
    for flag in ["enable-admission-plugins", "disable-admission-plugins", "admission-control"] {
        let output = binary.run(&["--cert-dir=.", "--advertise-address=192.0.2.1", &format!("--{flag}={name}")])?;
        if !output.contains("--etcd-servers must be specified") {
            return Err(binary.puzzle("validation was not reached", &output));
        }
        let is_refused = output.contains("is unknown") && output.contains(name);
        answers.push(if is_refused { Answer::Refused } else { Answer::Accepted });
    }
    answers.dedup();
    match answers[..] {
        [answer] => Ok(answer),
        _ => Err(format!("{binary}: the admission flags disagree about {name}").into()),
    }
}

/// Sets them all one way and then the other, dropping each gate that an error names until none is left to name.
fn gates<'a>(binary: &Binary, names: impl Iterator<Item = &'a str>) -> Result<BTreeMap<&'a str, Answer>> {
    // The kubelet prints its version before it reads gates, and opens its configuration after.
    let (stop, reached) = match binary.component {
        "kubelet" => ("--config=no-such-file", "no-such-file"),
        _ => ("--version", "Kubernetes v"),
    };
    let mut answers = BTreeMap::from_iter(names.map(|name| (name, Answer::Accepted)));
    for value in [true, false] {
        loop {
            let open = answers.iter().filter(|(_, answer)| **answer == Answer::Accepted);
            let settings = Vec::from_iter(open.map(|(name, _)| format!("{name}={value}")));
            let output = binary.run(&[&format!("--feature-gates={}", settings.join(",")), stop])?;
            let refused = named(&output, "unrecognized feature gate: ").map(|name| (name, Answer::Refused));
            let locked = named(&output, "cannot set feature gate ")
                .filter(|name| output.contains(&format!("{name} to {value}, feature is locked to {}", !value)))
                .map(|name| (name, Answer::Locked(!value)));
            let mut has_learnt = false;
            for (name, answer) in refused.chain(locked) {
                if let Some(slot) = answers.get_mut(name).filter(|slot| **slot == Answer::Accepted) {
                    (*slot, has_learnt) = (answer, true);
                }
            }
            match (has_learnt, output.contains(reached)) {
                (true, _) => {}
                (false, true) => break,
                (false, false) => return Err(binary.puzzle("no answer about gates", &output)),
            }
        }
    }
    Ok(answers)
}
