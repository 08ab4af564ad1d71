//! The shell parser, kept from input that it would take too long over.

use brush_parser::ast::Program;
use brush_parser::word::{self, WordPiece};
use brush_parser::{Parser, ParserOptions};

/// The parser backtracks, so its time doubles with each bracket that nests, and it recurses on each block.
const DEEPEST_BRACKET: usize = 8;
const DEEPEST_BLOCK: usize = 24;
const LONGEST_SCRIPT: usize = 256 << 10;

pub(super) fn script(text: &str) -> Option<Program> {
    is_tame(text).then(|| Parser::new(text.as_bytes(), &ParserOptions::default()).parse_program().ok())?
}

pub(super) fn pieces(text: &str) -> Option<Vec<WordPiece>> {
    Some(word::parse(text, &ParserOptions::default()).ok()?.into_iter().map(|it| it.piece).collect())
}

fn is_tame(text: &str) -> bool {
    let code = || text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let brackets = code().flat_map(str::chars).map(|it| (matches!(it, '(' | '{' | '['), matches!(it, ')' | '}' | ']')));
    // A word is a keyword only at the start of a command.
    let commands = code().flat_map(|line| line.split([';', '&', '|', '(', ')', '{', '!']));
    let is_lead_in = |word: &&str| matches!(*word, "then" | "else" | "elif" | "do" | "time" | "if" | "while" | "until");
    let keywords = commands.flat_map(|command| {
        let words: Vec<&str> = command.split_whitespace().collect();
        let count = words.iter().copied().take_while(is_lead_in).count() + 1;
        words.into_iter().take(count)
    });
    let blocks = keywords.map(|word| {
        (matches!(word, "if" | "case" | "for" | "while" | "until"), matches!(word, "fi" | "esac" | "done"))
    });
    text.len() <= LONGEST_SCRIPT && deepest(brackets) <= DEEPEST_BRACKET && deepest(blocks) <= DEEPEST_BLOCK
}

/// Each step says whether it opens a level, and whether it closes one.
fn deepest(steps: impl Iterator<Item = (bool, bool)>) -> usize {
    let depths = steps.scan(0, |depth: &mut usize, (opens, closes)| {
        *depth = (*depth + usize::from(opens)).saturating_sub(closes.into());
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}
