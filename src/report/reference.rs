//! What each finding code means. The text is the reference page itself, so the two cannot drift apart.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::result::finding::Code;

/// The text of `docs/findings.md`. Its links lead nowhere outside the manual, so only their words
/// are kept.
static PAGE: LazyLock<String> = LazyLock::new(|| {
    let page = include_str!("../../docs/findings.md");
    Regex::new(r"\[([^\[\]]+)\]\([^)]+\)").map_or(page.into(), |link| link.replace_all(page, "$1").into())
});

pub(crate) fn section(code: Code) -> &'static str {
    let mut sections = PAGE.split("\n## ").filter_map(|section| section.split_once('\n'));
    sections.find(|(title, _)| title.trim() == code.name()).map_or("", |(_, text)| text.trim())
}

/// The first sentence of a code's section.
pub(crate) fn gist(code: Code) -> String {
    let opening = Vec::from_iter(section(code).lines().take_while(|line| !line.is_empty())).join(" ");
    opening.split_inclusive(". ").next().unwrap_or_default().trim_end().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_page_has_a_section_with_a_fix_for_each_code_and_no_other() {
        for &code in Code::ALL {
            assert!(section(code).contains("Fix:"), "{code}");
            assert!(!section(code).contains("]("), "{code}");
            assert!(gist(code).ends_with('.'), "{}", gist(code));
        }
        assert_eq!(PAGE.matches("\n## ").count(), Code::ALL.len());
    }
}
