//! Narrows a report to a namespace or a label selector. The whole cluster is still simulated.

use foldhash::{HashMap, HashSet};

use crate::error::Error;
use crate::json::Value;
use crate::model::cluster::workload::Workload;
use crate::model::k8s::object::ObjectKey;
use crate::model::k8s::selector;
use crate::model::result::finding::{Finding, Role, Stage};

/// The namespace and label selector to which a report is narrowed.
#[derive(Clone, Debug, Default)]
pub(crate) struct ReportScope {
    pub(crate) namespace: Option<String>,
    /// The selector as it was typed, and as a `LabelSelector`.
    pub(crate) selector: Option<(String, Value)>,
}

impl ReportScope {
    pub(crate) fn describe(&self) -> Option<String> {
        let namespace = self.namespace.iter().map(|namespace| format!("namespace {namespace}"));
        let parts: Vec<String> =
            namespace.chain(self.selector.iter().map(|(text, _)| format!("labels {text}"))).collect();
        (!parts.is_empty()).then(|| parts.join(" and "))
    }

    /// Whether a workload is in scope. A selector sees the object's own labels laid over its pods'.
    fn includes(&self, workload: &Workload) -> bool {
        let is_selected = |(_, selector): &(String, Value)| {
            let mut labels = workload.template()["metadata"]["labels"].take();
            let own = workload.definition.as_ref().map(|definition| definition.value()).unwrap_or_default();
            for (key, value) in own["metadata"]["labels"].entries() {
                *labels.slot(&[key]) = value.clone();
            }
            selector::selects(selector, &labels)
        };
        self.namespace.as_deref().is_none_or(|namespace| namespace == workload.namespace())
            && self.selector.as_ref().is_none_or(is_selected)
    }

    /// Drops the findings on other workloads, and returns the owners that are left. Findings on the cluster stay.
    pub(crate) fn narrow<'a>(
        &self,
        workloads: &'a [Workload],
        findings: &mut Vec<Finding>,
    ) -> Result<HashSet<&'a ObjectKey>, Error> {
        let inside: HashSet<&ObjectKey> =
            workloads.iter().filter(|workload| self.includes(workload)).map(|workload| &workload.owner).collect();
        let Some(scope) = self.describe() else { return Ok(inside) };
        let is_elsewhere = |it: &Finding| match &*it.object.namespace {
            _ if it.stage != Stage::Api => false,
            "" => it.outcome.is_warning(),
            namespace => self.namespace.as_ref().is_some_and(|own| own != namespace),
        };
        let has_other_objects = self.selector.is_none()
            && (workloads.is_empty()
                || findings
                    .iter()
                    .any(|it| !it.object.namespace.is_empty() && it.stage == Stage::Api && !is_elsewhere(it)));
        if inside.is_empty()
            && !has_other_objects
            && findings.iter().all(|finding| finding.gap.as_ref().is_none_or(|fact| !fact.starts_with("list:")))
        {
            return Err(Error::new(format!("no workload matches {scope}")));
        }
        let outside: HashSet<&ObjectKey> =
            workloads.iter().map(|workload| &workload.owner).filter(|owner| !inside.contains(owner)).collect();
        // A finding on the cluster that rests on certain workloads goes with them.
        let is_outside = |it: &Finding| match it.evidence.first() {
            Some(_) if it.object == ObjectKey::cluster() => {
                it.evidence.iter().all(|evidence| outside.contains(&evidence.object))
            }
            _ => outside.contains(&it.object) || is_elsewhere(it),
        };
        let hidden: HashMap<ObjectKey, String> =
            findings.extract_if(.., |it| is_outside(it)).map(|it| (it.object, it.message)).collect();
        for cause in
            findings.iter_mut().flat_map(|finding| &mut finding.caused_by).filter(|cause| cause.role == Role::Upstream)
        {
            if let Some(message) = cause.object.as_ref().and_then(|object| hidden.get(object)) {
                cause.summary = format!("{}: {message}", cause.summary);
            }
        }
        Ok(inside)
    }
}
