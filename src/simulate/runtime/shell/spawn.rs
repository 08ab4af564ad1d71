//! Starting a program: finding it, the kernel's checks, and whether it is one that can be followed.
//!
//! Follows execve(2), POSIX's "Command Search and Execution" and, for a container's first program,
//! opencontainers/runc `libcontainer/standard_init_linux.go`.

use super::{CommandResult, ControlJump, ExitStatus, MaybeSkipped, Shell, ShellDialect, ShellScope};
use crate::model::cluster::image::Inode;
use crate::simulate::runtime::StartupObstacle;
use crate::simulate::runtime::environment::MaybeText;
use crate::simulate::runtime::kernel::{Errno, ResolvedPath, SyscallError, SyscallResult};
use crate::simulate::runtime::process::{ENTER, Privileges, ProcessCredentials, READ, id_of};
use crate::simulate::runtime::programs::{self, ProgramError};
use crate::simulate::runtime::tree::PathState;

const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const SHELLS: &str = "ash bash dash ksh sh";
/// Programs that run the rest of their command line.
const WRAPPERS: &str = "busybox catatonit docker-init dumb-init env nohup tini tini-static";
/// Programs that write no file and soon end.
const HARMLESS: &str = "awk base64 basename cat cut date dirname echo envsubst expr head hostname printenv printf seq sleep sort tail tr uname wc";
/// Programs that are as harmless, and that are run for their answer.
const PROBES: &str =
    "cmp curl diff egrep getent grep id ls mountpoint nc nslookup pgrep ping readlink stat wget which whoami";

