//! Finds Helm charts and helmfiles. They are not rendered, and their templates are no manifests.

use std::path::{Path, PathBuf};

use super::Input;
use crate::model::k8s::object::FileLocation;

/// A Helm chart in the input that has something to render.
pub(crate) struct HelmChart {
    pub(crate) name: String,
    /// Where its `Chart.yaml` is.
    pub(crate) origin: FileLocation,
}

/// Takes the templates of each chart out of `inputs`. One with no action in it is a manifest as it stands, and stays.
pub(super) fn take_from(inputs: &mut Vec<Input>) -> Vec<HelmChart> {
    let is_chart_file = |path: &&Path| path.file_name().is_some_and(|name| name == "Chart.yaml");
    let mut files: Vec<PathBuf> = inputs.iter().filter_map(Input::path).filter(is_chart_file).map(Into::into).collect();
    files.sort_by_key(|file| file.components().count());
    let (mut charts, mut subchart_folders) = (Vec::new(), Vec::new());
    for file in files {
        let documents = super::read_text(&file).ok().and_then(|text| super::parse_yaml(&text).ok());
        let Some(chart) = documents.into_iter().flatten().find(|it| it["name"].is_string()) else { continue };
        let templates = file.with_file_name("templates");
        inputs.retain(|input| !input.path().is_some_and(|path| path.starts_with(&templates) && has_actions(path)));
        let has_templates = super::files_under(&templates)
            .unwrap_or_default()
            .iter()
            .any(|path| super::walk::is_manifest(path) && has_actions(path));
        let has_dependencies =
            !chart["dependencies"].items().is_empty() || file.with_file_name("requirements.yaml").is_file();
        let is_subchart = subchart_folders.iter().any(|folder| file.starts_with(folder));
        if (has_templates || has_dependencies) && chart["type"] != "library" && !is_subchart {
            let origin = FileLocation { file: file.display().to_string().into(), line: 1 };
            charts.push(HelmChart { name: chart["name"].text().into(), origin });
            subchart_folders.push(file.with_file_name("charts"));
        }
    }
    charts
}

/// Takes out of `inputs` the files that are named as helmfiles, which are templates too.
pub(super) fn take_helmfiles_from(inputs: &mut Vec<Input>) -> Vec<FileLocation> {
    let taken = inputs.extract_if(.., |input| input.path().is_some_and(is_helmfile));
    taken.map(|input| FileLocation { file: input.name().into(), line: 1 }).collect()
}

/// Those of the files that some tool turns into manifests.
pub(super) fn templates_among(files: &[PathBuf]) -> impl Iterator<Item = FileLocation> {
    const EXTENSIONS: [&str; 9] = ["cue", "erb", "gotmpl", "j2", "jinja2", "jsonnet", "template", "tgz", "tmpl"];
    let is_template = |file: &&PathBuf| file.extension().is_some_and(|it| EXTENSIONS.iter().any(|known| it == *known));
    files.iter().filter(is_template).map(|file| FileLocation { file: file.display().to_string().into(), line: 1 })
}

pub(super) fn is_helmfile(file: &Path) -> bool {
    ["helmfile.yaml", "helmfile.yaml.gotmpl"].iter().any(|name| file.ends_with(name))
}

fn has_actions(file: &Path) -> bool {
    super::read_text(file).is_ok_and(|text| text.contains("{{"))
}
