//! Generates valid pod templates: a plain or a hardened one, with a few settings that some rule looks at.

use serde_json::{Value, json};

use crate::dice::Dice;
use crate::manifests::{items, push};

pub(crate) const RUNTIME_CLASSES: [&str; 2] = ["sandbox", "plain"];
pub(crate) const CAPABILITIES: [&str; 6] = ["NET_BIND_SERVICE", "CHOWN", "NET_RAW", "SYS_ADMIN", "KILL", "NET_ADMIN"];
const BASELINE_CAPABILITIES: [&str; 10] = [
    "AUDIT_WRITE",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "MKNOD",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];
const IDS: [i64; 6] = [0, 1, 1000, 1500, 2000, 65534];
const SYSCTLS: [&str; 16] = [
    "kernel.shm_rmid_forced",
    "kernel.msgmax",
    "net.core.somaxconn",
    "net.ipv4.ip_local_port_range",
    "net.ipv4.ip_unprivileged_port_start",
    "net.ipv4.ping_group_range",
    "net.ipv4.tcp_syncookies",
    "net.ipv4.ip_local_reserved_ports",
    "net.ipv4.tcp_fin_timeout",
    "net.ipv4.tcp_keepalive_intvl",
    "net.ipv4.tcp_keepalive_probes",
    "net.ipv4.tcp_keepalive_time",
    "net.ipv4.tcp_rmem",
    "net.ipv4.tcp_wmem",
    "net.ipv4.tcp_notsent_lowat",
    "net.ipv4.tcp_slow_start_after_idle",
];

type Twist = fn(&mut Dice, &mut Value);

const TWISTS: [Twist; 19] = [
    identity,
    identity,
    groups,
    selinux,
    seccomp,
    seccomp,
    apparmor,
    capabilities,
    privilege,
    privilege,
    host_namespaces,
    ports,
    sysctls,
    volume,
    volume,
    volume,
    probe,
    user_namespace,
    runtime_class,
];

pub(crate) fn template(dice: &mut Dice, hardened: bool) -> Value {
    let mut pod = json!({"metadata": {"annotations": {}}, "spec": {"securityContext": {}}});
    for (list, name, percent) in
        [("containers", "main", 100), ("containers", "aside", 40), ("initContainers", "setup", 30)]
    {
        if dice.chance(percent) {
            let hard = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
            let context = if hardened { hard } else { json!({}) };
            push(
                &mut pod["spec"][list],
                json!({"name": name, "image": "registry.example/app:1", "securityContext": context}),
            );
        }
    }
    if hardened {
        pod["spec"]["securityContext"] = json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}});
    }
    if dice.chance(7) {
        windows(dice, &mut pod);
        return pod;
    }
    for twist in dice.several(&TWISTS, 3) {
        // A second go reaches the plural wordings.
        for _ in 0..=usize::from(dice.chance(35)) {
            twist(dice, &mut pod);
        }
    }
    // A container's annotation may not contradict the profile that it inherits.
    if pod["metadata"]["annotations"].to_string().contains("apparmor") {
        pod["spec"]["securityContext"]["appArmorProfile"] = Value::Null;
    }
    pod
}

/// Every kind of volume source, each with the fields that make it valid.
pub(crate) fn volume_sources() -> Value {
    let secret = json!({"name": "s"});
    let token = json!({"serviceAccountToken": {"path": "token"}});
    let claim = json!({"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}});
    json!({
        "awsElasticBlockStore": {"volumeID": "v"},
        "azureDisk": {"diskName": "d", "diskURI": "https://disks.example/d.vhd"},
        "azureFile": {"secretName": "s", "shareName": "s"},
        "cephfs": {"monitors": ["127.0.0.1:1"]},
        "cinder": {"volumeID": "v"},
        "configMap": {"name": "c"},
        "csi": {"driver": "one.example"},
        "downwardAPI": {},
        "emptyDir": {},
        "ephemeral": {"volumeClaimTemplate": claim},
        "fc": {"wwids": ["w"]},
        "flexVolume": {"driver": "example/one"},
        "flocker": {"datasetName": "d"},
        "gcePersistentDisk": {"pdName": "d", "readOnly": true},
        "gitRepo": {"repository": "/nowhere"},
        "glusterfs": {"endpoints": "e", "path": "p"},
        "hostPath": {"path": "/var/log"},
        "image": {"reference": "registry.example/data:1"},
        "iscsi": {"targetPortal": "127.0.0.1:1", "iqn": "iqn.2001-04.com.example:disk", "lun": 0},
        "nfs": {"server": "127.0.0.1", "path": "/"},
        "persistentVolumeClaim": {"claimName": "c"},
        "photonPersistentDisk": {"pdID": "d"},
        "portworxVolume": {"volumeID": "v"},
        "projected": {"sources": [token]},
        "quobyte": {"registry": "127.0.0.1:1", "volume": "v"},
        "rbd": {"monitors": ["127.0.0.1:1"], "image": "i"},
        "scaleIO": {"gateway": "https://127.0.0.1:1", "system": "s", "volumeName": "v", "secretRef": secret},
        "secret": {"secretName": "s"},
        "storageos": {"volumeName": "v"},
        "vsphereVolume": {"volumePath": "p"},
    })
}

fn container<'a>(dice: &mut Dice, pod: &'a mut Value) -> &'a mut Value {
    let list =
        if pod["spec"]["initContainers"].is_array() && dice.chance(35) { "initContainers" } else { "containers" };
    let index = dice.below(items(&pod["spec"][list]).len());
    &mut pod["spec"][list][index]
}

