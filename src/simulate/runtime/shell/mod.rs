//! Follows a start-up command as far as it can be known.
//!
//! A condition is true, false or unknown. Both sides of an unknown one are followed, and nothing there is certain.
//!
//! Follows no upstream file, but POSIX's Shell Command Language, and bash, dash and busybox where they differ from it.

mod builtins;
mod commands;
mod conditions;
mod flow;
mod parse;
mod spawn;
mod words;

use std::collections::HashMap;
use std::rc::Rc;

use brush_parser::ast::FunctionBody;

use super::environment::{Environment, MaybeText};
use super::kernel::{Errno, Kernel};
use super::process::{Privileges, ProcessCredentials};
use super::programs::ProgramError;
use super::tree::PathState;
use super::{ContainerContext, StartupFailure, StartupObstacle, mounts};
use crate::model::cluster::image::{Inode, InodeKind};

const MOST_STEPS: usize = 20_000;
const DEEPEST_CALL: usize = 64;

/// How a command ends, as far as that is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ExitStatus {
    Success,
    /// That of a program that we do not follow. It works today, so it is a success unless the script asks.
    Presumed,
    /// With the position in [`ScriptRun::failures`] of the failure behind it, if there is one.
    Failure(Option<usize>),
    Unknown,
}

impl ExitStatus {
    fn of(truth: Option<bool>) -> Self {
        truth.map_or(Self::Unknown, |holds| if holds { Self::Success } else { Self::Failure(None) })
    }

    fn truth(self) -> Option<bool> {
        match self {
            Self::Success => Some(true),
            Self::Failure(_) => Some(false),
            Self::Presumed | Self::Unknown => None,
        }
    }
}

/// A way of leaving a command other than by reaching its end.
enum ControlJump {
    Exit(ExitStatus),
    /// The shell has become another program, or waits for ever.
    HandOver,
    Return(ExitStatus),
    Break,
    Continue,
}

/// A command's exit status, or the jump that leaves it.
type CommandResult = Result<ExitStatus, ControlJump>;

/// Whether a container's start-up command goes on running, or exits.
#[derive(PartialEq)]
pub(super) enum ScriptEnd {
    Runs,
    Exits(ExitStatus),
}

/// What came of following a container's start-up command once.
pub(super) struct ScriptRun {
    pub(super) ending: ScriptEnd,
    /// The ending is reached for sure.
    pub(super) is_certain: bool,
    /// What failed, each with whether it is reached for sure.
    pub(super) failures: Vec<(StartupFailure, bool)>,
    pub(super) undecided: Vec<String>,
    /// How many programs were started that we do not follow.
    pub(super) programs: usize,
}

/// Which shell runs a script. They differ in their error messages and in some tests.
#[derive(Clone, Copy, Default, PartialEq)]
enum ShellDialect {
    Busybox,
    Dash,
    /// bash, under the name `sh`.
    PosixBash,
    #[default]
    Bash,
}

/// A shell's variables, functions and options, of which a subshell gets a copy.
#[derive(Clone, Default)]
struct ShellScope {
    /// The name that the shell's errors start with. `None` before any shell has started.
    name: Option<String>,
    dialect: ShellDialect,
    variables: Environment,
    /// The arguments, from `$0` on. `None` if not even their number is known.
    arguments: Option<Vec<MaybeText>>,
    functions: HashMap<String, Rc<FunctionBody>>,
    /// The names that the running function has made its own.
    locals: Vec<String>,
    /// bash's `FUNCNAME`, from the outermost.
    callers: Vec<String>,
    has_shell_options: bool,
    exits_on_error: bool,
    has_pipefail: bool,
    /// It is within a condition, where `set -e` does not act.
    is_asked: bool,
}

/// How far a jump that may have been taken would have gone.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum MaybeSkipped {
    Nothing,
    Loop,
    Function,
    Script,
}

/// The interpreter that follows one container's start-up command.
struct Shell<'a> {
    kernel: Kernel<'a>,
    privileges: &'a Privileges,
    scope: ShellScope,
    last_status: ExitStatus,
    skipped: MaybeSkipped,
    trace: ScriptRun,
    steps: usize,
    /// How many bytes words have expanded to so far.
    expanded: usize,
    depth: usize,
}

pub(super) fn follow(
    setting: &ContainerContext<'_>,
    privileges: &Privileges,
    process: ProcessCredentials,
) -> ScriptRun {
    let variables = Environment::of(setting);
    let line = variables.command_line(setting);
    let mut tree = mounts::tree(setting, privileges);
    let folders = [&setting.container.json["workingDir"], &setting.image.config["WorkingDir"]];
    let folder = mounts::real_path(&tree, folders.iter().map(|it| it.text()).find(|it| !it.is_empty()).unwrap_or("/"));
    if tree.get(&folder) == PathState::Absent {
        tree.set(&folder, PathState::Is(Inode::of_root(InodeKind::Folder, 0o755)));
    }
    let mut shell = Shell {
        kernel: Kernel { tree, process, working_folder: Some(folder.clone()), is_tentative: false },
        privileges,
        scope: ShellScope { variables, ..ShellScope::default() },
        last_status: ExitStatus::Success,
        skipped: MaybeSkipped::Nothing,
        trace: ScriptRun {
            ending: ScriptEnd::Runs,
            is_certain: true,
            failures: Vec::new(),
            undecided: Vec::new(),
            programs: 0,
        },
        steps: 0,
        expanded: 0,
        depth: 0,
    };
    // The runtime enters it before it gives up root, so it is only relative paths that fail.
    if let Err(fault) = shell.kernel.locate(".", true) {
        shell.complain("", ProgramError::of(["working folder {}"; 2], &folder)(fault));
    }
    let ending = match shell.spawn(&line) {
        Ok(status) | Err(ControlJump::Exit(status)) => ScriptEnd::Exits(status),
        Err(_) => ScriptEnd::Runs,
    };
    ScriptRun { ending, is_certain: shell.is_certain(), ..shell.trace }
}

