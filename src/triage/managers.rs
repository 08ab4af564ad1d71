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

/// The contents of `data/managers.toml`.
#[derive(Deserialize)]
struct GitOpsTable {
    gitops: Vec<GitOpsLabels>,
}

/// The labels or annotations by which one GitOps tool names the resource that an object came from.
#[derive(Deserialize)]
struct GitOpsLabels {
    tool: ManagingTool,
    name: Vec<String>,
    namespace: Option<String>,
}

static MARKS: LazyLock<GitOpsTable> = LazyLock::new(|| embedded::table(include_str!("../../data/managers.toml")));

/// An index for finding who manages an object: a GitOps tool, a Helm release or the provider.
pub(crate) struct ManagerIndex<'a> {
    /// The Helm release that rendered each object.
    releases: HashMap<ObjectKey, &'a HelmRelease>,
    distro: Distro,
}

impl<'a> ManagerIndex<'a> {
    pub(crate) fn new(world: &'a World) -> Self {
        let mut releases: Vec<&HelmRelease> = world.releases.iter().collect();
        releases.sort_by_key(|release| release.revision);
        let by_object = releases.into_iter().flat_map(|release| release.keys().map(move |key| (key, release)));
        Self { releases: by_object.collect(), distro: world.distro }
    }

    /// The managers of an object, the outermost first.
    pub(crate) fn of(&self, object: &ObjectKey, metadata: &Value) -> Vec<ManagedBy> {
        let helm = self.releases.get(object).map(|release| release.manager()).or_else(|| from_helm_marks(metadata));
        gitops(metadata).chain(helm).chain(provider(self.distro, object, metadata)).collect()
    }
}

/// Fills in each finding's `managed_by`.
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
