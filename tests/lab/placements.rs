//! Generates small clusters, and pods that are hard to place in them, with the fields that the release has.

use serde_json::{Value, json};

use crate::dice::Dice;
use crate::manifests::{self, controlled_by, name, namespace, object, push, running, runtime_class};

/// The cordoned node that each replacement comes from.
pub(crate) const DRAINED: &str = "drained";
const DRIVER: &str = "disk.example.com";
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const HOST: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";
const ZONES: [&str; 3] = ["z1", "z2", "z3"];
const APPS: [&str; 3] = ["web", "db", "cache"];
const NAMESPACES: [&str; 4] = ["shop", "shop", "shop", "bank"];
const CLAIMS: usize = 8;

/// What every cluster has.
pub(crate) fn fixtures(minor: u16) -> Vec<Value> {
    let class = |name: &str, value: i64, policy: &str| {
        object("scheduling.k8s.io/v1", "PriorityClass", "", name, json!({"value": value, "preemptionPolicy": policy}))
    };
    let mut sandbox = runtime_class("sandbox", minor);
    sandbox["overhead"] = json!({"podFixed": {"cpu": "750m", "memory": "512Mi"}});
    vec![
        namespace("shop", json!({"team": "sales"})),
        namespace("bank", json!({"team": "money"})),
        class("high", 100, "PreemptLowerPriority"),
        class("higher", 200, "PreemptLowerPriority"),
        class("polite", 300, "Never"),
        sandbox,
    ]
}

pub(crate) struct Generator {
    dice: Dice,
    minor: u16,
    /// Those of the latest cluster, but for the drained one.
    nodes: Vec<String>,
    pods: usize,
}

impl Generator {
    pub(crate) fn new(minor: u16) -> Self {
        Self { dice: Dice::for_release(minor), minor, nodes: Vec::new(), pods: 0 }
    }

    /// Nodes, volumes, and the pods that already run.
    pub(crate) fn cluster(&mut self) -> Vec<Value> {
        self.nodes = (0..2 + self.dice.below(3)).map(|number| format!("n{number}")).collect();
        let mut objects = Vec::new();
        for name in self.nodes.clone().iter().map(String::as_str).chain([DRAINED]) {
            let driver = json!({"name": DRIVER, "nodeID": name, "allocatable": {"count": 1 + self.dice.below(2)}});
            objects.push(object("storage.k8s.io/v1", "CSINode", "", name, json!({"spec": {"drivers": [driver]}})));
            objects.push(self.node(name));
        }
        for number in 0..CLAIMS {
            let claim = object("v1", "PersistentVolumeClaim", "shop", &format!("c{number}"), json!({}));
            objects.extend(bound(claim, self.volume(number)));
        }
        for node in self.nodes.clone() {
            for _ in 0..1 + self.dice.below(3) {
                objects.push(self.resident(&node));
            }
        }
        objects
    }

