//! Models node selectors, required node affinity and tolerations: which nodes a pod may use.
//!
//! Follows `staging/src/k8s.io/component-helpers/scheduling/corev1/nodeaffinity/nodeaffinity.go`, and
//! `ToleratesTaint` in `staging/src/k8s.io/api/core/v1/toleration.go`. Its `Lt` and `Gt` operators are not modelled.

use crate::json::{Value, json};
use crate::model::k8s::node::{CORDON_TAINT, Node};
use crate::model::k8s::{pod, selector};

/// A node selector: a node must meet one of its terms.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct NodeSelectorTerms(Vec<Value>);

impl NodeSelectorTerms {
    pub(super) fn of(node_selector: &Value) -> Option<Self> {
        node_selector.present().map(|selector| Self(selector["nodeSelectorTerms"].items().to_vec()))
    }

    /// A volume's terms are matched against labels alone, so one that has only fields admits every node.
    pub(super) fn of_volume(node_selector: &Value) -> Option<Self> {
        let Self(mut terms) = Self::of(node_selector)?;
        for term in &mut terms {
            let had_fields = term.remove(&["matchFields"]).is_some_and(|fields| !fields.items().is_empty());
            if had_fields && requirements(term).next().is_none() {
                return None;
            }
        }
        Some(Self(terms))
    }

    pub(super) fn admit(&self, node: &Node) -> bool {
        self.0.iter().any(|term| {
            let fields = term["matchFields"].items();
            let is_empty = fields.is_empty() && requirements(term).next().is_none();
            let is_met = |field: &Value| field["values"].lists(&node.name) == (field["operator"] == "In");
            !is_empty && selector::selects(term, &node.labels) && fields.iter().all(is_met)
        })
    }

    /// Each term's requirements on labels.
    pub(super) fn alternatives(&self) -> impl Iterator<Item = &[Value]> {
        self.0.iter().map(|term| term["matchExpressions"].items())
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(requirements).map(|requirement| requirement["key"].text())
    }

    /// Labels of which any node that it admits has one, taken from the keys that are `wanted`.
    pub(super) fn pins(&self, wanted: impl Fn(&str) -> bool) -> Option<Vec<(String, String)>> {
        let pinning = |term| requirements(term).find(|it| it["operator"] == "In" && wanted(it["key"].text()));
        let pinning: Vec<&Value> = self.0.iter().map(pinning).collect::<Option<_>>()?;
        Some(
            pinning
                .iter()
                .flat_map(|it| it["values"].texts().map(|value| (it["key"].text().into(), value.into())))
                .collect(),
        )
    }
}

fn requirements(term: &Value) -> impl Iterator<Item = &Value> {
    term["matchExpressions"].items().iter().chain(term["matchFields"].items())
}

/// A pod's node selector, required node affinity and tolerations.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct NodeConstraints {
    /// Its node selector and its node affinity. A node must meet each.
    pub(super) selectors: Vec<NodeSelectorTerms>,
    tolerations: Vec<Value>,
    pub(super) tolerates_cordon: bool,
}

impl NodeConstraints {
    pub(crate) fn of(spec: &Value) -> Self {
        let exact = |(key, value): (&str, &Value)| json!({"key": key, "operator": "In", "values": [value.text()]});
        let exact: Vec<Value> = spec["nodeSelector"].entries().map(exact).collect();
        let node_selector = (!exact.is_empty()).then(|| NodeSelectorTerms(vec![json!({"matchExpressions": exact})]));
        let affinity = NodeSelectorTerms::of(&spec["affinity"]["nodeAffinity"][pod::REQUIRED]);
        let tolerations = spec["tolerations"].items().to_vec();
        let cordon = json!({"key": CORDON_TAINT, "effect": "NoSchedule"});
        Self {
            selectors: node_selector.into_iter().chain(affinity).collect(),
            tolerates_cordon: tolerations.iter().any(|toleration| tolerates(toleration, &cordon)),
            tolerations,
        }
    }

    pub(crate) fn selects(&self, node: &Node) -> bool {
        self.selectors.iter().all(|terms| terms.admit(node))
    }

    pub(crate) fn tolerates(&self, taint: &Value) -> bool {
        self.tolerations.iter().any(|toleration| tolerates(toleration, taint))
    }

    /// Whether the pod may use the node now or later: Kubernetes' own taints come and go.
    pub(crate) fn can_land_on(&self, node: &Node) -> bool {
        let is_no_bar = |taint: &Value| taint["key"].text().starts_with("node.kubernetes.io/") || self.tolerates(taint);
        self.selects(node) && node.taints.iter().all(is_no_bar)
    }

    /// The position of the first taint that keeps the pod off.
    pub(super) fn repelled_by(&self, node: &Node) -> Option<usize> {
        node.taints.iter().position(|taint| !self.tolerates(taint))
    }
}

pub(crate) fn tolerates(toleration: &Value, taint: &Value) -> bool {
    let agrees = |field: &str| toleration[field].text().is_empty() || toleration[field] == taint[field];
    agrees("key")
        && agrees("effect")
        && (toleration["operator"] == "Exists" || toleration["value"].text() == taint["value"].text())
}
