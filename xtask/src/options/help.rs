//! Reads the names that `--help` lists.

use std::collections::BTreeSet;

use super::{Kind, Name};

/// The word that `text` starts with.
pub(super) fn word(text: &str) -> &str {
    text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_' | '.')).next().unwrap_or_default()
}

pub(super) fn names(help: &str) -> BTreeSet<Name> {
    let mut names = BTreeSet::new();
    for line in help.lines() {
        // A flag starts in a fixed column, after its short form. Descriptions name flags further right.
        let flag = line.get(6..).filter(|_| line.starts_with("      ") || line.starts_with("  -"));
        if let Some(flag) = flag.and_then(|rest| rest.strip_prefix("--")).map(word) {
            names.insert((Kind::Flag, flag.replace('_', "-")));
            if flag == "enable-admission-plugins"
                && let Some((_, list)) = line.split_once("list of admission plugins: ")
            {
                let plugins = list.split('.').next().unwrap_or_default().split(", ");
                names.extend(plugins.map(|plugin| (Kind::Plugin, plugin.to_owned())));
            }
        } else if let Some((gate, _)) = line.trim().trim_start_matches("kube:").split_once("=true|false (") {
            names.insert((Kind::Gate, gate.to_owned()));
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_that_a_description_names_is_not_listed() {
        let help = "  -v, --v Level  see
                 --other
      --log_dir string
                 kube:A=true|false (BETA - default=true)
      --enable-admission-plugins strings  (B). Comma-delimited list of admission plugins: B, C. The order";
        let names = Vec::from_iter(names(help).into_iter().map(|(_, name)| name));
        assert_eq!(names, ["enable-admission-plugins", "log-dir", "v", "A", "B", "C"]);
    }
}
