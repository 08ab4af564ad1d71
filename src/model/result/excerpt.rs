//! The lines of a file that a finding is about.

/// The lines of a manifest that a report quotes for a finding.
#[derive(Clone, Debug)]
pub(crate) struct SourceExcerpt {
    /// Where the offending field is, or else the nearest thing around it that the file has.
    pub(crate) line: usize,
    /// The lines, in the file's order. Empty where none says more than the object's name does.
    pub(crate) lines: Vec<ExcerptLine>,
}

/// One quoted line of a manifest.
#[derive(Clone, Debug)]
pub(crate) struct ExcerptLine {
    pub(crate) number: usize,
    /// The line without its comment, and with every value that may be a secret masked.
    pub(crate) text: String,
}