/// The pod's security context, or a container's.
fn context<'a>(dice: &mut Dice, pod: &'a mut Value) -> &'a mut Value {
    let holder = if dice.chance(40) { &mut pod["spec"] } else { container(dice, pod) };
    &mut holder["securityContext"]
}

fn identity(dice: &mut Dice, pod: &mut Value) {
    let (field, value) = match dice.below(4) {
        0 => ("runAsNonRoot", dice.one_of(json!([true, false, null]))),
        1 => ("runAsGroup", dice.pick(&IDS).into()),
        _ => ("runAsUser", dice.pick(&[0, 0, 1, 1000, 2000, 65534]).into()),
    };
    context(dice, pod)[field] = value;
}

fn groups(dice: &mut Dice, pod: &mut Value) {
    match dice.chance(50) {
        true => pod["spec"]["securityContext"]["fsGroup"] = dice.pick(&IDS).into(),
        false => pod["spec"]["securityContext"]["supplementalGroups"] = dice.several(&IDS, 3).into(),
    }
}

fn selinux(dice: &mut Dice, pod: &mut Value) {
    context(dice, pod)["seLinuxOptions"] = dice.one_of(json!([
        {"level": "s0:c1,c2"}, {"level": "s0:c2,c1"}, {"level": "s0:c3"}, {"type": "container_t"}, {"type": "spc_t"},
        {"type": "container_engine_t"}, {"type": "container_kvm_t"}, {"type": "container_init_t"}, {"user": "system_u"},
        {"role": "system_r"}, {"type": "other_t", "user": "system_u", "role": "system_r"}, {},
    ]));
}

fn profile_field(dice: &mut Dice) -> Value {
    dice.one_of(
        json!([{"type": "RuntimeDefault"}, {"type": "Unconfined"}, {"type": "Localhost", "localhostProfile": "own"}]),
    )
}

fn seccomp(dice: &mut Dice, pod: &mut Value) {
    let (key, holder) = match dice.chance(50) {
        true => ("seccomp.security.alpha.kubernetes.io/pod".to_owned(), &mut pod["spec"]),
        false => {
            let container = container(dice, pod);
            (
                format!("container.seccomp.security.alpha.kubernetes.io/{}", container["name"].as_str().unwrap()),
                container,
            )
        }
    };
    // The two forms may not contradict each other.
    let annotation =
        dice.chance(50).then(|| dice.pick(&["runtime/default", "docker/default", "unconfined", "localhost/own"]));
    holder["securityContext"]["seccompProfile"] = if annotation.is_some() { Value::Null } else { profile_field(dice) };
    annotate(pod, &key, annotation);
}

fn apparmor(dice: &mut Dice, pod: &mut Value) {
    if dice.chance(25) {
        return pod["spec"]["securityContext"]["appArmorProfile"] = profile_field(dice);
    }
    let container = container(dice, pod);
    let key = format!("container.apparmor.security.beta.kubernetes.io/{}", container["name"].as_str().unwrap());
    let annotation = dice.chance(65).then(|| dice.pick(&["runtime/default", "unconfined", "localhost/own"]));
    container["securityContext"]["appArmorProfile"] =
        if annotation.is_some() { Value::Null } else { profile_field(dice) };
    annotate(pod, &key, annotation);
}

fn annotate(pod: &mut Value, key: &str, value: Option<&str>) {
    let annotations = pod["metadata"]["annotations"].as_object_mut().unwrap();
    annotations.remove(key);
    annotations.extend(value.map(|value| (key.into(), value.into())));
}

fn capabilities(dice: &mut Dice, pod: &mut Value) {
    let (list, names) = match dice.below(5) {
        0 => ("drop", dice.several(&["ALL", "all", "NET_RAW", "CHOWN", "KILL"], 2)),
        1 => ("add", dice.several(&BASELINE_CAPABILITIES, 6)),
        _ => ("add", dice.several(&CAPABILITIES, 2)),
    };
    container(dice, pod)["securityContext"]["capabilities"][list] = names.into();
}

