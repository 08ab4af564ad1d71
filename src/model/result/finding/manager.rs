//! A tool or provider that manages an object.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The release, application or provider that manages an object, and so where it must be fixed.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(rename = "Manager"))]
pub(crate) struct ManagedBy {
    pub(crate) tool: ManagingTool,
    pub(crate) name: String,
    pub(crate) namespace: Option<String>,
    pub(crate) chart: Option<String>,
    pub(crate) revision: Option<u64>,
}

/// The kind of tool that manages an object.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(test, schemars(rename = "Tool"))]
pub(crate) enum ManagingTool {
    ArgoCd,
    FluxKustomization,
    FluxHelmRelease,
    Helm,
    Provider,
}

impl ManagedBy {
    pub(crate) fn new(tool: ManagingTool, name: &str, namespace: Option<&str>) -> Self {
        Self { tool, name: name.into(), namespace: namespace.map(String::from), chart: None, revision: None }
    }
}

impl fmt::Display for ManagedBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.tool {
            ManagingTool::ArgoCd => "Argo CD application ",
            ManagingTool::FluxKustomization => "Flux Kustomization ",
            ManagingTool::FluxHelmRelease => "Flux HelmRelease ",
            ManagingTool::Helm => "Helm release ",
            ManagingTool::Provider => "",
        };
        let namespace = self.namespace.as_ref().map(|namespace| format!("{namespace}/")).unwrap_or_default();
        write!(f, "{what}{namespace}{}", self.name)?;
        if let Some(chart) = &self.chart {
            write!(f, " (chart {chart})")?;
        }
        Ok(())
    }
}
