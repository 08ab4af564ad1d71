//! Lists, pipelines, branches and loops.
//!
//! Follows "Pipelines", "Lists" and "Compound Commands" in POSIX's Shell Command Language.

use std::rc::Rc;

use brush_parser::ast::{
    AndOr, AndOrList, CaseClauseCommand, CaseItemPostAction, Command, CompoundCommand, CompoundList, ForClauseCommand,
    Pipeline, RedirectList, SeparatorOperator,
};

use super::{CommandResult, ControlJump, ExitStatus, MaybeSkipped, Shell, parse};

/// The condition and the body of one branch of an `if`. The `else` branch has no condition.
type IfBranch<'a> = (Option<&'a CompoundList>, &'a CompoundList);

impl Shell<'_> {
    pub(super) fn script(&mut self, name: &str, text: &str) -> CommandResult {
        match parse::script(text) {
            Ok(program) => program.complete_commands.iter().try_fold(ExitStatus::Success, |_, list| self.list(list)),
            Err(why) => {
                self.leave_undecided(format!("the script {name} {why}"));
                Ok(self.unfollowed_script())
            }
        }
    }

    pub(super) fn list(&mut self, list: &CompoundList) -> CommandResult {
        list.0.iter().try_fold(ExitStatus::Success, |_, item| match item.1 {
            SeparatorOperator::Sequence => self.chain(&item.0),
            SeparatorOperator::Async => {
                self.in_subshell(|shell| shell.chain(&item.0));
                Ok(ExitStatus::Success)
            }
        })
    }

    fn chain(&mut self, chain: &AndOrList) -> CommandResult {
        let link = |shell: &mut Self, pipeline: &Pipeline, number: usize| match number == chain.additional.len() {
            true => shell.pipeline(pipeline),
            false => shell.asked(|shell| shell.pipeline(pipeline)),
        };
        let mut status = link(self, &chain.first, 0)?;
        for (next, number) in chain.additional.iter().zip(1..) {
            status = match (next, status) {
                (AndOr::And(pipeline), ExitStatus::Success | ExitStatus::Presumed)
                | (AndOr::Or(pipeline), ExitStatus::Failure(_)) => match link(self, pipeline, number)? {
                    ExitStatus::Success if status == ExitStatus::Presumed => ExitStatus::Presumed,
                    status => status,
                },
                (AndOr::And(pipeline), ExitStatus::Unknown) => self.perhaps(|shell| link(shell, pipeline, number)),
                (AndOr::Or(pipeline), ExitStatus::Unknown | ExitStatus::Presumed) => {
                    self.perhaps(|shell| link(shell, pipeline, number));
                    status
                }
                _ => status,
            };
        }
        self.last_status = status;
        Ok(status)
    }

    fn asked(&mut self, act: impl FnOnce(&mut Self) -> CommandResult) -> CommandResult {
        let was_asked = std::mem::replace(&mut self.scope.is_asked, true);
        let flow = act(self);
        self.scope.is_asked = was_asked;
        flow
    }

    fn pipeline(&mut self, pipeline: &Pipeline) -> CommandResult {
        let run = |shell: &mut Self| match &pipeline.seq[..] {
            [only] => shell.command(only),
            several => Ok(several.iter().fold(ExitStatus::Success, |earlier, command| {
                let status = shell.in_subshell(|shell| shell.command(command));
                if shell.scope.has_pipefail
                    && earlier != ExitStatus::Success
                    && !matches!(status, ExitStatus::Failure(_))
                {
                    earlier
                } else {
                    status
                }
            })),
        };
        self.last_status =
            if pipeline.bang { ExitStatus::of(self.asked(run)?.truth().map(|holds| !holds)) } else { run(self)? };
        // A block's own commands have had their turn under `set -e`.
        let is_a_block = matches!(&pipeline.seq[..], [Command::Compound(inner, None)] if !matches!(inner, CompoundCommand::Subshell(_)));
        match self.last_status {
            status @ ExitStatus::Failure(_)
                if self.scope.exits_on_error && !(self.scope.is_asked || pipeline.bang || is_a_block) =>
            {
                Err(ControlJump::Exit(status))
            }
            status => Ok(status),
        }
    }

    fn command(&mut self, command: &Command) -> CommandResult {
        self.deeper(|shell| match command {
            Command::Simple(simple) => shell.simple(simple),
            Command::Compound(compound, redirects) => shell.redirected(compound, redirects.as_ref()),
            Command::ExtendedTest(test, _) => Ok(ExitStatus::of(shell.extended_test(&test.expr))),
            Command::Function(function) => {
                let (name, functions) = (&function.fname.value, &mut shell.scope.functions);
                // Where either of two definitions may hold, it is as unknown as any program.
                if functions.insert(name.clone(), Rc::new(function.body.clone())).is_some() && shell.kernel.is_tentative
                {
                    functions.remove(name);
                }
                Ok(ExitStatus::Success)
            }
        })
    }

    pub(super) fn redirected(&mut self, compound: &CompoundCommand, redirects: Option<&RedirectList>) -> CommandResult {
        if let Some(failure) = redirects.iter().flat_map(|list| &list.0).find_map(|redirect| self.redirect(redirect)) {
            return Ok(failure);
        }
        // A failure that `set -e` has let pass inside does not end the script outside.
        let status = self.compound(compound)?;
        let is_spared =
            redirects.is_some() && self.scope.exits_on_error && !matches!(compound, CompoundCommand::Subshell(_));
        Ok(if is_spared && !self.scope.is_asked && matches!(status, ExitStatus::Failure(_)) {
            ExitStatus::Unknown
        } else {
            status
        })
    }

    fn compound(&mut self, compound: &CompoundCommand) -> CommandResult {
        match compound {
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => Ok(self.in_subshell(|shell| shell.list(&subshell.list))),
            CompoundCommand::IfClause(clause) => {
                let others = clause.elses.iter().flatten().map(|other| (other.condition.as_ref(), &other.body));
                self.branches(&Vec::from_iter([(Some(&clause.condition), &clause.then)].into_iter().chain(others)))
            }
            CompoundCommand::CaseClause(clause) => self.case(clause),
            CompoundCommand::ForClause(clause) => self.for_each(clause),
            CompoundCommand::WhileClause(clause) => self.repeat(&clause.0, true, &clause.1.list),
            CompoundCommand::UntilClause(clause) => self.repeat(&clause.0, false, &clause.1.list),
            CompoundCommand::ArithmeticForClause(clause) => {
                self.looping(|shell| Ok(shell.perhaps(|shell| shell.list(&clause.body.list))))
            }
            CompoundCommand::Arithmetic(arithmetic) => {
                self.forget_names_in(&arithmetic.expr.value);
                Ok(ExitStatus::Unknown)
            }
            CompoundCommand::Coprocess(_) => Ok(ExitStatus::Unknown),
        }
    }

    fn branches(&mut self, branches: &[IfBranch<'_>]) -> CommandResult {
        for (number, (condition, body)) in branches.iter().enumerate() {
            match condition.map_or(Ok(ExitStatus::Success), |it| self.asked(|shell| shell.list(it)))?.truth() {
                Some(true) => return self.list(body),
                Some(false) => {}
                None => {
                    self.perhaps(|shell| shell.list(body));
                    return Ok(self.perhaps(|shell| shell.deeper(|shell| shell.branches(&branches[number + 1..]))));
                }
            }
        }
        Ok(ExitStatus::Success)
    }

    fn case(&mut self, clause: &CaseClauseCommand) -> CommandResult {
        let (value, mut status) = (self.text(&clause.value.value), ExitStatus::Success);
        for item in &clause.cases {
            let matches: Vec<Option<bool>> =
                item.patterns.iter().map(|it| self.matches(value.as_deref(), &it.value)).collect();
            let body = |shell: &mut Self| item.cmd.as_ref().map_or(Ok(ExitStatus::Success), |list| shell.list(list));
            if !matches!(item.post_action, CaseItemPostAction::ExitCase) {
                self.skip(MaybeSkipped::Script);
            }
            match (matches.contains(&Some(true)), status) {
                (true, ExitStatus::Success) => return body(self),
                (true, _) => return Ok(self.perhaps(body)),
                (false, _) if matches.contains(&None) => status = self.perhaps(body),
                (false, _) => {}
            }
        }
        Ok(status)
    }

    fn for_each(&mut self, clause: &ForClauseCommand) -> CommandResult {
        let values = match &clause.values {
            Some(words) => words.iter().flat_map(|word| self.fields(&word.value)).collect(),
            None => self.fields("\"$@\""),
        };
        self.looping(|shell| {
            values.into_iter().try_fold(ExitStatus::Success, |_, value| {
                let is_known = value.is_some();
                shell.scope.variables.set(&clause.variable_name, value);
                match is_known {
                    true => shell.turn(&clause.body.list),
                    false => Ok(shell.perhaps(|shell| shell.turn(&clause.body.list))),
                }
            })
        })
    }

    /// Follows a `while` or `until` loop. Only the first turn can be certain, and the second stands for all the rest.
    fn repeat(&mut self, condition: &CompoundList, goes_on_if: bool, body: &CompoundList) -> CommandResult {
        let goes_on =
            |shell: &mut Self| Ok(shell.asked(|shell| shell.list(condition))?.truth().map(|holds| holds == goes_on_if));
        self.looping(|shell| {
            match goes_on(shell)? {
                Some(false) => return Ok(ExitStatus::Success),
                Some(true) => drop(shell.turn(body)?),
                None => return Ok(shell.perhaps(|shell| shell.turn(body))),
            }
            let next = goes_on(shell)?;
            if next != Some(false) {
                shell.perhaps(|shell| shell.turn(body));
            }
            let has_no_way_out =
                next == Some(true) && shell.skipped == MaybeSkipped::Nothing && goes_on(shell)? == Some(true);
            if has_no_way_out { Err(shell.hand_over()) } else { Ok(ExitStatus::Unknown) }
        })
    }

    fn turn(&mut self, body: &CompoundList) -> CommandResult {
        match self.list(body) {
            Err(ControlJump::Continue) => Ok(ExitStatus::Success),
            flow => flow,
        }
    }

    fn looping(&mut self, act: impl FnOnce(&mut Self) -> CommandResult) -> CommandResult {
        let before = self.skipped;
        let flow = act(self);
        if self.skipped == MaybeSkipped::Loop {
            self.skipped = before;
        }
        match flow {
            Err(ControlJump::Break) => Ok(ExitStatus::Success),
            flow => flow,
        }
    }
}
