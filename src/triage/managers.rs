//! Who manages an object, which is where a person must make the change.

use std::sync::LazyLock;

use foldhash::HashMap;
use rayon::prelude::*;
use serde::Deserialize;

use crate::json::Value;
use crate::model::addons::helm::HelmRelease;
use crate::model::cluster::workload::Workload;
use crate::model::cluster::world::World;
use crate::model::embedded;
use crate::model::k8s::object::ObjectKey;
use crate::model::release::distro::Distro;
use crate::model::release::provider::{self, mark};
use crate::model::result::finding::{Finding, ManagedBy, ManagingTool, Stage};

#[derive(Deserialize)]
struct GitOpsTable {
    gitops: Vec<GitOpsLabels>,
}

#[derive(Deserialize)]
struct GitOpsLabels {
    tool: ManagingTool,
    name: Vec<String>,
    namespace: Option<String>,
}

static MARKS: LazyLock<GitOpsTable> = LazyLock::new(|| embedded::table(include_str!("../../data/managers.toml")));

/// The Helm release that rendered each object.
pub(crate) struct ManagerIndex<'a>(HashMap<ObjectKey, &'a HelmRelease>, Distro);

impl<'a> ManagerIndex<'a> {
    pub(crate) fn new(world: &'a World) -> Self {
        let mut releases: Vec<&HelmRelease> = world.releases.iter().collect();
        releases.sort_by_key(|release| release.revision);
        Self(
            releases.into_iter().flat_map(|release| release.keys().map(move |key| (key, release))).collect(),
            world.distro,
        )
    }

    /// The outermost first.
    pub(crate) fn of(&self, object: &ObjectKey, metadata: &Value) -> Vec<ManagedBy> {
        let helm = self.0.get(object).map(|release| release.manager()).or_else(|| from_helm_marks(metadata));
        gitops(metadata).chain(helm).chain(provider(self.1, object, metadata)).collect()
    }
}

pub(crate) fn attribute(findings: &mut [Finding], workloads: &[Workload], world: &World) {
    let managers = ManagerIndex::new(world);
    let by_owner: HashMap<&ObjectKey, &Workload> =
        workloads.iter().map(|workload| (&workload.owner, workload)).collect();
    findings.par_iter_mut().for_each(|finding| {
        let workload = by_owner.get(&finding.object);
        if !finding.managed_by.is_empty() || (workload.is_none() && finding.stage != Stage::Api) {
            return;
        }
        // Operators pass their resource's labels down, so the workload's stand in where we lack the owner.
        let object = world.objects.get(&finding.object).or(workload.and_then(|it| it.definition.as_ref()));
        let metadata = object.map(|it| it.field("metadata")).or_else(|| Some(workload?.template()["metadata"].take()));
        finding.managed_by = managers.of(&finding.object, &metadata.unwrap_or_default());
    });
}

fn from_helm_marks(metadata: &Value) -> Option<ManagedBy> {
    let manager = ManagedBy::new(
        ManagingTool::Helm,
        mark(metadata, "meta.helm.sh/release-name")?,
        mark(metadata, "meta.helm.sh/release-namespace"),
    );
    Some(ManagedBy { chart: mark(metadata, "helm.sh/chart").map(String::from), ..manager })
}

fn gitops(metadata: &Value) -> impl Iterator<Item = ManagedBy> {
    MARKS.gitops.iter().filter_map(|row| {
        // Argo CD's tracking id is `application:group/kind:namespace/name`.
        let name = row.name.iter().find_map(|key| mark(metadata, key))?.split(':').next()?;
        Some(ManagedBy::new(row.tool, name, row.namespace.as_ref().and_then(|key| mark(metadata, key))))
    })
}

fn provider(distro: Distro, object: &ObjectKey, metadata: &Value) -> Option<ManagedBy> {
    provider::manages(distro, &object.namespace, metadata)
        .then(|| ManagedBy::new(ManagingTool::Provider, &distro.to_string(), None))
}
