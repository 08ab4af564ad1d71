//! Expands words: quotes, variables, a few command substitutions, and globs.
//!
//! Follows "Word Expansions" in POSIX's Shell Command Language, and bash(1) for substrings and `FUNCNAME`.

use brush_parser::word::{Parameter, ParameterExpr as Expr, ParameterTestType, SpecialParameter, WordPiece};
use glob::Pattern;

use super::{ExitStatus, Shell, parse};
use crate::simulate::runtime::environment::MaybeText;
use crate::simulate::runtime::kernel::{Errno, FileDenial, ResolvedPath, SyscallError};
use crate::simulate::runtime::tree::PathState;
use crate::text::linux_path::parent;

/// Trimming by a pattern tries each length.
const LONGEST_TRIMMED: usize = 1024;
/// The most bytes that all the words of one run may expand to.
const MOST_EXPANDED: usize = 8 << 20;

/// A stretch of an expanded word.
enum WordPart {
    Quoted(String),
    /// Written out in the script, so it is a glob but is not split.
    Bare(String),
    Expanded(String),
    /// Between two of the arguments in `"$@"`.
    ArgumentBreak,
}

impl Shell<'_> {
    /// Expands a word to one value, as in an assignment.
    pub(super) fn text(&mut self, word: &str) -> MaybeText {
        Some(self.parts(word)?.iter().map(WordPart::text).collect())
    }

    /// Expands a word, and splits it into fields. A word that is not known counts as one field.
    pub(super) fn fields(&mut self, word: &str) -> Vec<MaybeText> {
        if self.afford(0).is_none() {
            return vec![None];
        }
        if let Some(arguments) = self.scope.arguments.as_ref().filter(|_| matches!(word, "\"$@\"" | "\"${@}\"")) {
            let arguments = Vec::from_iter(arguments.iter().skip(1).cloned());
            let bytes = arguments.iter().map(|it| size_of::<MaybeText>() + it.as_ref().map_or(0, String::len)).sum();
            return self.afford(bytes).map_or(vec![None], |()| arguments);
        }
        let Some(parts) = self.parts(word) else { return vec![None] };
        // Each as it is, and as a pattern.
        let mut fields: Vec<Option<(String, String)>> = vec![None];
        let separators = self.scope.variables.get("IFS").flatten().unwrap_or(" \t\n".into());
        for part in &parts {
            let splits = matches!(part, WordPart::Expanded(_) | WordPart::ArgumentBreak);
            let is_a_cut = |it: char| matches!(part, WordPart::ArgumentBreak) || (splits && separators.contains(it));
            for (number, text) in part.text().split(is_a_cut).enumerate() {
                fields.extend((number > 0).then_some(None));
                if let Some(field) = fields.last_mut().filter(|_| !(splits && text.is_empty())) {
                    let (plain, pattern) = field.get_or_insert_default();
                    *plain += text;
                    *pattern += &if matches!(part, WordPart::Quoted(_)) { Pattern::escape(text) } else { text.into() };
                }
            }
        }
        let fields = Vec::from_iter(fields.into_iter().flatten());
        if self.afford(fields.len() * size_of::<MaybeText>()).is_none() {
            return vec![None];
        }
        fields.into_iter().flat_map(|(plain, pattern)| self.globbed(plain, &pattern)).collect()
    }

    /// Counts bytes against the limit, past which no word is known. A few lines can double their words again and again.
    fn afford(&mut self, bytes: usize) -> Option<()> {
        self.expanded += bytes;
        if self.expanded > MOST_EXPANDED {
            self.leave_undecided(format!("the script's words expand past the limit of {} MiB", MOST_EXPANDED >> 20));
        }
        (self.expanded <= MOST_EXPANDED).then_some(())
    }

    /// Expands a glob. Only a pattern in the last name is followed.
    fn globbed(&self, plain: String, pattern: &str) -> Vec<MaybeText> {
        let has_braces = pattern.split_once('{').is_some_and(|(_, rest)| rest.contains(',') || rest.contains(".."));
        if !has_braces
            && (Pattern::escape(&plain) == pattern
                || Pattern::new(pattern).is_err()
                || !plain.contains(['*', '?', '[']))
        {
            return vec![Some(plain)];
        }
        let folder = &plain[..plain.rfind('/').map_or(0, |end| end + 1)];
        let listed = self.kernel.read(if folder.is_empty() { "." } else { folder });
        let is_one_folder = !has_braces && !folder.contains(['*', '?', '[']);
        let unmatched = |plain| vec![(!self.scope.has_shell_options).then_some(plain)];
        if is_one_folder && matches!(listed, Err(SyscallError::Refused(FileDenial { errno: Errno::Access, .. }))) {
            return unmatched(plain);
        }
        let is_plain = |it: &ResolvedPath| {
            let is_whole = self.kernel.tree.get(&format!("{}/\0", it.path)) == PathState::Absent
                && !self.may_have_appeared(&it.path);
            is_whole && is_one_folder
        };
        let (Some(listed), Ok(pattern)) = (listed.ok().filter(is_plain), Pattern::new(pattern)) else {
            return vec![None];
        };
        let inside = self.kernel.tree.beneath(&listed.path);
        let names = inside.iter().filter(|path| parent(path) == listed.path).map(|path| &path[listed.path.len() + 1..]);
        let paths = names.filter(|name| !name.starts_with('.')).map(|name| format!("{folder}{name}"));
        let matching: Vec<MaybeText> = paths.filter(|path| pattern.matches(path)).map(Some).collect();
        if matching.is_empty() { unmatched(plain) } else { matching }
    }

    pub(super) fn matches(&mut self, value: Option<&str>, pattern: &str) -> Option<bool> {
        Some(pattern == "*" || self.pattern(pattern)?.matches(value?))
    }

    fn pattern(&mut self, word: &str) -> Option<Pattern> {
        let escaped = |part: &WordPart| {
            if let WordPart::Quoted(text) = part { Pattern::escape(text) } else { part.text().into() }
        };
        let pattern: String = self.parts(word)?.iter().map(escaped).collect();
        // Character classes and bash's extended patterns would be taken for plain text.
        (!pattern.contains("[:") && !pattern.contains("[^") && !pattern.contains('('))
            .then(|| Pattern::new(&pattern).ok())?
    }

    fn parts(&mut self, word: &str) -> Option<Vec<WordPart>> {
        let mut parts = Vec::new();
        parse::pieces(word)?.iter().try_for_each(|piece| self.expand(piece, false, &mut parts))?;
        Some(parts)
    }

    fn expand(&mut self, piece: &WordPiece, is_quoted: bool, parts: &mut Vec<WordPart>) -> Option<()> {
        let expanded = if is_quoted { WordPart::Quoted } else { WordPart::Expanded };
        let part = match piece {
            WordPiece::Text(text) if !is_quoted => WordPart::Bare(text.clone()),
            WordPiece::Text(text) | WordPiece::SingleQuotedText(text) => WordPart::Quoted(text.clone()),
            WordPiece::EscapeSequence(text) => WordPart::Quoted(text.get(1..)?.trim_matches('\n').into()),
            WordPiece::DoubleQuotedSequence(inner) => {
                parts.push(WordPart::Quoted(String::new()));
                return inner.iter().try_for_each(|it| self.expand(&it.piece, true, parts));
            }
            WordPiece::ParameterExpansion(Expr::Parameter {
                parameter: Parameter::Special(SpecialParameter::AllPositionalParameters { concatenate: false }),
                ..
            }) if is_quoted => {
                self.scope.arguments.as_ref()?;
                for (number, argument) in self.fields("\"$@\"").into_iter().enumerate() {
                    parts.extend(
                        (number > 0)
                            .then_some(WordPart::ArgumentBreak)
                            .into_iter()
                            .chain([WordPart::Quoted(argument?)]),
                    );
                }
                return Some(());
            }
            WordPiece::ParameterExpansion(expression) => expanded(self.expression(expression)?),
            WordPiece::CommandSubstitution(command) | WordPiece::BackquotedCommandSubstitution(command) => {
                expanded(self.output(command)?)
            }
            _ => return None,
        };
        self.afford(part.text().len())?;
        parts.push(part);
        Some(())
    }

    fn expression(&mut self, expression: &Expr) -> MaybeText {
        let is_missing = |value: &Option<String>, test: &ParameterTestType| {
            value.as_ref().is_none_or(|value| value.is_empty() && matches!(test, ParameterTestType::UnsetOrNull))
        };
        match expression {
            Expr::Parameter { parameter, indirect: false }
            | Expr::IndicateErrorIfNullOrUnset { parameter, indirect: false, .. } => {
                Some(self.parameter(parameter)?.unwrap_or_default())
            }
            Expr::UseDefaultValues { parameter, indirect: false, test_type, default_value }
            | Expr::AssignDefaultValues { parameter, indirect: false, test_type, default_value } => {
                let mut value = self.parameter(parameter)?;
                if is_missing(&value, test_type) {
                    value = self.text(default_value.as_deref().unwrap_or_default());
                    if let (Expr::AssignDefaultValues { .. }, Parameter::Named(name)) = (expression, parameter) {
                        self.assign(name, value.clone());
                    }
                }
                value
            }
            Expr::UseAlternativeValue { parameter, indirect: false, test_type, alternative_value } => {
                let is_unused = is_missing(&self.parameter(parameter)?, test_type);
                self.text(alternative_value.as_deref().filter(|_| !is_unused).unwrap_or_default())
            }
            Expr::RemoveSmallestPrefixPattern { parameter, indirect: false, pattern } => {
                self.trimmed(parameter, pattern, true, false)
            }
            Expr::RemoveLargestPrefixPattern { parameter, indirect: false, pattern } => {
                self.trimmed(parameter, pattern, true, true)
            }
            Expr::RemoveSmallestSuffixPattern { parameter, indirect: false, pattern } => {
                self.trimmed(parameter, pattern, false, false)
            }
            Expr::RemoveLargestSuffixPattern { parameter, indirect: false, pattern } => {
                self.trimmed(parameter, pattern, false, true)
            }
            Expr::ParameterLength { parameter: Parameter::NamedWithAllIndices { name, .. }, .. }
                if name == "FUNCNAME" =>
            {
                Some((self.scope.callers.len() + 1).to_string())
            }
            Expr::Substring { parameter, indirect: false, offset, length } => {
                let length = length.as_ref().map_or(Some(usize::MAX), |it| it.value.parse().ok())?;
                Some(
                    self.parameter(parameter)?
                        .unwrap_or_default()
                        .chars()
                        .skip(offset.value.parse().ok()?)
                        .take(length)
                        .collect(),
                )
            }
            _ => None,
        }
    }

    /// A parameter's value, if that is known. The inner `None` is for one that is unset.
    fn parameter(&self, parameter: &Parameter) -> Option<Option<String>> {
        let known = |value: Option<MaybeText>| value.map_or(Some(None), |text| text.map(Some));
        let arguments = self.scope.arguments.as_ref();
        Some(Some(match parameter {
            Parameter::Named(name) if name == "PWD" => self.working_folder()?,
            Parameter::Named(name) if name == "UID" || name == "EUID" => self.kernel.process.uid.to_string(),
            Parameter::NamedWithIndex { name, index } if name == "FUNCNAME" => {
                self.scope.callers.iter().rev().map(String::as_str).chain(["main"]).nth(index.parse().ok()?)?.into()
            }
            Parameter::Named(name) => return known(self.scope.variables.get(name)),
            Parameter::Positional(number) => return known(arguments?.get(*number as usize).cloned()),
            Parameter::Special(SpecialParameter::ShellName) => arguments?.first()?.clone()?,
            Parameter::Special(SpecialParameter::PositionalParameterCount) => (arguments?.len() - 1).to_string(),
            Parameter::Special(SpecialParameter::AllPositionalParameters { .. }) => {
                arguments?.iter().skip(1).cloned().collect::<Option<Vec<_>>>()?.join(" ")
            }
            Parameter::Special(SpecialParameter::LastExitStatus) => match self.last_status {
                ExitStatus::Success => "0".into(),
                ExitStatus::Failure(_) => "1".into(),
                _ => return None,
            },
            _ => return None,
        }))
    }

    fn working_folder(&self) -> MaybeText {
        self.kernel.working_folder.as_ref().map(|folder| if folder.is_empty() { "/".into() } else { folder.clone() })
    }

    fn trimmed(
        &mut self,
        parameter: &Parameter,
        pattern: &Option<String>,
        from_start: bool,
        longest: bool,
    ) -> MaybeText {
        let value =
            Some(self.parameter(parameter)?.unwrap_or_default()).filter(|value| value.len() <= LONGEST_TRIMMED)?;
        let pattern = self.pattern(pattern.as_deref()?)?;
        let mut cuts: Vec<usize> = value.char_indices().map(|(at, _)| at).chain([value.len()]).collect();
        if from_start == longest {
            cuts.reverse();
        }
        let mut halves =
            cuts.into_iter().map(|at| value.split_at(at)).map(|(a, b)| if from_start { (a, b) } else { (b, a) });
        Some(halves.find(|(removed, _)| pattern.matches(removed)).map_or(&*value, |(_, kept)| kept).into())
    }

    /// What a command prints, for the few that scripts find their user and their paths by.
    fn output(&mut self, command: &str) -> MaybeText {
        let (name, argument) = command.trim().split_once(' ').unwrap_or((command.trim(), ""));
        let process = &self.kernel.process;
        match (name.rsplit('/').next()?, argument.trim()) {
            ("id", "-u") => Some(process.uid.to_string()),
            ("id", "-g") => Some(process.gid.to_string()),
            ("whoami", "") | ("id", "-un" | "-nu") => {
                let mut accounts = self.kernel.tree.image.records("/etc/passwd");
                let name =
                    accounts.find(|fields| fields[2].parse() == Ok(process.uid)).map(|fields| fields[0].to_owned());
                name.or_else(|| (process.uid != 0).then(String::new))
            }
            ("pwd", "") => self.working_folder(),
            (program @ ("dirname" | "basename"), argument) => {
                let [Some(path)] = &self.fields(argument)[..] else { return None };
                let (folder, name) = path.trim_end_matches('/').rsplit_once('/').unwrap_or((".", path));
                Some(
                    if program == "basename" {
                        name
                    } else if folder.is_empty() {
                        "/"
                    } else {
                        folder
                    }
                    .into(),
                )
            }
            _ => None,
        }
    }
}

impl WordPart {
    fn text(&self) -> &str {
        match self {
            Self::Quoted(text) | Self::Bare(text) | Self::Expanded(text) => text,
            Self::ArgumentBreak => " ",
        }
    }
}
