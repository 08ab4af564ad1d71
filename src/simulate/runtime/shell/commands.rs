//! A simple command: its assignments, its redirections, and what its name stands for.
//!
//! Follows "Simple Commands" and "Redirection" in POSIX's Shell Command Language.

use brush_parser::ast::{
    Assignment, AssignmentName, AssignmentValue, CommandPrefixOrSuffixItem as Item, FunctionBody,
    IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect, SimpleCommand,
};

use super::{CommandResult, ControlJump, ExitStatus, MaybeSkipped, Shell, ShellDialect};
use crate::simulate::runtime::environment::MaybeText;
use crate::simulate::runtime::programs::ProgramError;

/// POSIX has a shell exit when a redirection of one of these fails.
const SPECIAL: [&str; 6] = [".", ":", "eval", "exec", "export", "set"];

impl Shell<'_> {
    pub(super) fn simple(&mut self, command: &SimpleCommand) -> CommandResult {
        let (prefix, suffix) = (command.prefix.iter().flat_map(|it| &it.0), command.suffix.iter().flat_map(|it| &it.0));
        let mut line: Vec<MaybeText> = command.word_or_name.iter().flat_map(|word| self.fields(&word.value)).collect();
        for item in suffix.clone() {
            match item {
                Item::Word(word) => line.extend(self.fields(&word.value)),
                Item::AssignmentWord(assignment, _) => {
                    // The mark tells `export` and its kin that the value is not known.
                    let (name, value) = self.assignment(assignment);
                    line.push(Some(format!("{name}={}", value.as_deref().unwrap_or(super::builtins::UNKNOWN_VALUE))));
                }
                Item::ProcessSubstitution(..) => line.push(Some("/dev/fd/63".into())),
                Item::IoRedirect(_) => {}
            }
        }
        for item in prefix.clone().chain(suffix) {
            if let Item::IoRedirect(redirect) = item
                && let Some(failure) = self.redirect(redirect)
            {
                let is_special = line.first().and_then(Option::as_deref).is_some_and(|name| SPECIAL.contains(&name));
                return if is_special && self.scope.dialect != ShellDialect::Bash {
                    Err(ControlJump::Exit(failure))
                } else {
                    Ok(failure)
                };
            }
        }
        let assignments =
            prefix.filter_map(|item| if let Item::AssignmentWord(it, _) = item { Some(it) } else { None });
        let earlier = (!line.is_empty() && command.prefix.is_some()).then(|| self.scope.variables.clone());
        let (mut names, mut status) = (Vec::new(), ExitStatus::Success);
        for assignment in assignments {
            let (name, value) = self.assignment(assignment);
            status = if value.is_some() { status } else { ExitStatus::Presumed };
            if line.is_empty() {
                self.assign(&name, value)
            } else {
                self.scope.variables.export(&name, value)
            }
            names.push(name);
        }
        let flow = if line.is_empty() { Ok(status) } else { self.call(&line) };
        earlier.iter().for_each(|earlier| names.iter().for_each(|name| self.scope.variables.restore(name, earlier)));
        flow
    }

    fn assignment(&mut self, assignment: &Assignment) -> (String, MaybeText) {
        match (&assignment.name, &assignment.value) {
            (AssignmentName::VariableName(name), AssignmentValue::Scalar(word)) if !assignment.append => {
                (name.clone(), self.text(&word.value))
            }
            (AssignmentName::VariableName(name) | AssignmentName::ArrayElementName(name, _), _) => (name.clone(), None),
        }
    }

    /// Carries out a redirection, and returns its failure if there is one.
    pub(super) fn redirect(&mut self, redirect: &IoRedirect) -> Option<ExitStatus> {
        let (word, appends) = match redirect {
            IoRedirect::File(_, Kind::Read, Target::Filename(word)) => (word, None),
            IoRedirect::File(_, Kind::Write | Kind::Clobber, Target::Filename(word)) => (word, Some(false)),
            IoRedirect::File(_, Kind::Append | Kind::ReadAndWrite, Target::Filename(word)) => (word, Some(true)),
            IoRedirect::OutputAndError(word, appends) => (word, Some(*appends)),
            _ => return None,
        };
        let complaint = match (self.text(&word.value), appends) {
            (None, None) => return None,
            (None, Some(_)) => ProgramError::Undecided(None),
            (Some(path), None) => ProgramError::of(["can't open {}", "{}"], &path)(self.kernel.read(&path).err()?),
            (Some(path), Some(appends)) => {
                let other = if self.scope.dialect == ShellDialect::Dash { "cannot create {}" } else { "{}" };
                ProgramError::of(["can't create {}", other], &path)(self.kernel.write(&path, appends).err()?)
            }
        };
        let shell =
            self.scope.name.clone().filter(|_| matches!(complaint, ProgramError::Refused(..))).unwrap_or_default();
        Some(self.complain(&shell, complaint)).filter(|status| matches!(status, ExitStatus::Failure(_)))
    }

    fn call(&mut self, line: &[MaybeText]) -> CommandResult {
        match line[0].as_ref().and_then(|name| self.scope.functions.get(name)).cloned() {
            Some(function) => self.function(line[0].as_deref().unwrap_or_default(), &function, &line[1..]),
            None => self.command_by_name(line),
        }
    }

    pub(super) fn command_by_name(&mut self, line: &[MaybeText]) -> CommandResult {
        if let Some(flow) = line[0].as_deref().and_then(|name| self.builtin(name, &line[1..])) {
            return flow;
        }
        let ends_the_script = super::spawn::waits_for_ever(line);
        match self.forked(|shell| shell.spawn(line)) {
            Err(_) if !ends_the_script => Ok(ExitStatus::Presumed),
            flow => flow,
        }
    }

    fn function(&mut self, name: &str, function: &FunctionBody, arguments: &[MaybeText]) -> CommandResult {
        let own_name = self.scope.arguments.as_ref().and_then(|it| it.first().cloned()).flatten();
        let arguments = self.scope.arguments.replace([&[own_name], arguments].concat());
        let (locals, variables) = (std::mem::take(&mut self.scope.locals), self.scope.variables.clone());
        let flow = self.returning(name, |shell| shell.redirected(&function.0, function.1.as_ref()));
        self.scope.arguments = arguments;
        std::mem::replace(&mut self.scope.locals, locals)
            .iter()
            .for_each(|name| self.scope.variables.restore(name, &variables));
        flow
    }

    /// Runs something that `return` leaves.
    pub(super) fn returning(&mut self, name: &str, act: impl FnOnce(&mut Self) -> CommandResult) -> CommandResult {
        let before = self.skipped;
        self.scope.callers.push(name.into());
        let flow = act(self);
        self.scope.callers.pop();
        if self.skipped > before && self.skipped < MaybeSkipped::Script {
            if matches!(
                flow,
                Err(ControlJump::Exit(ExitStatus::Success | ExitStatus::Presumed | ExitStatus::Unknown)
                    | ControlJump::HandOver)
            ) {
                self.skip(MaybeSkipped::Script);
            } else {
                self.skipped = before;
            }
            return Ok(ExitStatus::Unknown);
        }
        match flow {
            Err(ControlJump::Return(status)) => Ok(status),
            flow => flow,
        }
    }
}