fn privilege(dice: &mut Dice, pod: &mut Value) {
    let context = &mut container(dice, pod)["securityContext"];
    context[dice.pick(&["privileged", "allowPrivilegeEscalation", "readOnlyRootFilesystem"])] = dice.chance(65).into();
    if context["privileged"] == true && context["allowPrivilegeEscalation"] == false {
        context["allowPrivilegeEscalation"] = Value::Null;
    }
}

fn host_namespaces(dice: &mut Dice, pod: &mut Value) {
    // Neither a user namespace nor a sysctl goes with the host's namespaces.
    if pod["spec"]["hostUsers"].is_null() && pod["spec"]["securityContext"]["sysctls"].is_null() {
        for field in dice.several(&["hostNetwork", "hostPID", "hostIPC"], 2) {
            pod["spec"][field] = true.into();
        }
        if dice.chance(50) {
            ports(dice, pod);
        }
    }
}

fn shares_with_host(pod: &Value) -> bool {
    ["hostNetwork", "hostPID", "hostIPC"].iter().any(|field| pod["spec"][field] == true)
}

fn ports(dice: &mut Dice, pod: &mut Value) {
    let number = dice.pick(&[80, 443, 8080, 9000, 10250]);
    if !pod.to_string().contains(&format!("\"containerPort\":{number}")) {
        let port = json!({"containerPort": number, "hostPort": dice.one_of(json!([number, number, 0, null]))});
        push(&mut container(dice, pod)["ports"], port);
    }
}

fn sysctls(dice: &mut Dice, pod: &mut Value) {
    if !shares_with_host(pod) {
        let sysctls = dice.several(&SYSCTLS, 8).into_iter().map(|name| json!({"name": name, "value": "1"}));
        pod["spec"]["securityContext"]["sysctls"] = sysctls.collect();
    }
}

fn volume(dice: &mut Dice, pod: &mut Value) {
    let sources = volume_sources();
    let kind = dice.pick(&Vec::from_iter(sources.as_object().unwrap().keys()));
    let mut volume = match dice.below(10) {
        0..3 => json!({"hostPath": {"path": dice.pick(&["/var/log", "/var/log/app/", "/var/logs", "/etc", "/"])}}),
        3..6 => dice.one_of(json!([
            {}, {"csi": {"driver": "two.example"}}, {"flexVolume": {"driver": "example/two"}}, {"image": sources["image"]},
            {"projected": sources["projected"]}, {"ephemeral": sources["ephemeral"]},
            {"projected": {"sources": [{"secret": {"name": "s"}}]}},
            {"projected": {"sources": [{"serviceAccountToken": {"path": "token", "audience": "vault"}}]}},
        ])),
        _ => json!({kind: sources[kind]}),
    };
    let name = format!("v{}", items(&pod["spec"]["volumes"]).len());
    volume["name"] = name.clone().into();
    push(&mut pod["spec"]["volumes"], volume);
    let mount = json!({"name": name, "mountPath": format!("/{name}"), "readOnly": dice.chance(40)});
    push(&mut container(dice, pod)["volumeMounts"], mount);
}

fn probe(dice: &mut Dice, pod: &mut Value) {
    let target = json!({"port": 80, "host": dice.pick(&["", "a.example", "b.example"])});
    let index = dice.below(items(&pod["spec"]["containers"]).len());
    let container = &mut pod["spec"]["containers"][index];
    let handler = match dice.pick(&["livenessProbe", "readinessProbe", "startupProbe", "postStart", "preStop"]) {
        probe if probe.ends_with("Probe") => &mut container[probe],
        hook => &mut container["lifecycle"][hook],
    };
    *handler = json!({dice.pick(&["httpGet", "tcpSocket"]): target});
}

fn user_namespace(dice: &mut Dice, pod: &mut Value) {
    if !shares_with_host(pod) {
        pod["spec"]["hostUsers"] = false.into();
        container(dice, pod)["securityContext"]["procMount"] = dice.pick(&["Unmasked", "Unmasked", "Default"]).into();
    }
}

fn runtime_class(dice: &mut Dice, pod: &mut Value) {
    pod["spec"]["runtimeClassName"] = dice.pick(&RUNTIME_CLASSES).into();
}

/// A Windows pod may set none of the Linux fields.
fn windows(dice: &mut Dice, pod: &mut Value) {
    let spec = &mut pod["spec"];
    spec["os"] = json!({"name": "windows"});
    spec["securityContext"] = json!({"runAsNonRoot": dice.one_of(json!([true, true, null]))});
    spec["containers"] = json!([{"name": "main", "image": "registry.example/app:1"}]);
    spec["initContainers"] = Value::Null;
    if dice.chance(35) {
        spec["hostNetwork"] = true.into();
        context(dice, pod)["windowsOptions"] = json!({"hostProcess": true});
    }
}
