//! Works out a cluster's version, distribution and admission plugins from its objects.

use std::sync::{Arc, LazyLock};

use serde::Deserialize;
use serde_json::Value;

use super::inventory::Inventory;
use crate::error::Error;
use crate::model::distro::Distro;
use crate::model::image::Reference;
use crate::model::json::Fields;
use crate::model::releases::{Behaviour, RELEASES};
use crate::model::report::{Gap, GapCode};
use crate::model::version::Version;
use crate::model::world::{Objects, Plugins, World};
use crate::model::{data, pod};

/// What the user has told us, in place of what we would detect.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Stated {
    pub(crate) from: Option<Version>,
    pub(crate) distro: Option<Distro>,
    pub(crate) psp: Option<bool>,
}

pub(crate) struct Detected {
    pub(crate) world: World,
    pub(crate) assumptions: Vec<String>,
    pub(crate) gaps: Vec<Gap>,
}

pub(crate) fn world(inventory: Inventory, stated: Stated) -> Result<Detected, Error> {
    let (objects, redefined) = inventory.index();
    let mut gaps: Vec<Gap> = inventory.gaps().chain(redefined).collect();
    let mut assumptions = Vec::new();
    let nodes: Vec<NodeSigns> = objects.of_kind("Node").map(|node| NodeSigns::of(&node.value())).collect();
    let kubelets = || nodes.iter().filter_map(|node| node.kubelet.parse::<Version>().ok());
    let server = ApiServer::find(&objects);

    let guess = server.as_ref().and_then(|server| server.version).map(|version| (version, "the kube-apiserver pod"));
    let guess = guess.or(kubelets().max().map(|version| (version, "the newest kubelet")));
    let version = version(&inventory, stated.from, guess, &mut assumptions)?;
    let distro = stated.distro.unwrap_or_else(|| distro(&inventory, &nodes, &objects, &mut assumptions));

    let annotated = inventory.shapes.iter().any(|shape| shape.contains(&format!("\"{}\":", pod::PSP_ANNOTATION)));
    let (psp, basis) = match (stated.psp, server.as_ref().and_then(ApiServer::runs_psp)) {
        (Some(on), _) => (on, "as --psp says".into()),
        (None, Some(on)) => (on, "from the API server's flags".into()),
        _ if annotated => (true, "from pods' kubernetes.io/psp annotations".into()),
        _ => (psp_by_default(distro, version), format!("the default of {distro}; --psp overrides")),
    };
    let policies = objects.count("PodSecurityPolicy");
    if version.has(Behaviour::Psp) {
        assumptions.push(format!("PodSecurityPolicy admission is {} today ({basis})", if psp { "on" } else { "off" }));
    }
    let has_grants = objects.count("RoleBinding") + objects.count("ClusterRoleBinding") > 0;
    let has_roles = objects.count("Role") + objects.count("ClusterRole") > 0;
    let psp_unseen = psp && stated.psp.is_none() && (policies == 0 || !has_grants || !has_roles);

    let configured = objects.count("AdmissionConfiguration") + objects.count("PodSecurityConfiguration") > 0;
    if !configured
        && server.as_ref().is_some_and(|server| server.flag("admission-control-config-file").next().is_some())
    {
        let message = "the API server's admission configuration file; add it to the input for Pod Security's defaults and exemptions";
        gaps.push(Gap::plain(GapCode::AdmissionConfiguration, message));
    }
    let world = World {
        version,
        kubelet: kubelets().min().filter(|oldest| oldest.minor < version.minor).unwrap_or(version),
        distro,
        plugins: Plugins { psp, psp_unseen, pod_security: server.as_ref().and_then(ApiServer::runs_pod_security) },
        objects: Arc::new(objects),
        pods: inventory.pods.into(),
        images: Arc::new(inventory.images),
    };
    Ok(Detected { world, assumptions, gaps })
}

fn version(
    inventory: &Inventory,
    stated: Option<Version>,
    guess: Option<(Version, &str)>,
    assumptions: &mut Vec<String>,
) -> Result<Version, Error> {
    let version = match (&inventory.version, stated, guess) {
        (Some(server), Some(stated), _) if server.number.minor != stated.minor => {
            return Err(Error::new(format!(
                "--from says {stated}, but {} says {}; --from is only for input with no version",
                server.origin.file, server.number
            )));
        }
        (Some(server), ..) => server.number,
        (None, Some(stated), _) => stated,
        (None, None, Some((version, basis))) => {
            assumptions.push(format!("the cluster runs {version} (from {basis}; --from overrides)"));
            version
        }
        (None, None, None) => {
            return Err(Error::new(
                "the input does not say which Kubernetes version it runs on; pass --from VERSION, \
                 or add the output of `kubectl version -o json`",
            ));
        }
    };
    if version.minor < RELEASES.oldest {
        return Err(Error::new(format!(
            "{version} is older than 1.{}, the oldest release that can be rehearsed",
            RELEASES.oldest
        )));
    }
    Ok(version)
}

