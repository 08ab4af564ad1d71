//! The source against the table in `docs/architecture.md`.

use std::path::Path;

use regex::Regex;

#[test]
fn imports_point_down_the_table() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = std::fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let row = Regex::new(r"(?m)^\| `src/([\w/]+)").unwrap();
    let order = Vec::from_iter(row.captures_iter(&page).map(|found| found[1].to_owned()));
    // A row is a top-level module, or one of the groups in `model/`.
    let rank = |module: &str| {
        let found = order.iter().position(|row| Path::new(module).starts_with(row));
        found.unwrap_or_else(|| panic!("{module} has no row"))
    };
    let import = Regex::new(r"(pub\(in )?\bcrate::(\w+(::\w+)?)").unwrap();
    for entry in walkdir::WalkDir::new(root.join("src")) {
        let path = entry.unwrap().into_path();
        let name = path.strip_prefix(root.join("src")).unwrap().to_str().unwrap();
        let Some(module) = name.strip_suffix(".rs") else { continue };
        if module.contains("tests") || ["lib", "main", "model/mod"].contains(&module) {
            continue;
        }
        let own = rank(module);
        let text = std::fs::read_to_string(&path).unwrap();
        for found in import.captures_iter(&text) {
            let is_visibility = found.get(1).is_some();
            assert!(is_visibility || rank(&found[2].replace("::", "/")) >= own, "{name} uses {}", &found[0]);
        }
    }
}
