//! Writes random documents in random styles, without the code under test, and notes which fields each line holds.

use fastrand::Rng;

use crate::json::{Value, json};

/// One generated line of YAML, and the field that it belongs to.
pub(super) struct Line {
    pub(super) text: String,
    /// The pointer of the innermost field that the line belongs to, if any.
    pub(super) field: Option<String>,
    /// Set if the line is part of a value in flow style, which may hold any field below `field`.
    pub(super) is_flow: bool,
}

/// Writes one random document, line by line.
pub(super) struct Generator {
    pub(super) rng: Rng,
    pub(super) lines: Vec<Line>,
    /// The anchors so far, if the document is to have any.
    pub(super) anchors: Option<Vec<(String, Value)>>,
    count: usize,
}

impl Generator {
    pub(super) fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), lines: Vec::new(), anchors: None, count: 0 }
    }

    /// Never the same twice, so that a line can be told from every other.
    pub(super) fn word(&mut self, prefix: &str) -> String {
        self.count += 1;
        format!("{prefix}{}", self.count)
    }

    pub(super) fn one_in(&mut self, odds: u8) -> bool {
        self.rng.u8(..odds) == 0
    }

    pub(super) fn awkward_text(&mut self) -> String {
        let parts = "a|é|😀| | |\n|\n|\t|\r|:|#|-|?|'|\"|\\|,|[|}|&|*|!|>|%|yes|~|0x1|1|.|e|_|<<|---|\0|\u{7f}|\u{85}|\u{a0}|\u{2028}|\u{feff}";
        let parts: Vec<_> = parts.split('|').collect();
        (0..self.rng.usize(..5)).map(|_| parts[self.rng.usize(..parts.len())]).collect()
    }

    pub(super) fn value(&mut self, depth: usize) -> Value {
        match self.rng.u8(..if depth == 0 { 5 } else { 8 }) {
            0 => json!([null, true, -1.5, 1e300, 1e-7, u64::MAX, i64::MIN])[self.rng.usize(..7)].clone(),
            1 => self.word("new").into(),
            2 => self.word("two\nlines").into(),
            3 | 4 => self.awkward_text().into(),
            5 => (0..self.rng.usize(..3)).map(|_| self.value(depth - 1)).collect(),
            _ => (0..self.rng.usize(..3)).map(|_| (self.awkward_text(), self.value(depth - 1))).collect(),
        }
    }

    pub(super) fn unowned(&mut self, text: String) {
        self.lines.push(Line { text, field: None, is_flow: false });
    }

    fn line(&mut self, text: String, field: &str, is_flow: bool) {
        let comment = if self.one_in(3) { self.word("  # note") + ";" } else { String::new() };
        self.lines.push(Line { text: text + &comment, field: Some(field.into()), is_flow });
    }

    fn scalar(&mut self) -> (String, Value) {
        let word = self.word("wörd ");
        match self.rng.u8(..4) {
            0 => (format!("'{word}'"), word.into()),
            1 => (format!("\"{word} # \""), (word + " # ").into()),
            2 => (format!("0x{:x}", self.count), self.count.into()),
            _ => (word.clone(), word.into()),
        }
    }

    fn key(&mut self) -> (String, String) {
        let key = self.word("k");
        let quote = ["", "", "", "'", "\""][self.rng.usize(..5)];
        (format!("{quote}{key}{quote}:"), key)
    }

    /// The brackets, the text of each entry, and the value.
    fn flow(&mut self, depth: usize) -> ([char; 2], Vec<String>, Value) {
        let is_list = self.rng.bool();
        let (mut texts, mut fields) = (Vec::new(), Vec::new());
        for _ in 0..self.rng.usize(1..4) {
            let (text, value) = if depth > 0 && self.one_in(3) {
                let ([open, close], texts, value) = self.flow(depth - 1);
                (format!("{open}{}{close}", texts.join(", ")), value)
            } else {
                self.scalar()
            };
            let (written, key) = self.key();
            texts.push(if is_list { text } else { format!("{written} {text}") });
            fields.push((key, value));
        }
        match is_list {
            true => (['[', ']'], texts, fields.into_iter().map(|(_, value)| value).collect()),
            false => (['{', '}'], texts, fields.into_iter().collect()),
        }
    }

    /// A block collection. `lead` is what stands before its first entry.
    pub(super) fn block(&mut self, is_list: bool, mut lead: String, path: &str, depth: usize) -> Value {
        let (column, mut all) = (lead.len(), if is_list { json!([]) } else { json!({}) });
        let merged = self.anchor().filter(|(_, value)| value.is_object() && !is_list && !path.is_empty());
        if let Some((name, value)) = merged {
            self.line(format!("{lead}<<: *{name}"), path, false);
            (all, lead) = (value, " ".repeat(column));
        }
        for index in 0..self.rng.usize(1..4) {
            if lead.trim().is_empty() && self.one_in(4) {
                let text = if self.one_in(3) { String::new() } else { lead.clone() + &self.word("# note") + ";" };
                self.lines.push(Line { text, field: Some(format!("{path}/#")), is_flow: false });
            }
            let (written, key) = self.key();
            if let Some(items) = all.as_array_mut() {
                items.push(self.entry(lead + "-", column, &format!("{path}/{index}"), depth));
            } else if index == 0 && self.one_in(3) {
                let name = self.word("name");
                self.line(format!("{lead}name: {name}"), &format!("{path}/name"), false);
                all["name"] = name.into();
            } else {
                all[key.as_str()] = self.entry(lead + &written, column, &format!("{path}/{key}"), depth);
            }
            lead = " ".repeat(column);
        }
        all
    }

    fn anchor(&mut self) -> Option<(String, Value)> {
        let is_wanted = self.one_in(5);
        self.rng.choice(self.anchors.as_ref()?).filter(|_| is_wanted).cloned()
    }

    fn entry(&mut self, lead: String, column: usize, path: &str, depth: usize) -> Value {
        if let Some((name, value)) = self.anchor() {
            self.line(format!("{lead} *{name}"), path, false);
            return value;
        }
        let name = (self.anchors.is_some() && self.one_in(3)).then(|| self.word("a"));
        let value = self.content(name.iter().fold(lead, |lead, name| format!("{lead} &{name}")), column, path, depth);
        self.anchors.iter_mut().for_each(|anchors| anchors.extend(name.clone().map(|name| (name, value.clone()))));
        value
    }

    fn content(&mut self, lead: String, column: usize, path: &str, depth: usize) -> Value {
        let is_in_list = lead.trim_start().starts_with('-') && !lead.contains(':');
        let inner = " ".repeat(column + self.rng.usize(2..5));
        match self.rng.u8(..if depth == 0 { 6 } else { 13 }) {
            0 if !is_in_list => {
                let empty = [("", json!(null)), (" ~", json!(null)), (" {}", json!({})), (" []", json!([]))];
                let (text, value) = self.rng.choice(empty).unwrap();
                self.line(lead + text, path, false);
                value
            }
            1 => {
                let forms = [("|", "\n", "\n"), ("|-", "\n", ""), (">", " ", "\n")];
                let (header, joint, end) = self.rng.choice(forms).unwrap();
                self.line(format!("{lead} {header}"), path, false);
                let words = [self.word("text: "), self.word("# text")];
                let line = |word| Line { text: format!("{inner}{word}"), field: Some(path.into()), is_flow: false };
                self.lines.extend(words.iter().map(line));
                (words.join(joint) + end).into()
            }
            2 => {
                let ([open, close], texts, value) = self.flow(2);
                if self.rng.bool() {
                    self.line(format!("{lead} {open}{}{close}", texts.join(", ")), path, true);
                    return value;
                }
                self.line(format!("{lead} {open}"), path, true);
                let rows: Vec<_> = texts.chunks(self.rng.usize(1..3)).collect();
                for (index, row) in rows.iter().enumerate() {
                    let comma = if index + 1 < rows.len() || self.one_in(3) { "," } else { "" };
                    self.line(format!("{inner}{}{comma}", row.join(", ")), path, true);
                }
                self.line(format!("{inner}{close}"), path, true);
                value
            }
            0..6 => {
                let (text, value) = self.scalar();
                self.line(format!("{lead} {text}"), path, false);
                value
            }
            form => {
                let is_list = form > 9;
                if lead.ends_with('-') && !self.one_in(4) {
                    return self.block(is_list, format!("{lead:0$}", inner.len()), path, depth - 1);
                }
                self.line(lead, path, false);
                let is_flush = is_list && !is_in_list && self.rng.bool();
                self.block(is_list, if is_flush { " ".repeat(column) } else { inner }, path, depth - 1)
            }
        }
    }
}
