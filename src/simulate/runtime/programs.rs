//! What `cp`, `mv`, `ln`, `mkdir`, `rm`, `touch`, `tee`, `sed`, `chown`, `chgrp` and `chmod` do to files, and their
//! error messages.
//!
//! Follows no upstream file, but POSIX's pages for these utilities, with the wording of busybox and of GNU's tools.

use super::environment::MaybeText;
use super::kernel::{Errno, FileDenial, Kernel, ResolvedPath, SyscallError, SyscallResult};
use super::process::{ENTER, READ, WRITE, id_of};
use super::tree::PathState;
use crate::model::cluster::image::InodeKind;
use crate::text::linux_path::parent;

/// An error message in busybox's words and in GNU's. The kernel's error follows, unless they give one themselves.
type ErrorWording = [&'static str; 2];

const STAT: ErrorWording = ["can't stat '{}'", "cannot stat '{}'"];
const OPEN: ErrorWording = ["can't open '{}'", "cannot open '{}' for reading"];
const CREATE: ErrorWording = ["can't create '{}'", "cannot create regular file '{}'"];
const REPLACE: ErrorWording = ["can't create '{}'", "cannot remove '{}'"];
const REPLACE_OTHERS: ErrorWording = ["can't create '{}': Permission denied", "cannot remove '{}'"];
const RELINK: ErrorWording = ["{}: File exists", "failed to create symbolic link '{}'"];
const FOLDER: ErrorWording = ["can't create directory '{}'", "cannot create directory '{}'"];
const REMOVE: ErrorWording = ["can't remove '{}'", "cannot remove '{}'"];
const LOOK_UP: ErrorWording = ["can't stat '{}'", "cannot remove '{}'"];
const RENAME: ErrorWording = ["can't rename '{}'", "cannot move '{}'"];
const TOUCH: ErrorWording = ["{}", "cannot touch '{}'"];
const OWNER: ErrorWording = ["{}", "changing ownership of '{}'"];
const MODE: ErrorWording = ["{}", "changing permissions of '{}'"];
const LINK: ErrorWording = ["{}", "failed to create symbolic link '{}'"];
const SCRATCH: ErrorWording = ["can't create temp file '{}'", "couldn't open temporary file for {}"];
const SWAP: ErrorWording = ["can't move '{}'", "cannot rename {}"];
const PLAIN: ErrorWording = ["{}", "{}"];

/// Why a program does not certainly succeed.
pub(super) enum ProgramError {
    Refused(ErrorWording, String, Box<FileDenial>),
    /// Whether it may write is not known. It has the path, if that much is known.
    Undecided(MaybeText),
    /// It is given an option that is not followed.
    Unfollowed,
}

impl ProgramError {
    pub(super) fn of(words: ErrorWording, path: &str) -> impl FnOnce(SyscallError) -> Self {
        move |fault| match fault {
            SyscallError::Refused(blocker) => Self::Refused(words, path.into(), Box::new(blocker)),
            SyscallError::Unknown => Self::Undecided(Some(path.into())),
        }
    }
}

/// The result of a simulated program.
type ProgramResult = Result<(), ProgramError>;

/// A command line, split as `getopt` would.
struct CommandLine {
    letters: String,
    operands: Vec<MaybeText>,
}

impl CommandLine {
    /// `known` are the short options, with a colon after those that take a value. `None` if there is any other.
    fn read(arguments: &[MaybeText], known: &str) -> Option<Self> {
        let mut call = Self { letters: String::new(), operands: Vec::new() };
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            match word.as_deref().and_then(|word| word.strip_prefix('-')).filter(|rest| !rest.is_empty()) {
                None => call.operands.push(word.clone()),
                Some("-") => call.operands.extend(words.by_ref().cloned()),
                Some("-force" | "-remove-destination") => call.letters.push('f'),
                Some("-parents") => call.letters.push('p'),
                Some("-recursive") => call.letters.push('R'),
                Some("-in-place") => call.letters.push('i'),
                Some("-verbose") => {}
                Some(option) if option.starts_with("-mode=") => {}
                Some(letters) => {
                    for (at, letter) in letters.char_indices() {
                        let after = &known[known.find(letter)? + 1..];
                        call.letters.push(letter);
                        if after.starts_with(':') && at + 1 == letters.len() {
                            words.next();
                        }
                        if after.starts_with([':', '?']) {
                            break;
                        }
                    }
                }
            }
        }
        Some(call)
    }

    fn has(&self, letters: &str) -> bool {
        self.letters.contains(|letter| letters.contains(letter))
    }
}

