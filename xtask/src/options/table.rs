//! Folds the answers into rows, and writes them as TOML.

use std::collections::BTreeMap;

use super::leads::Leads;
use super::{Answer, COMPONENTS, History, Kind, RELEASES};

const HEADER: &str = "\
# Written by `cargo xtask options` from real binaries. Do not edit. Numbers are minor versions: 25 is 1.25.
# A row with no `components` holds for all four.
# accepted: `last` is the last binary to take the names and `refused` the first not to; `back` takes them again.
#           With no `refused`, the row only says that a binary outlasts what documented.toml says.
# locked: the gates can only be `to`, in each binary from `first` to `last`.
";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Row {
    Accepted { last: u16, kind: Kind, refused: Option<u16>, back: Option<u16> },
    Locked { first: u16, last: u16, to: bool },
}

fn rows(kind: Kind, answers: &[(u16, Answer)], is_documented: bool) -> Vec<Row> {
    let mut rows = Vec::new();
    for (at, &(last, _)) in answers.iter().enumerate().filter(|(_, (_, answer))| *answer != Answer::Refused) {
        match answers[at + 1..] {
            [(refused, Answer::Refused), ref later @ ..] => {
                let back = later.iter().find(|(_, answer)| *answer != Answer::Refused).map(|(minor, _)| *minor);
                rows.push(Row::Accepted { last, kind, refused: Some(refused), back });
            }
            [] if is_documented => rows.push(Row::Accepted { last, kind, refused: None, back: None }),
            _ => {}
        }
    }
    for run in answers.chunk_by(|a, b| a.1 == b.1) {
        if let (Some(&(first, Answer::Locked(to))), Some(&(last, _))) = (run.first(), run.last()) {
            rows.push(Row::Locked { first, last, to });
        }
    }
    rows
}

/// `histories` is in the order of `COMPONENTS`.
pub(super) fn render(histories: &[History], leads: &Leads) -> String {
    let mut holders: BTreeMap<(Row, &str), Vec<&str>> = BTreeMap::new();
    for (component, history) in COMPONENTS.into_iter().zip(histories) {
        for (name, answers) in history {
            for row in rows(name.0, answers, leads.can_contradict(component, name)) {
                holders.entry((row, &name.1)).or_default().push(component);
            }
        }
    }
    let mut grouped: BTreeMap<(Row, Vec<&str>), Vec<&str>> = BTreeMap::new();
    for ((row, name), components) in holders {
        grouped.entry((row, components)).or_default().push(name);
    }
    let mut text =
        format!("{HEADER}\n{}", list("binaries", &RELEASES.map(|(minor, patch)| format!("1.{minor}.{patch}"))));
    for ((row, components), names) in grouped {
        text += &match row {
            Row::Accepted { last, kind, refused, back } => {
                let field = |key, value: Option<u16>| value.map(|it| format!("{key} = {it}\n")).unwrap_or_default();
                let kind = format!("{kind:?}").to_lowercase();
                format!(
                    "\n[[accepted]]\nkind = {kind:?}\nlast = {last}\n{}{}",
                    field("refused", refused),
                    field("back", back)
                )
            }
            Row::Locked { first, last, to } => format!("\n[[locked]]\nto = {to}\nfirst = {first}\nlast = {last}\n"),
        };
        if components != COMPONENTS {
            text += &list("components", &components);
        }
        text += &list("names", &names);
    }
    text
}

fn list(key: &str, items: &[impl AsRef<str>]) -> String {
    const WIDTH: usize = 120;
    let items = Vec::from_iter(items.iter().map(|item| format!("{:?}", item.as_ref())));
    let line = format!("{key} = [{}]\n", items.join(", "));
    if line.len() <= WIDTH {
        return line;
    }
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut().filter(|line| line.len() + item.len() + 2 <= WIDTH) {
            Some(line) => *line += &format!(" {item},"),
            None => lines.push(format!("  {item},")),
        }
    }
    format!("{key} = [\n{}\n]\n", lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_counts_only_after_an_acceptance() {
        let (kind, locked) = (Kind::Gate, Answer::Locked(true));
        let answers =
            [(17, Answer::Refused), (18, locked), (20, locked), (21, Answer::Refused), (23, Answer::Accepted)];
        let removal = Row::Accepted { last: 20, kind, refused: Some(21), back: Some(23) };
        assert_eq!(rows(kind, &answers, false), [removal, Row::Locked { first: 18, last: 20, to: true }]);
    }
}