    fn node(&mut self, name: &str) -> Value {
        let dice = &mut self.dice;
        let mut room = json!({
            "cpu": dice.pick(&["2", "3", "4"]), "memory": dice.pick(&["2Gi", "4Gi"]),
            "ephemeral-storage": dice.pick(&["10G", "20Gi"]), "pods": dice.pick(&["3", "110", "110", "110"]),
        });
        if dice.chance(40) {
            room["example.com/gpu"] = dice.pick(&["1", "2"]).into();
        }
        let mut node = manifests::node(name, room);
        // The kubelet has reserved the difference.
        node["status"]["capacity"]["ephemeral-storage"] = "100Gi".into();
        for (key, values, percent) in [(ZONE, &ZONES[..], 85), ("disk", &["ssd", "hdd"], 70), ("gen", &["3", "10"], 70)]
        {
            if dice.chance(percent) {
                node["metadata"]["labels"][key] = dice.pick(values).into();
            }
        }
        if dice.chance(25) {
            let effect = dice.pick(&["NoSchedule", "NoExecute", "PreferNoSchedule"]);
            node["spec"]["taints"] = json!([{"key": "team", "value": dice.pick(&["a", "b", ""]), "effect": effect}]);
        }
        if name == DRAINED || dice.chance(5) {
            node["spec"]["unschedulable"] = true.into();
            push(
                &mut node["spec"]["taints"],
                json!({"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}),
            );
        }
        node
    }

    fn some_node(&mut self) -> String {
        if self.dice.chance(40) { DRAINED.into() } else { self.dice.pick(&self.nodes) }
    }

    fn volume(&mut self, number: usize) -> Value {
        let affinity = |term: Value| json!({"required": {"nodeSelectorTerms": [term]}});
        let among = |key: &str, value: &str| json!([{"key": key, "operator": "In", "values": [value]}]);
        let mut volume = json!({"spec": {"csi": {"driver": DRIVER, "volumeHandle": format!("disk-{number}")}}});
        let (node, zone) = (self.some_node(), self.dice.pick(&ZONES));
        let on_node = affinity(json!({"matchExpressions": among(HOST, &node)}));
        match number {
            0 => volume["spec"] = json!({"local": {"path": "/data"}, "nodeAffinity": on_node}),
            1 => volume["spec"]["nodeAffinity"] = on_node,
            2 => volume["spec"]["nodeAffinity"] = affinity(json!({"matchExpressions": among(ZONE, zone)})),
            3 => volume["metadata"]["labels"][ZONE] = self.dice.pick(&["z1", "z2__z3"]).into(),
            4 => volume["spec"]["nodeAffinity"] = affinity(json!({"matchFields": among("metadata.name", &node)})),
            _ => {}
        }
        volume
    }

    fn resident(&mut self, node: &str) -> Value {
        let mut pod = self.plain();
        pod["status"] = if self.dice.chance(92) { running(true) } else { json!({"phase": "Succeeded"}) };
        pod["spec"]["nodeName"] = node.into();
        pod["spec"]["containers"][0]["resources"] = self.resources(&["0", "250m", "500m"], &["256Mi", "512Mi"]);
        let extras: [(Feature, u32); 4] =
            [(Self::port, 45), (Self::claims, 45), (Self::anti_affinity, 15), (Self::priority, 25)];
        for (feature, percent) in extras {
            if self.dice.chance(percent) {
                feature(self, &mut pod);
            }
        }
        // The scheduler frees a finished pod's port, even if a hand-placed neighbour has it too.
        if pod["status"]["phase"] == "Succeeded" {
            pod["spec"]["containers"][0]["ports"].take();
            pod["spec"]["initContainers"].take();
        }
        pod
    }

    /// A pod with no node, and a few reasons to be choosy.
    pub(crate) fn replacement(&mut self) -> Value {
        let mut pod = self.plain();
        let features: [Feature; 12] = [
            Self::requests,
            Self::requests,
            Self::node_selector,
            Self::node_affinity,
            Self::tolerations,
            Self::port,
            Self::claims,
            Self::affinity,
            Self::anti_affinity,
            Self::spread,
            Self::spread,
            Self::priority,
        ];
        for feature in self.dice.several(&features, 5) {
            feature(self, &mut pod);
        }
        pod
    }

    fn plain(&mut self) -> Value {
        self.pods += 1;
        let name = format!("p{}", self.pods);
        let owner = object("apps/v1", "ReplicaSet", "", &name, json!({"metadata": {"uid": name}}));
        let labels = json!({"app": self.dice.pick(&APPS), "rev": self.dice.pick(&["1", "2"])});
        let fields = json!({
            "metadata": {"labels": labels, "ownerReferences": controlled_by(&owner)},
            // No kubelet is there to end a victim of preemption.
            "spec": {"containers": [container("main")], "terminationGracePeriodSeconds": 0},
        });
        object("v1", "Pod", self.dice.pick(&NAMESPACES), &name, fields)
    }

    fn resources(&mut self, cpu: &[&str], memory: &[&str]) -> Value {
        let dice = &mut self.dice;
        let mut resources = json!({});
        for (name, amounts, percent) in
            [("cpu", cpu, 85), ("memory", memory, 50), ("ephemeral-storage", &["4Gi", "10Gi"], 20)]
        {
            if dice.chance(percent) {
                resources[dice.pick(&["requests", "requests", "limits"])][name] = dice.pick(amounts).into();
            }
        }
        if dice.chance(12) {
            resources["limits"]["example.com/gpu"] = "1".into();
        }
        resources
    }

    fn requests(&mut self, pod: &mut Value) {
        let spec = &mut pod["spec"];
        if self.minor >= 34 && self.dice.chance(20) {
            spec["containers"][0]["resources"] = json!({"requests": {"cpu": "100m"}});
            spec["resources"] = self.dice.one_of(json!([
                {"requests": {"cpu": "2500m"}}, {"requests": {"cpu": "3500m", "memory": "1Gi"}},
                {"limits": {"cpu": "5"}}, {"limits": {"memory": "3584Mi"}},
            ]));
            return;
        }
        spec.as_object_mut().unwrap().remove("resources");
        let (cpu, memory) = (["500m", "1", "1500m", "2"], ["512Mi", "1Gi", "2G"]);
        spec["containers"][0]["resources"] = self.resources(&cpu, &memory);
        for _ in 0..self.dice.below(3) {
            let mut init = self.init_container(spec);
            init["resources"] = self.resources(&cpu, &memory);
            push(&mut spec["initContainers"], init);
        }
        if self.dice.chance(20) {
            spec["runtimeClassName"] = "sandbox".into();
        }
    }

    fn init_container(&mut self, spec: &Value) -> Value {
        let mut init = container(&format!("init{}", manifests::items(&spec["initContainers"]).len()));
        if self.minor >= 29 && self.dice.chance(60) {
            init["restartPolicy"] = "Always".into();
        }
        init
    }

    fn port(&mut self, pod: &mut Value) {
        let (spec, mut port) = (&mut pod["spec"], json!({"containerPort": 80, "hostPort": 80}));
        match self.dice.below(8) {
            0 => port["protocol"] = "UDP".into(),
            1 | 2 => port["hostIP"] = self.dice.pick(&["10.0.0.1", "10.0.0.2", "0.0.0.0"]).into(),
            3 => (spec["hostNetwork"], port) = (true.into(), json!({"containerPort": 80})),
            _ => {}
        }
        if self.dice.chance(30) {
            let mut init = self.init_container(spec);
            init["ports"] = json!([port]);
            push(&mut spec["initContainers"], init);
        } else {
            spec["containers"][0]["ports"] = json!([port]);
        }
    }

    fn claims(&mut self, pod: &mut Value) {
        pod["metadata"]["namespace"] = "shop".into();
        for number in self.dice.several(&Vec::from_iter(0..CLAIMS), 2) {
            let claim = json!({"claimName": format!("c{number}")});
            push(&mut pod["spec"]["volumes"], json!({"name": format!("v{number}"), "persistentVolumeClaim": claim}));
        }
    }

    fn priority(&mut self, pod: &mut Value) {
        pod["spec"]["priorityClassName"] = self.dice.pick(&["high", "high", "higher", "higher", "polite"]).into();
    }

    fn node_selector(&mut self, pod: &mut Value) {
        let choices = json!([{"disk": "ssd"}, {ZONE: "z1"}, {"disk": "hdd", "gen": "3"}, {HOST: self.some_node()}]);
        pod["spec"]["nodeSelector"] = self.dice.one_of(choices);
    }

    fn node_affinity(&mut self, pod: &mut Value) {
        let mut terms = Vec::new();
        for _ in 0..self.dice.pick(&[1, 1, 2]) {
            let mut term = json!({});
            if self.dice.chance(65) {
                term["matchExpressions"] = json!([self.dice.one_of(json!([
                    {"key": ZONE, "operator": "In", "values": ["z1", "z2"]},
                    {"key": "disk", "operator": "NotIn", "values": ["ssd"]},
                    {"key": "disk", "operator": "Exists"}, {"key": "gen", "operator": "DoesNotExist"},
                    {"key": "gen", "operator": "Gt", "values": ["4"]}, {"key": "gen", "operator": "Lt", "values": ["10"]},
                ]))]);
            }
            if self.dice.chance(50) {
                let operator = self.dice.pick(&["In", "In", "In", "NotIn"]);
                let field = json!({"key": "metadata.name", "operator": operator, "values": [self.some_node()]});
                push(&mut term["matchFields"], field);
            }
            terms.push(term);
        }
        pod["spec"]["affinity"]["nodeAffinity"][REQUIRED] = json!({"nodeSelectorTerms": terms});
    }

    fn tolerations(&mut self, pod: &mut Value) {
        pod["spec"]["tolerations"] = json!([self.dice.one_of(json!([
            {"key": "team", "operator": "Exists"}, {"key": "team", "value": "a"}, {"key": "team"}, {"operator": "Exists"},
            {"key": "team", "operator": "Exists", "effect": "NoSchedule"}, {"operator": "Exists", "effect": "NoExecute"},
        ]))]);
    }

    /// What pod affinity and spread have in common.
    fn term(&mut self) -> Value {
        let app = json!({"matchLabels": {"app": self.dice.pick(&APPS)}});
        let any = json!({"matchExpressions": [{"key": "app", "operator": "Exists"}]});
        let selector = self.dice.one_of(json!([app, app, app, app, any, any, {}, null]));
        let mut term = json!({"topologyKey": self.dice.pick(&[HOST, ZONE]), "labelSelector": selector});
        if self.minor >= 31 && selector.is_object() && self.dice.chance(20) {
            term["matchLabelKeys"] = json!(["rev"]);
        }
        term
    }

    fn affinity_terms(&mut self) -> Value {
        let mut terms = Vec::from_iter((0..self.dice.pick(&[1, 1, 1, 2])).map(|_| self.term()));
        for term in &mut terms {
            match self.dice.below(8) {
                0 => term["namespaces"] = json!(["bank"]),
                1 if self.minor >= 22 => term["namespaceSelector"] = json!({}),
                2 if self.minor >= 22 => term["namespaceSelector"] = json!({"matchLabels": {"team": "money"}}),
                3 if self.minor >= 31 && term["labelSelector"].is_object() && term["matchLabelKeys"].is_null() => {
                    term["mismatchLabelKeys"] = json!(["rev"]);
                }
                _ => {}
            }
        }
        terms.into()
    }

    fn affinity(&mut self, pod: &mut Value) {
        pod["spec"]["affinity"]["podAffinity"][REQUIRED] = self.affinity_terms();
    }

    fn anti_affinity(&mut self, pod: &mut Value) {
        pod["spec"]["affinity"]["podAntiAffinity"][REQUIRED] = self.affinity_terms();
    }

    fn spread(&mut self, pod: &mut Value) {
        let (mut constraint, dice) = (self.term(), &mut self.dice);
        constraint["maxSkew"] = dice.pick(&[1, 1, 1, 2]).into();
        constraint["whenUnsatisfiable"] = if dice.chance(90) { "DoNotSchedule" } else { "ScheduleAnyway" }.into();
        for policy in ["nodeAffinityPolicy", "nodeTaintsPolicy"] {
            if self.minor >= 26 && dice.chance(40) {
                constraint[policy] = dice.pick(&["Honor", "Ignore"]).into();
            }
        }
        if self.minor >= 27 && constraint["whenUnsatisfiable"] == "DoNotSchedule" && dice.chance(25) {
            constraint["minDomains"] = dice.pick(&[2, 4]).into();
        }
        let constraints = &mut pod["spec"]["topologySpreadConstraints"];
        if manifests::items(constraints).iter().all(|other| other["topologyKey"] != constraint["topologyKey"]) {
            push(constraints, constraint);
        }
    }
}

type Feature = fn(&mut Generator, &mut Value);

fn container(name: &str) -> Value {
    json!({"name": name, "image": "registry.example/app:1"})
}

/// A volume and its claim, as the controller leaves them.
fn bound(mut claim: Value, mut volume: Value) -> [Value; 2] {
    let name = name(&claim).to_owned();
    claim["metadata"]["annotations"] = json!({"pv.kubernetes.io/bind-completed": "yes"});
    claim["spec"] = json!({"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}});
    claim["spec"]["volumeName"] = name.as_str().into();
    volume["spec"]["accessModes"] = claim["spec"]["accessModes"].clone();
    volume["spec"]["capacity"] = json!({"storage": "1Gi"});
    [object("v1", "PersistentVolume", "", &name, volume), claim]
}