/// Acts on each operand, and returns the worst result. A refusal counts for more than an unknown.
fn each(operands: &[MaybeText], mut act: impl FnMut(&str) -> ProgramResult) -> ProgramResult {
    let results: Vec<ProgramResult> =
        operands.iter().map(|path| path.as_deref().map_or(Err(ProgramError::Undecided(None)), &mut act)).collect();
    results.into_iter().min_by_key(|it| (it.is_ok(), !matches!(it, Err(ProgramError::Refused(..))))).unwrap_or(Ok(()))
}

/// Simulates a program. `None` for one that is not followed.
pub(super) fn run(kernel: &mut Kernel<'_>, name: &str, arguments: &[MaybeText]) -> Option<ProgramResult> {
    let known = match name {
        "cp" => "adfHLpPrRv",
        "mv" => "fv",
        "ln" => "fnsv",
        "mkdir" => "m:pv",
        "rm" => "dfrRv",
        "touch" => "am",
        "tee" => "a",
        "sed" => "e:f:i?nrEsz",
        "chown" | "chgrp" => "cfhLRv",
        // A mode such as -x looks like an option.
        "chmod" => "cfRvrwx",
        _ => return None,
    };
    let Some(call) = CommandLine::read(arguments, known) else { return Some(Err(ProgramError::Unfollowed)) };
    let operands = &call.operands[..];
    let after_first = operands.get(1..).unwrap_or_default();
    Some(match name {
        "cp" => to_destination(kernel, operands, |kernel, from, to| copy(kernel, &call, from, to)),
        "mv" => to_destination(kernel, operands, rename),
        "ln" if call.has("s") && !call.has("n") => {
            to_destination(kernel, operands, |kernel, from, to| link(kernel, &call, from, to))
        }
        "ln" => match operands {
            [Some(from), Some(to)] if call.has("s") && !is_folder(kernel.locate(to, false)) => {
                link(kernel, &call, from, to)
            }
            _ => Err(ProgramError::Undecided(None)),
        },
        "mkdir" => each(operands, |path| make_folder(kernel, path, call.has("p"))),
        "rm" => each(operands, |path| remove(kernel, &call, path)),
        "touch" => each(operands, |path| kernel.touch(path).map_err(ProgramError::of(TOUCH, path))),
        "tee" => each(operands, |path| kernel.write(path, call.has("a")).map_err(ProgramError::of(PLAIN, path))),
        "sed" if !call.has("i") => Ok(()),
        "sed" => each(if call.has("ef") { operands } else { after_first }, |path| edit(kernel, path)),
        "chmod" => each(if call.has("rwx") { operands } else { after_first }, |path| alter(kernel, &call, path, None)),
        _ => match operands.first().and_then(|spec| owners(kernel, name, spec.as_deref()?)) {
            Some(owners) => each(after_first, |path| alter(kernel, &call, path, Some(owners))),
            None if kernel.process.effective.has("CHOWN") => Ok(()),
            None => Err(ProgramError::Undecided(after_first.first().cloned().flatten())),
        },
    })
}

fn is_folder(found: SyscallResult<ResolvedPath>) -> bool {
    matches!(found, Ok(ResolvedPath { seen: PathState::Is(inode), .. }) if inode.is_folder())
}

