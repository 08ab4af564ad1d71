//! `test`, `[` and `[[`. The answer is `None` where it is not known.
//!
//! Follows POSIX's page for `test`, and bash(1) for `[[`.

use brush_parser::ast::{BinaryPredicate, ExtendedTestExpr};

use super::{ExitStatus, Shell, ShellDialect};
use crate::model::cluster::image::InodeKind;
use crate::simulate::runtime::environment::MaybeText;
use crate::simulate::runtime::kernel::{Errno, ResolvedPath, SyscallError};
use crate::simulate::runtime::process::{ENTER, READ, WRITE};
use crate::simulate::runtime::tree::PathState;
use crate::text::linux_path::parent;

const MOST_WORDS: usize = 64;

fn both(left: Option<bool>, right: Option<bool>) -> Option<bool> {
    if left == Some(false) || right == Some(false) { Some(false) } else { left.and(right) }
}

fn either(left: Option<bool>, right: Option<bool>) -> Option<bool> {
    both(left.map(|it| !it), right.map(|it| !it)).map(|neither| !neither)
}

impl Shell<'_> {
    pub(super) fn test(&self, words: &[MaybeText]) -> Option<bool> {
        let split = |operator: &str| {
            words.iter().position(|word| word.as_deref() == Some(operator)).filter(|at| *at > 0 && words.len() > 3)
        };
        if words.len() > MOST_WORDS || words.iter().any(|word| word.as_deref() == Some("(")) {
            return None;
        } else if let Some(at) = split("-o") {
            return either(self.test(&words[..at]), self.test(&words[at + 1..]));
        } else if let Some(at) = split("-a") {
            return both(self.test(&words[..at]), self.test(&words[at + 1..]));
        }
        match words {
            [] => Some(false),
            [word] => Some(!word.as_ref()?.is_empty()),
            [Some(not), rest @ ..] if not == "!" => self.test(rest).map(|holds| !holds),
            [operator, operand] => self.unary(operator.as_ref()?, operand.as_ref()?),
            [left, operator, right] => binary(left.as_ref()?, operator.as_ref()?, right.as_ref()?),
            _ => None,
        }
    }

    pub(super) fn extended_test(&mut self, test: &ExtendedTestExpr) -> Option<bool> {
        let answer = self.deeper(|shell| Ok(ExitStatus::of(shell.evaluate(test))));
        answer.ok()?.truth()
    }

    fn evaluate(&mut self, test: &ExtendedTestExpr) -> Option<bool> {
        match test {
            ExtendedTestExpr::And(left, right) => both(self.extended_test(left), self.extended_test(right)),
            ExtendedTestExpr::Or(left, right) => either(self.extended_test(left), self.extended_test(right)),
            ExtendedTestExpr::Not(inner) => self.extended_test(inner).map(|holds| !holds),
            ExtendedTestExpr::Parenthesized(inner) => self.extended_test(inner),
            ExtendedTestExpr::UnaryTest(operator, operand) => {
                let operand = self.text(&operand.value)?;
                self.unary(&operator.to_string(), &operand)
            }
            ExtendedTestExpr::BinaryTest(operator, left, right) => {
                let left = self.text(&left.value)?;
                match operator {
                    BinaryPredicate::StringExactlyMatchesPattern => self.matches(Some(&left), &right.value),
                    BinaryPredicate::StringDoesNotExactlyMatchPattern => {
                        self.matches(Some(&left), &right.value).map(|it| !it)
                    }
                    _ => binary(&left, &operator.to_string(), &self.text(&right.value)?),
                }
            }
        }
    }

    fn unary(&self, operator: &str, operand: &str) -> Option<bool> {
        match operator {
            "-z" => return Some(operand.is_empty()),
            "-n" => return Some(!operand.is_empty()),
            "-e" | "-f" | "-d" | "-s" | "-r" | "-w" | "-x" | "-L" | "-h" | "-O" => {}
            _ => return None,
        }
        let (path, inode) = match self.kernel.locate(operand, !matches!(operator, "-L" | "-h")) {
            Ok(ResolvedPath { path, seen: PathState::Is(inode) }) => (path, inode),
            Ok(ResolvedPath { path, seen: PathState::Absent }) => {
                return (!self.may_have_appeared(parent(&path))).then_some(false);
            }
            Err(SyscallError::Refused(it)) => {
                return (it.errno != Errno::Missing || !self.may_have_appeared(parent(&it.path))).then_some(false);
            }
            _ => return None,
        };
        match operator {
            "-e" => Some(true),
            "-f" => Some(inode.file().is_some()),
            "-d" => Some(inode.is_folder()),
            "-L" | "-h" => Some(matches!(inode.kind, InodeKind::Link(_))),
            "-O" => Some(inode.uid == self.kernel.process.uid),
            "-s" => inode.file().map_or(Some(inode.is_folder()), |file| file.is_empty.map(|is_empty| !is_empty)),
            // busybox goes by the mode alone, and takes root to have every right.
            "-r" | "-w" if self.scope.dialect == ShellDialect::Busybox => {
                let (process, access) = (&self.kernel.process, if operator == "-r" { READ } else { WRITE });
                Some(process.uid == 0 || process.may(access, &inode))
            }
            "-r" => Some(self.kernel.check(READ, &path).is_ok()),
            "-w" => Some(self.kernel.check(WRITE, &path).is_ok()),
            _ => Some(self.kernel.check(ENTER, &path).is_ok()),
        }
    }

    /// Whether a program that is not followed could have put something in this folder.
    pub(super) fn may_have_appeared(&self, folder: &str) -> bool {
        self.trace.programs > 0 && !matches!(self.kernel.check(WRITE, folder), Err(SyscallError::Refused(_)))
    }
}

fn binary(left: &str, operator: &str, right: &str) -> Option<bool> {
    let order = || Some(left.trim().parse::<i64>().ok()?.cmp(&right.trim().parse().ok()?));
    Some(match operator {
        "=" | "==" => left == right,
        "!=" => left != right,
        "-eq" => order()?.is_eq(),
        "-ne" => order()?.is_ne(),
        "-lt" => order()?.is_lt(),
        "-le" => order()?.is_le(),
        "-gt" => order()?.is_gt(),
        "-ge" => order()?.is_ge(),
        _ => return None,
    })
}
