//! The shell parser, kept from input that it cannot cope with.
//!
//! It recurses on whatever nests, and it backtracks, so its time can double with each level.
//!
//! The grammar is the `brush-parser` crate's. The limits are our own, and follow no upstream.

use std::sync::mpsc;
use std::time::Duration;

use brush_parser::ast::Program;
use brush_parser::word::{self, WordPiece};
use brush_parser::{Parser, ParserOptions};

const LONGEST_SCRIPT: usize = 256 << 10;
const DEEPEST_BRACKET: usize = 10;
/// Quotes can hide how deep things nest, but not how many there are that could.
const MOST_OPENERS: usize = 4000;
const MOST_OPENERS_IN_A_WORD: usize = 10;
/// The size of the parser's stack. Only what is used of it takes memory.
const STACK: usize = 256 << 20;
const PATIENCE: Duration = Duration::from_secs(5);

/// Parses a script. An error completes a sentence that starts with "the script".
pub(super) fn script(text: &str) -> Result<Program, String> {
    if text.len() > LONGEST_SCRIPT {
        return Err(format!("is over the limit of {} KiB", LONGEST_SCRIPT >> 10));
    } else if depth(text) > DEEPEST_BRACKET {
        return Err(format!("is over the limit of brackets {DEEPEST_BRACKET} deep"));
    } else if openers(text) > MOST_OPENERS {
        return Err(format!("is over the limit of {MOST_OPENERS} brackets and branches"));
    }
    let (text, (sender, parsed)) = (text.to_owned(), mpsc::channel());
    let parse =
        move || sender.send(Parser::new(text.as_bytes(), &ParserOptions::default()).parse_program().ok()).is_ok();
    // If no thread starts, its sender is dropped with it.
    std::thread::Builder::new().stack_size(STACK).spawn(parse).ok();
    match parsed.recv_timeout(PATIENCE) {
        Err(mpsc::RecvTimeoutError::Timeout) => Err(format!("is over the limit of {PATIENCE:?} to parse")),
        result => result.ok().flatten().ok_or_else(|| "could not be parsed".into()),
    }
}

pub(super) fn pieces(text: &str) -> Option<Vec<WordPiece>> {
    let is_tame = text.matches(['(', '{']).count() <= MOST_OPENERS_IN_A_WORD;
    let pieces = is_tame.then(|| word::parse(text, &ParserOptions::default()))?.ok()?;
    Some(pieces.into_iter().map(|it| it.piece).collect())
}

fn openers(text: &str) -> usize {
    let keywords = text
        .split(|it: char| !it.is_alphanumeric())
        .filter(|word| ["if", "case", "for", "while", "until", "coproc"].contains(word));
    keywords.count() + text.matches(['(', '{', '!']).count() + text.matches("&&").count() + text.matches("||").count()
}

fn depth(text: &str) -> usize {
    let code = text.lines().filter(|line| !line.trim_start().starts_with('#')).flat_map(str::chars);
    let depths = code.scan(0, |depth: &mut usize, it| {
        *depth = (*depth + usize::from(matches!(it, '(' | '{'))).saturating_sub(matches!(it, ')' | '}').into());
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}