/// Acts on each source and its destination. Where the last operand is a folder, each of the others goes into it.
fn to_destination(
    kernel: &mut Kernel<'_>,
    operands: &[MaybeText],
    mut act: impl FnMut(&mut Kernel<'_>, &str, &str) -> ProgramResult,
) -> ProgramResult {
    let Some((Some(destination), sources)) = operands.split_last() else { return Err(ProgramError::Undecided(None)) };
    let is_into = is_folder(kernel.locate(destination, true));
    each(sources, |source| {
        let name = source.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let target =
            if is_into { format!("{}/{name}", destination.trim_end_matches('/')) } else { destination.clone() };
        act(kernel, source, &target)
    })
}

fn copy(kernel: &mut Kernel<'_>, call: &CommandLine, from: &str, to: &str) -> ProgramResult {
    let source = kernel.locate(from, true).map_err(ProgramError::of(STAT, from))?;
    let target = kernel.locate_target(to, true).map_err(ProgramError::of(STAT, to))?;
    kernel.read(from).map_err(ProgramError::of(OPEN, from))?;
    let is_a_file = matches!(&source.seen, PathState::Is(inode) | PathState::Perhaps(inode) if !inode.is_folder());
    if call.has("arR") && !is_a_file {
        match target.seen {
            PathState::Absent => kernel.make(to, InodeKind::Folder).map_err(ProgramError::of(FOLDER, to))?,
            _ if kernel.tree.is_read_only(&target.path) => {
                kernel.check(WRITE, &target.path).map_err(ProgramError::of(CREATE, to))?
            }
            // The files in it may be writable, though the folder is not.
            _ => kernel.check(WRITE | ENTER, &target.path).map_err(|_| ProgramError::Undecided(Some(to.into())))?,
        }
        kernel.blur(&target.path);
        return Ok(());
    }
    // Alpine's cp replaces a file that it may not write, even unasked.
    let replaces = call.has("f") || kernel.tree.image.files.contains_key("/etc/alpine-release");
    match kernel.write(to, false) {
        Err(SyscallError::Refused(_)) if replaces && matches!(target.seen, PathState::Is(_)) => {
            let name = kernel.locate(to, false).map_err(ProgramError::of(STAT, to))?.path;
            let replaced = kernel.unlink(&name).and_then(|()| kernel.write(to, false));
            let is_sticky =
                matches!(replaced, Err(SyscallError::Refused(FileDenial { errno: Errno::NotPermitted, .. })));
            replaced.map_err(ProgramError::of(if is_sticky { REPLACE_OTHERS } else { REPLACE }, to))?;
        }
        written => written.map_err(ProgramError::of(CREATE, to))?,
    }
    // The copy may be a program, with its source's mode.
    if target.seen == PathState::Absent {
        kernel.blur(&target.path);
    }
    Ok(())
}

fn rename(kernel: &mut Kernel<'_>, from: &str, to: &str) -> ProgramResult {
    let target = kernel.locate_target(to, false).map_err(ProgramError::of(STAT, to))?;
    let source = kernel.locate_target(from, false).map_err(ProgramError::of(RENAME, from))?;
    kernel.may_unlink(&source.path).map_err(ProgramError::of(RENAME, from))?;
    match target.seen {
        PathState::Absent => kernel.check(WRITE | ENTER, parent(&target.path)),
        _ => kernel.may_unlink(&target.path),
    }
    .map_err(ProgramError::of(RENAME, from))?;
    kernel.unlink(&source.path).map_err(ProgramError::of(RENAME, from))?;
    kernel.blur(&target.path);
    Ok(())
}

fn link(kernel: &mut Kernel<'_>, call: &CommandLine, target: &str, name: &str) -> ProgramResult {
    if call.has("f")
        && let Ok(ResolvedPath { path, seen: PathState::Is(_) }) = kernel.locate(name, false)
    {
        kernel.unlink(&path).map_err(ProgramError::of(RELINK, name))?;
    }
    kernel.make(name, InodeKind::Link(target.into())).map_err(ProgramError::of(LINK, name))
}

fn make_folder(kernel: &mut Kernel<'_>, path: &str, with_parents: bool) -> ProgramResult {
    let parents = path.match_indices('/').filter(|_| with_parents).map(|(end, _)| &path[..=end]);
    for folder in parents.chain([path]) {
        let found = kernel.locate(folder, true);
        let is_a_mount = matches!(&found, Ok(ResolvedPath { path, .. }) if kernel.tree.mount_of(path) == path);
        if !(with_parents && (is_a_mount || is_folder(found))) {
            kernel.make(folder, InodeKind::Folder).map_err(ProgramError::of(FOLDER, folder))?;
        }
    }
    Ok(())
}

fn remove(kernel: &mut Kernel<'_>, call: &CommandLine, given: &str) -> ProgramResult {
    let path = match kernel.locate_target(given, false) {
        Ok(ResolvedPath { seen: PathState::Absent, .. })
        | Err(SyscallError::Refused(FileDenial { errno: Errno::Missing, .. }))
            if call.has("f") =>
        {
            return Ok(());
        }
        Ok(ResolvedPath { seen: PathState::Perhaps(_), .. }) if call.has("f") => {
            return Err(ProgramError::Undecided(Some(given.into())));
        }
        Err(fault @ SyscallError::Refused(FileDenial { errno: Errno::Access, .. })) => {
            return Err(ProgramError::of(LOOK_UP, given)(fault));
        }
        found => found.map_err(ProgramError::of(REMOVE, given))?.path,
    };
    if call.has("rR") {
        for inside in kernel.tree.beneath(&path).iter().rev() {
            kernel.may_unlink(inside).map_err(ProgramError::of(REMOVE, inside))?;
        }
    }
    kernel.unlink(&path).map_err(ProgramError::of(REMOVE, given))
}

/// `sed -i` writes a new file beside the old one, so it is the folder that must be writable.
fn edit(kernel: &mut Kernel<'_>, given: &str) -> ProgramResult {
    kernel.read(given).map_err(ProgramError::of(PLAIN, given))?;
    let path = kernel.locate(given, false).map_err(ProgramError::of(PLAIN, given))?.path;
    kernel.check(WRITE, parent(&path)).map_err(ProgramError::of(SCRATCH, given))?;
    kernel.may_unlink(&path).map_err(ProgramError::of(SWAP, given))?;
    kernel.blur(&path);
    Ok(())
}

/// The new owner and group. `None` if the image has no such name.
fn owners(kernel: &Kernel<'_>, program: &str, spec: &str) -> Option<(Option<i64>, Option<i64>)> {
    let (user, group) = if program == "chgrp" { ("", spec) } else { spec.split_once(':').unwrap_or((spec, "")) };
    let id = |file: &str, name: &str| {
        if name.is_empty() { Some(None) } else { id_of(kernel.tree.image, file, name).map(Some) }
    };
    Some((id("/etc/passwd", user)?, id("/etc/group", group)?))
}

fn alter(
    kernel: &mut Kernel<'_>,
    call: &CommandLine,
    given: &str,
    owners: Option<(Option<i64>, Option<i64>)>,
) -> ProgramResult {
    let words = if owners.is_some() { OWNER } else { MODE };
    let path = kernel.locate(given, !call.has("h")).map_err(ProgramError::of(words, given))?.path;
    if call.has("R") && is_folder(kernel.locate(given, true)) {
        kernel.check(READ, &path).map_err(ProgramError::of(words, given))?;
    }
    kernel.may_alter(&path, owners).map_err(ProgramError::of(words, given))?;
    if call.has("R") {
        for inside in &kernel.tree.beneath(&path) {
            let is_a_link =
                matches!(kernel.tree.get(inside), PathState::Is(inode) if matches!(inode.kind, InodeKind::Link(_)));
            if owners.is_some() || !is_a_link {
                kernel.may_alter(inside, owners).map_err(ProgramError::of(words, inside))?;
            }
        }
    }
    // A process that overrides modes is no better or worse off for it, unless it has made a program.
    if !kernel.process.overrides_modes() || (owners.is_none() && !is_folder(kernel.locate(given, true))) {
        kernel.blur(&path);
    }
    Ok(())
}
