//! The JSON report, which `docs/report.md` describes.

use std::io::{self, Write};

use crate::model::report::Report;

pub(crate) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, report)?;
    writeln!(out)
}
