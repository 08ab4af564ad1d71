//! `kube-rehearse demo`: the real simulation, on small scenarios built into the binary.

use std::process::ExitCode;

use clap::ValueEnum;

use super::output::{ReportFormat, ReportOutputArgs};
use crate::check::Check;
use crate::error::Error;
use crate::model::cluster::image::{
    ImageContents, ImageFacts, ImagePlatform, Inode, InodeKind, KnownImages, RegularFile,
};
use crate::sources::files::Input;

/// The arguments of `demo`.
#[derive(clap::Args)]
pub(super) struct DemoArgs {
    /// The scenario
    #[arg(value_enum, default_value = "shop", ignore_case = true)]
    name: DemoName,

    #[command(flatten)]
    output: ReportOutputArgs,
}

/// One of the built-in scenarios.
#[derive(Clone, Copy, ValueEnum)]
enum DemoName {
    /// A shop that relies on PodSecurityPolicy upgrades to 1.25
    Shop,
    /// A non-root PodSecurityPolicy stops kubeadm's own pods
    Kubeadm,
    /// EKS 1.13 turns PodSecurityPolicy on
    Eks,
    /// A PodDisruptionBudget stalls a node upgrade
    Drain,
    /// Two operators' namespaces lose their run-level
    Openshift,
    /// A new etcd refuses a data folder with mode 0755
    Etcd,
}

const OPERATOR_IMAGE: &str = "registry.example/operator:4";
const OPERATOR_FILES: [(&str, u32); 2] =
    [("/bin/bash", 0o755), ("/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", 0o444)];
const IMAGE_USERS: [(&str, &str); 6] = [
    (OPERATOR_IMAGE, ""),
    ("registry.example/storefront:4", ""),
    ("registry.example/thumbnails:2", ""),
    ("registry.example/policy-webhook:1", ""),
    ("registry.example/cart:7", "app"),
    ("registry.example/service:3", "1000"),
];

pub(super) fn run(args: &DemoArgs) -> Result<ExitCode, Error> {
    let (file, text) = match args.name {
        DemoName::Shop => ("shop.yaml", include_str!("../../demos/shop.yaml")),
        DemoName::Kubeadm => ("kubeadm.yaml", include_str!("../../demos/kubeadm.yaml")),
        DemoName::Drain => ("drain.yaml", include_str!("../../demos/drain.yaml")),
        DemoName::Openshift => ("openshift.yaml", include_str!("../../demos/openshift.yaml")),
        DemoName::Etcd => ("etcd.yaml", include_str!("../../demos/etcd.yaml")),
        DemoName::Eks => ("eks.yaml", include_str!("../../demos/eks.yaml")),
    };
    let check = Check::new().text(file, text);
    let mut check = match args.name {
        DemoName::Shop => check.to("1.25"),
        DemoName::Kubeadm => check.to("1.12.2"),
        DemoName::Eks => check.to("1.13"),
        DemoName::Drain => check.to("1.34"),
        DemoName::Openshift => check.to("4.11"),
        DemoName::Etcd => check.etcd("3.4.10").distro("kubeadm"),
    };
    if matches!(args.name, DemoName::Openshift) {
        let text = include_str!("../../demos/openshift-release.yaml").into();
        check = check.merge("cvo");
        check.apply.push(Input::Text { name: "openshift-release.yaml".into(), text });
    }
    check.images = images();
    let mut report = check.run()?;
    let is_text = args.output.format.is_none_or(|format| format == ReportFormat::Text);
    if is_text {
        let mut story = text.lines().map_while(|line| line.strip_prefix("# ")).chain([""]);
        super::print(|out| story.try_for_each(|line| writeln!(out, "{line}")))?;
    }
    args.output.print(&mut report, &check, None)?;
    if is_text {
        super::print(|out| {
            writeln!(
                out,
                "\nThe demos are shop, drain, openshift, etcd, kubeadm and eks. For your own cluster: kube-rehearse check"
            )
        })?;
    }
    Ok(ExitCode::SUCCESS)
}

fn images() -> KnownImages {
    let mut images = KnownImages::default();
    for (image, user) in IMAGE_USERS {
        let platform = ImagePlatform { architecture: String::new(), user: user.into(), uid: None, runtimes: None };
        images.record(image, ImageFacts { platforms: vec![platform], ..ImageFacts::default() });
    }
    let mut contents = ImageContents::default();
    for (path, mode) in OPERATOR_FILES {
        contents.insert(path, Inode::of_root(InodeKind::File(RegularFile::default()), mode));
    }
    images.record_contents(OPERATOR_IMAGE, Ok(contents));
    images
}