fn is_among(list: &str, name: &str) -> bool {
    list.split(' ').any(|known| known == name)
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

pub(super) fn waits_for_ever(line: &[MaybeText]) -> bool {
    match &Vec::from_iter(line.iter().map(|word| word.as_deref().unwrap_or_default()))[..] {
        [name, length] if base_name(name) == "sleep" => {
            length.starts_with("inf") || length.ends_with(['h', 'd']) || length.len() >= 4
        }
        [name, "-f" | "-F", ..] => base_name(name) == "tail",
        _ => false,
    }
}

impl Shell<'_> {
    pub(super) fn hand_over(&mut self) -> ControlJump {
        self.trace.programs += 1;
        ControlJump::HandOver
    }

    /// This process becomes the program.
    pub(super) fn spawn(&mut self, line: &[MaybeText]) -> CommandResult {
        let Some((Some(given), arguments)) = line.split_first() else {
            if self.scope.name.is_none() && !line.is_empty() {
                self.leave_undecided("its command is not known".into());
            }
            return Err(self.hand_over());
        };
        // The runtime still holds the container's capabilities when it starts the first program, whoever the user is.
        let held = if self.depth == 0 { self.privileges.capabilities } else { self.kernel.process.effective };
        let own = std::mem::replace(&mut self.kernel.process.effective, held);
        let found = self.find(given);
        self.kernel.process.effective = own;
        let (path, inode) = match found {
            Ok(ResolvedPath { path, seen: PathState::Is(inode) }) => (path, Some(inode)),
            Err(SyscallError::Refused(blocker)) if blocker.errno == Errno::Access => {
                return Ok(self.fail(self.cannot_run(given, blocker.errno), StartupObstacle::Program(blocker)));
            }
            _ => (given.clone(), None),
        };
        let file = inode.as_ref().and_then(Inode::file);
        let lacking = file.map(|file| file.capabilities.without(self.privileges.capabilities)).unwrap_or_default();
        let text = file.and_then(|file| file.text.clone());
        match text.as_ref().and_then(|text| text.lines().next()?.strip_prefix("#!")) {
            Some(interpreter) => {
                if let Err(SyscallError::Refused(blocker)) = self.kernel.check(READ, &path) {
                    return Ok(self
                        .fail(format!("can't open '{given}': {}", blocker.errno), StartupObstacle::Program(blocker)));
                }
                let script = if given.contains('/') { given.clone() } else { path };
                let words = interpreter.split_whitespace().map(String::from).chain([script]).map(Some);
                self.deeper(|shell| shell.spawn(&Vec::from_iter(words.chain(arguments.iter().cloned()))))
            }
            None if !lacking.is_empty() => {
                let shown = if self.scope.name.is_none() && !given.contains('/') { &path } else { given };
                Ok(self.fail(
                    self.cannot_run(shown, Errno::NotPermitted),
                    StartupObstacle::FileCapabilities(path.clone(), lacking),
                ))
            }
            None => self.deeper(|shell| shell.program(given, base_name(&path), arguments)),
        }
    }

    fn cannot_run(&self, program: &str, errno: Errno) -> String {
        match &self.scope.name {
            Some(shell) => format!("{shell}: {program}: {errno}"),
            None => format!("exec {program}: {}", errno.to_string().to_lowercase()),
        }
    }

    /// Looks a program up in `PATH`: the first file that may be run, or else a refusal.
    fn find(&self, given: &str) -> SyscallResult<ResolvedPath> {
        let runnable =
            |path: &str| self.kernel.locate(path, true).and_then(|it| self.kernel.check(ENTER, &it.path).map(|()| it));
        if given.contains('/') {
            return runnable(given);
        }
        let folders =
            self.scope.variables.get("PATH").unwrap_or(Some(USUAL_PATH.into())).ok_or(SyscallError::Unknown)?;
        let mut refusal = SyscallError::Unknown;
        for path in folders.split(':').filter(|folder| !folder.is_empty()).map(|folder| format!("{folder}/{given}")) {
            match runnable(&path) {
                Ok(found) if !matches!(&found.seen, PathState::Is(inode) if inode.is_folder()) => return Ok(found),
                // A folder that it cannot enter matters only if the program is there.
                Err(fault @ SyscallError::Refused(_)) if matches!(self.kernel.tree.get(&path), PathState::Is(_)) => {
                    refusal = fault
                }
                _ => {}
            }
        }
        Err(refusal)
    }

    /// `real_name` is that of the file, which links such as `sh` lead to.
    fn program(&mut self, given: &str, real_name: &str, arguments: &[MaybeText]) -> CommandResult {
        let name = base_name(given);
        if real_name == "busybox" && self.scope.name.is_none() {
            self.scope.dialect = ShellDialect::Busybox;
        }
        if let Some(done) = programs::run(&mut self.kernel, name, arguments) {
            return Ok(done.map_or_else(|complaint| self.complain(name, complaint), |()| ExitStatus::Success));
        }
        match name {
            _ if is_among(SHELLS, name) => self.shell(given, real_name, arguments),
            _ if is_among(WRAPPERS, name) => self.unwrap(arguments),
            _ if waits_for_ever(&[&[Some(name.into())], arguments].concat()) => Err(self.hand_over()),
            _ if is_among(HARMLESS, name) => Ok(ExitStatus::Presumed),
            "curl" | "wget" => {
                self.trace.programs += 1;
                Ok(ExitStatus::Unknown)
            }
            _ if is_among(PROBES, name) => Ok(ExitStatus::Unknown),
            "gosu" | "su-exec" if !["SETGID", "SETUID"].iter().all(|it| self.kernel.process.effective.has(it)) => {
                let message = match (name, arguments.first().and_then(Option::as_deref).unwrap_or_default()) {
                    ("gosu", user) => format!("error: failed switching to {user:?}: operation not permitted"),
                    _ => "su-exec: setgroups: Operation not permitted".into(),
                };
                Ok(self.fail(message, StartupObstacle::Switch(name.into())))
            }
            "gosu" | "su-exec" => self.switch_user(arguments),
            // It may have changed any owner or mode.
            "sudo" | "doas" => {
                self.skip(MaybeSkipped::Script);
                self.kernel.blur("");
                Ok(ExitStatus::Presumed)
            }
            _ => Err(self.hand_over()),
        }
    }

    fn switch_user(&mut self, words: &[MaybeText]) -> CommandResult {
        let (image, spec) = (self.kernel.tree.image, words.first().and_then(Option::as_deref).unwrap_or_default());
        let (user, group) = spec.split_once(':').unwrap_or((spec, ""));
        let (user, group) = (id_of(image, "/etc/passwd", user), id_of(image, "/etc/group", group));
        let privileges = Privileges { user, group, fs_group: None, more_groups: Vec::new(), ..self.privileges.clone() };
        // What root has made ready for that user is not followed, so only the mounts can still refuse it.
        let process = user.and_then(|_| ProcessCredentials::new(&privileges, image));
        let Some(process) = process.map(|it| ProcessCredentials { effective: self.kernel.process.effective, ..it })
        else {
            return Err(self.hand_over());
        };
        self.kernel.process = process;
        self.spawn(&words[1..])
    }

    fn unwrap(&mut self, mut words: &[MaybeText]) -> CommandResult {
        while let [Some(word), rest @ ..] = words {
            match word.split_once('=') {
                _ if matches!(word.as_str(), "--" | "-g" | "-s" | "-S" | "-v" | "--single-child") => {}
                _ if word.starts_with('-') => return Err(self.hand_over()),
                Some((name, value)) => {
                    self.scope.variables.export(name, (value != super::builtins::UNKNOWN_VALUE).then(|| value.into()))
                }
                None => break,
            }
            words = rest;
        }
        if words.is_empty() { Ok(ExitStatus::Success) } else { self.spawn(words) }
    }

    fn shell(&mut self, given: &str, real_name: &str, arguments: &[MaybeText]) -> CommandResult {
        let dialect = match (real_name, base_name(given)) {
            ("busybox", _) | (_, "ash") => ShellDialect::Busybox,
            ("dash", _) => ShellDialect::Dash,
            (_, "bash") => ShellDialect::Bash,
            _ => ShellDialect::PosixBash,
        };
        self.scope = ShellScope {
            name: Some(given.into()),
            dialect,
            variables: self.scope.variables.inherited(),
            ..ShellScope::default()
        };
        let was_tentative = std::mem::take(&mut self.kernel.is_tentative);
        let (has_script, operands) = self.options(arguments);
        self.kernel.is_tentative = was_tentative;
        let (name, text) = match operands {
            [Some(text), rest @ ..] if has_script => {
                self.scope.arguments = Some(if rest.is_empty() { vec![Some(given.into())] } else { rest.to_vec() });
                ("in its command", Some(text.as_str().into()))
            }
            [Some(path), ..] => {
                (self.scope.name, self.scope.arguments) = (Some(path.clone()), Some(operands.to_vec()));
                match self.kernel.read(path) {
                    Ok(ResolvedPath { seen: PathState::Is(inode), .. }) => {
                        (path.as_str(), inode.file().and_then(|file| file.text.clone()))
                    }
                    Err(fault @ SyscallError::Refused(_)) => {
                        return Ok(self.complain(given, ProgramError::of(["can't open '{}'", "{}"], path)(fault)));
                    }
                    _ => (path.as_str(), None),
                }
            }
            [None, ..] => ("in its command", None),
            [] => return Err(self.hand_over()),
        };
        match text {
            Some(text) => self.script(name, &text),
            None => {
                self.leave_undecided(format!("the script {name} is not known"));
                Err(self.hand_over())
            }
        }
    }
}
