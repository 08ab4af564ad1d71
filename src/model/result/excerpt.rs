//! The lines of a file that a finding is about.

#[derive(Clone, Debug)]
pub(crate) struct SourceExcerpt {
    /// Where the offending field is, or else the nearest thing around it that the file has.
    pub(crate) line: usize,
    /// In the file's order. Empty where no line says more than the object's name does.
    pub(crate) lines: Vec<ExcerptLine>,
}

#[derive(Clone, Debug)]
pub(crate) struct ExcerptLine {
    pub(crate) number: usize,
    /// Without its comment, and with every value that may be a secret masked.
    pub(crate) text: String,
}
