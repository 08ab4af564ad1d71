//! The commands that a shell carries out itself.
//!
//! Follows POSIX's "Special Built-In Utilities", and bash(1) for the others.

use super::{CommandResult, ControlJump, ExitStatus, MaybeSkipped, Shell};
use crate::simulate::runtime::environment::MaybeText;
use crate::simulate::runtime::process::ENTER;
use crate::simulate::runtime::programs::ProgramError;
use crate::simulate::runtime::tree::PathState;

/// Stands for a value that is not known. No real argument can hold this character.
pub(super) const UNKNOWN_VALUE: &str = "\0";

impl Shell<'_> {
    /// Runs a built-in command. `None` if the name is a program's.
    pub(super) fn builtin(&mut self, name: &str, arguments: &[MaybeText]) -> Option<CommandResult> {
        let first = arguments.first().and_then(Option::as_deref);
        let names = || arguments.iter().flatten().filter(|word| !word.starts_with('-'));
        let status = match name {
            "printf" if first == Some("-v") => {
                names().take(1).for_each(|name| self.forget_names_in(name));
                ExitStatus::Success
            }
            // It may keep the container alive, or hide its failure.
            "trap"
                if first.is_some_and(|action| action.contains("exec ") || action.contains("exit 0"))
                    && names().skip(1).any(|signal| ["0", "EXIT", "ERR"].contains(&signal.as_str())) =>
            {
                self.skip(MaybeSkipped::Script);
                ExitStatus::Success
            }
            "shopt" => {
                self.scope.has_shell_options = true;
                ExitStatus::Success
            }
            "local" | "declare" | "typeset" if first == Some("-n") => self.unfollowed_script(),
            ":" | "true" | "echo" | "printf" | "pwd" | "trap" | "umask" | "hash" | "alias" => ExitStatus::Success,
            "false" => ExitStatus::Failure(None),
            "test" => ExitStatus::of(self.test(arguments)),
            "[" => ExitStatus::of(self.test(&arguments[..arguments.len().saturating_sub(1)])),
            "exit" => return Some(Err(ControlJump::Exit(self.given_status(arguments)))),
            "return" => return Some(Err(ControlJump::Return(self.given_status(arguments)))),
            "break" | "continue" => {
                self.skip(if arguments.is_empty() { MaybeSkipped::Nothing } else { MaybeSkipped::Function });
                return Some(Err(if name == "break" { ControlJump::Break } else { ControlJump::Continue }));
            }
            "wait" if arguments.is_empty() => return Some(Err(self.hand_over())),
            "wait" | "type" | "ulimit" | "kill" => ExitStatus::Unknown,
            "exec" | "command" if arguments.is_empty() => ExitStatus::Success,
            "exec" => return Some(self.spawn(arguments).and_then(|status| Err(ControlJump::Exit(status)))),
            "command" if first.is_some_and(|it| it.starts_with('-')) => ExitStatus::Unknown,
            "command" => return Some(self.deeper(|shell| shell.command_by_name(arguments))),
            "." | "source" => return Some(self.source(first)),
            "eval" => match arguments.iter().cloned().collect::<Option<Vec<_>>>() {
                Some(words) => return Some(self.script("that eval is given", &words.join(" "))),
                None => self.unfollowed_script(),
            },
            "cd" | "pushd" => self.change_folder(first),
            "popd" => self.change_folder(None),
            "set" => self.set(arguments),
            "shift" => {
                let count = if arguments.is_empty() { Some(1) } else { first.and_then(|it| it.parse().ok()) };
                let rest = self
                    .scope
                    .arguments
                    .as_ref()
                    .zip(count)
                    .and_then(|(all, count): (_, usize)| all.get(count.checked_add(1)?..));
                self.set_arguments(rest.map(<[MaybeText]>::to_vec))
            }
            "export" | "local" | "declare" | "readonly" | "typeset" => {
                names().for_each(|word| self.declare(name, word));
                ExitStatus::Success
            }
            "unset" if !self.kernel.is_tentative => {
                names().for_each(|name| self.scope.variables.unset(name));
                ExitStatus::Success
            }
            "unset" | "read" | "getopts" | "let" | "mapfile" | "readarray" => {
                names().for_each(|word| self.forget_names_in(word));
                ExitStatus::Unknown
            }
            _ => return None,
        };
        Some(Ok(status))
    }

    fn given_status(&self, arguments: &[MaybeText]) -> ExitStatus {
        match (arguments.first(), self.last_status) {
            (None, last) => last,
            (Some(Some(code)), last @ ExitStatus::Failure(_)) if code != "0" => last,
            (Some(code), _) => ExitStatus::of(code.as_ref().map(|code| code == "0")),
        }
    }

    pub(super) fn forget_names_in(&mut self, expression: &str) {
        let names = expression.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|name| !name.is_empty());
        names.for_each(|name| self.scope.variables.set(name, None));
    }

    /// Passes over a script that is not followed. It may have set any variable, and made any file.
    pub(super) fn unfollowed_script(&mut self) -> ExitStatus {
        self.scope.variables.make_all_unknown();
        self.trace.programs += 1;
        ExitStatus::Presumed
    }

    fn source(&mut self, path: Option<&str>) -> CommandResult {
        let text = match path.map(|path| (path, self.kernel.read(path))) {
            Some((path, Err(fault))) => {
                match self.complain(".", ProgramError::of(["can't open '{}'", "{}"], path)(fault)) {
                    failure @ ExitStatus::Failure(_) => return Ok(failure),
                    _ => None,
                }
            }
            Some((path, Ok(found))) => match found.seen {
                PathState::Is(inode) => inode.file().and_then(|file| file.text.clone()).map(|text| (path, text)),
                _ => None,
            },
            None => None,
        };
        match text {
            Some((path, text)) => self.returning("source", |shell| shell.script(path, &text)),
            None => Ok(self.unfollowed_script()),
        }
    }

    fn change_folder(&mut self, folder: Option<&str>) -> ExitStatus {
        let enter = |path: &str| {
            self.kernel.locate(path, true).and_then(|it| self.kernel.check(ENTER, &it.path).map(|()| it.path))
        };
        let (reached, status) = match folder.filter(|it| !it.starts_with('-')).map(|path| (path, enter(path))) {
            Some((_, Ok(path))) => (Some(path), ExitStatus::Success),
            Some((path, Err(fault))) => {
                (None, self.complain("cd", ProgramError::of(["can't cd to {}", "{}"], path)(fault)))
            }
            None => (None, ExitStatus::Presumed),
        };
        if !matches!(status, ExitStatus::Failure(_)) {
            self.kernel.working_folder = reached.filter(|_| !self.kernel.is_tentative);
        }
        status
    }

    fn set(&mut self, arguments: &[MaybeText]) -> ExitStatus {
        let rest = self.options(arguments).1;
        let has_operands = !rest.is_empty() || arguments.last().is_some_and(|last| last.as_deref() == Some("--"));
        if has_operands { self.set_arguments(Some(rest.to_vec())) } else { ExitStatus::Success }
    }

    /// Takes in the options of `set`, or of a shell's command line. Returns whether `-c` is one, and the operands.
    pub(super) fn options<'w>(&mut self, mut words: &'w [MaybeText]) -> (bool, &'w [MaybeText]) {
        let mut has_script = false;
        while let [Some(word), rest @ ..] = words
            && word.starts_with(['-', '+'])
        {
            words = rest;
            if word == "--" || word == "-" {
                break;
            }
            let letters = if word.starts_with("--") { "" } else { &word[1..] };
            let long = if letters.contains('o') { words.split_off_first().and_then(Option::as_deref) } else { None };
            let long = long.unwrap_or_default();
            let is_on = word.starts_with('-') && !self.kernel.is_tentative;
            if letters.contains('e') || long == "errexit" {
                self.scope.exits_on_error = is_on || (word.starts_with('-') && self.scope.exits_on_error);
            }
            if long == "pipefail" {
                self.scope.has_pipefail = is_on;
            }
            // With `set -a`, a child gets variables that we take to be the script's own.
            self.scope.variables.is_open |= letters.contains('a') || long == "allexport";
            has_script |= letters.contains('c');
        }
        (has_script, words)
    }

    fn set_arguments(&mut self, arguments: Option<Vec<MaybeText>>) -> ExitStatus {
        let own_name = self.scope.arguments.as_ref().and_then(|it| it.first().cloned()).flatten();
        self.scope.arguments =
            arguments.filter(|_| !self.kernel.is_tentative).map(|rest| [vec![own_name], rest].concat());
        ExitStatus::Success
    }

    fn declare(&mut self, keyword: &str, word: &str) {
        let (name, given) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        if keyword == "local" {
            self.scope.locals.push(name.into());
        }
        if let Some(value) = given.or((keyword == "local").then_some("")) {
            self.assign(name, (value != UNKNOWN_VALUE).then(|| value.into()));
        }
        if let Some(value) = self.scope.variables.get(name).filter(|_| keyword == "export") {
            self.scope.variables.export(name, value);
        }
    }
}