impl Shell<'_> {
    fn is_certain(&self) -> bool {
        !self.kernel.is_tentative && self.skipped == MaybeSkipped::Nothing
    }

    fn skip(&mut self, how_far: MaybeSkipped) {
        if how_far > self.skipped {
            self.skipped = how_far;
        }
    }

    /// Follows something that may not happen.
    fn perhaps(&mut self, act: impl FnOnce(&mut Self) -> CommandResult) -> ExitStatus {
        let was_tentative = std::mem::replace(&mut self.kernel.is_tentative, true);
        match act(self) {
            // Either the script does not come this way, or it fails whatever follows.
            Ok(_) | Err(ControlJump::Exit(ExitStatus::Failure(_))) => {}
            Err(ControlJump::Break | ControlJump::Continue) => self.skip(MaybeSkipped::Loop),
            Err(ControlJump::Return(_)) => self.skip(MaybeSkipped::Function),
            Err(ControlJump::Exit(_) | ControlJump::HandOver) => self.skip(MaybeSkipped::Script),
        }
        self.kernel.is_tentative = was_tentative;
        ExitStatus::Unknown
    }

    /// Runs in a process of its own. The result is an error only if that process hands over.
    fn forked(&mut self, act: impl FnOnce(&mut Self) -> CommandResult) -> CommandResult {
        let saved = (self.scope.clone(), self.kernel.working_folder.clone(), self.skipped, self.kernel.process.clone());
        let flow = act(self);
        let may_have_left = self.skipped > saved.2;
        (self.scope, self.kernel.working_folder, self.skipped, self.kernel.process) = saved;
        match flow {
            Err(ControlJump::HandOver) => Err(ControlJump::HandOver),
            _ if may_have_left => Ok(ExitStatus::Unknown),
            Ok(status) | Err(ControlJump::Exit(status) | ControlJump::Return(status)) => Ok(status),
            Err(_) => Ok(ExitStatus::Success),
        }
    }

    fn in_subshell(&mut self, act: impl FnOnce(&mut Self) -> CommandResult) -> ExitStatus {
        self.forked(act).unwrap_or(ExitStatus::Presumed)
    }

    /// Gives up on a script that loops or nests past the limits.
    fn deeper(&mut self, act: impl FnOnce(&mut Self) -> CommandResult) -> CommandResult {
        self.steps += 1;
        if self.steps > MOST_STEPS || self.depth > DEEPEST_CALL {
            self.steps = MOST_STEPS;
            self.leave_undecided(format!("the start-up script is too long to follow: the limits are {MOST_STEPS} commands, and calls {DEEPEST_CALL} deep"));
            return Err(ControlJump::HandOver);
        }
        self.depth += 1;
        let flow = act(self);
        self.depth -= 1;
        flow
    }

    fn assign(&mut self, name: &str, value: MaybeText) {
        let is_unchanged = self.scope.variables.get(name).as_ref() == Some(&value);
        self.scope.variables.set(name, value.filter(|_| is_unchanged || !self.kernel.is_tentative));
    }

    fn leave_undecided(&mut self, what: String) -> ExitStatus {
        if !self.trace.undecided.contains(&what) {
            self.trace.undecided.push(what);
        }
        ExitStatus::Presumed
    }

    fn fail(&mut self, message: String, obstacle: StartupObstacle) -> ExitStatus {
        self.trace.failures.push((StartupFailure { message, obstacle }, self.is_certain()));
        ExitStatus::Failure(Some(self.trace.failures.len() - 1))
    }

    fn complain(&mut self, program: &str, complaint: ProgramError) -> ExitStatus {
        let who = if program.is_empty() { "a redirection" } else { program };
        match complaint {
            ProgramError::Undecided(_) | ProgramError::Unfollowed
                if self.kernel.process.overrides_modes() && !self.kernel.tree.is_read_only("") =>
            {
                ExitStatus::Presumed
            }
            ProgramError::Unfollowed => self.leave_undecided(format!("{who} is given an option that is not followed")),
            ProgramError::Undecided(None) => self.leave_undecided(format!("{who} writes to a path that is not known")),
            ProgramError::Undecided(Some(path)) => {
                self.leave_undecided(format!("{who} writes to {path}, and whether it may is not known"))
            }
            // Something that we do not follow may have seen to it, unless it comes of an earlier failure.
            ProgramError::Refused(_, _, blocker)
                if !matches!(blocker.errno, Errno::Access | Errno::NotPermitted | Errno::ReadOnly)
                    && (self.trace.programs > 0 || self.trace.failures.is_empty()) =>
            {
                ExitStatus::Presumed
            }
            ProgramError::Refused(words, path, blocker) => {
                let words = words[usize::from(self.scope.dialect != ShellDialect::Busybox)];
                let error = if words.contains(": ") { String::new() } else { format!(": {}", blocker.errno) };
                // busybox puts a line's number after the name of what is built in.
                let is_numbered = program == "cd" && self.scope.dialect == ShellDialect::Busybox;
                let prefix = if program.is_empty() || is_numbered { String::new() } else { format!("{program}: ") };
                self.fail(format!("{prefix}{}{error}", words.replace("{}", &path)), StartupObstacle::File(*blocker))
            }
        }
    }
}