#[derive(Deserialize)]
struct Table {
    distros: Vec<Signs>,
}

#[derive(Deserialize)]
struct Signs {
    name: Distro,
    #[serde(default)]
    version: Vec<String>,
    node_keys: Vec<String>,
    #[serde(default)]
    objects: Vec<String>,
    psp_since: Option<u16>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| data::table(include_str!("../../data/distros.toml")));

struct NodeSigns {
    kubelet: String,
    keys: Vec<String>,
}

impl NodeSigns {
    fn of(node: &Value) -> Self {
        let keys = ["labels", "annotations"].iter().flat_map(|field| node["metadata"][field].entries());
        Self {
            kubelet: node["status"]["nodeInfo"]["kubeletVersion"].text().into(),
            keys: keys.map(|(key, _)| key.into()).collect(),
        }
    }
}

fn distro(inventory: &Inventory, nodes: &[NodeSigns], objects: &Objects, assumptions: &mut Vec<String>) -> Distro {
    let sign_of = |signs: &Signs| {
        let mut versions =
            inventory.version.iter().map(|server| &server.text).chain(nodes.iter().map(|node| &node.kubelet));
        let version = versions.find(|version| signs.version.iter().any(|mark| version.contains(mark)));
        let key = || {
            nodes
                .iter()
                .flat_map(|node| &node.keys)
                .find(|key| signs.node_keys.iter().any(|start| key.starts_with(start)))
        };
        let object = || {
            let mut named = signs.objects.iter().filter_map(|object| object.split_once('/'));
            named.find_map(|(kind, name)| {
                objects.find(kind, "", name).or_else(|| objects.find(kind, "kube-system", name))
            })
        };
        version
            .map(|version| format!("version {version}"))
            .or_else(|| key().map(|key| format!("a node's {key}")))
            .or_else(|| object().map(|object| object.key.to_string()))
    };
    let Some((distro, sign)) = TABLE.distros.iter().find_map(|signs| Some((signs.name, sign_of(signs)?))) else {
        return Distro::Generic;
    };
    assumptions.push(format!("the distribution is {distro} (from {sign}; --distro overrides)"));
    distro
}

fn psp_by_default(distro: Distro, version: Version) -> bool {
    TABLE.distros.iter().any(|row| row.name == distro && row.psp_since.is_some_and(|since| version.minor >= since))
}

/// The kube-apiserver pod, on clusters that show one.
struct ApiServer {
    arguments: Vec<String>,
    version: Option<Version>,
}

impl ApiServer {
    fn find(objects: &Objects) -> Option<Self> {
        let system = objects.of_kind("Pod").filter(|pod| pod.key.namespace.contains("kube-"));
        system.map(|pod| pod.value()).find_map(|pod| {
            let container =
                pod::containers(&pod).find(|container| matches!(container.name(), "kube-apiserver" | "apiserver"))?;
            // Some installers wrap the whole command in one `sh -c` string.
            let words = ["command", "args"]
                .iter()
                .flat_map(|field| container.json[field].texts())
                .flat_map(str::split_whitespace);
            Some(Self {
                arguments: words.map(String::from).collect(),
                version: Reference::parse(container.image()).tag.parse().ok(),
            })
        })
    }

    /// The comma-separated values of a flag, however often and in whichever form it is given.
    fn flag(&self, name: &str) -> impl Iterator<Item = &str> {
        let values = self.arguments.iter().enumerate().filter_map(move |(index, argument)| {
            match argument.strip_prefix("--")?.strip_prefix(name)? {
                "" => self.arguments.get(index + 1).map(String::as_str),
                rest => rest.strip_prefix('='),
            }
        });
        values.flat_map(|list| list.trim_matches(['"', '\'']).split(','))
    }

    /// `None` if the flags are somewhere that we cannot see.
    fn runs_psp(&self) -> Option<bool> {
        let mut enabled = self.flag("enable-admission-plugins").chain(self.flag("admission-control"));
        let has_flags = self.arguments.iter().any(|argument| argument.starts_with("--"));
        has_flags.then(|| enabled.any(|plugin| plugin == "PodSecurityPolicy"))
    }

    fn runs_pod_security(&self) -> Option<bool> {
        if self.flag("disable-admission-plugins").any(|plugin| plugin == "PodSecurity") {
            return Some(false);
        }
        self.flag("feature-gates").find_map(|gate| gate.strip_prefix("PodSecurity=")?.parse().ok())
    }
}
