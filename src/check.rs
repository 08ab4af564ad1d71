//! The entry point: reads the input, rehearses the change, and makes the report.

use std::path::PathBuf;

use crate::change::{Change, eks};
use crate::error::Error;
use crate::model::finding::Outcome;
use crate::model::image::ImageUser;
use crate::model::report::{self, ChangeSummary, Gap, Report};
use crate::model::version::Version;
use crate::rehearse;
use crate::rehearse::journey::{Journeys, Target};
use crate::sources::detect::{self, Detected, Stated};
use crate::sources::files::{self, Input, Purpose};
use crate::sources::inventory::Inventory;

/// A rehearsal to run. With no change named, it rehearses the next minor release.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Check {
    cluster: Vec<Input>,
    apply: Vec<Input>,
    delete: Vec<Input>,
    from: Option<String>,
    to: Option<String>,
    distro: Option<String>,
    pub(crate) psp: Option<bool>,
    pub(crate) fail_on: Vec<Outcome>,
    pub(crate) image_users: Vec<(&'static str, &'static str)>,
}

impl Check {
    /// A rehearsal with no input yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a file or folder that describes the cluster, or `-` for standard input.
    pub fn path(mut self, path: impl Into<PathBuf>) -> Self {
        self.cluster.push(Input::Path(path.into()));
        self
    }

    /// Adds YAML or JSON that describes the cluster. Messages call it `name`.
    pub fn text(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.cluster.push(Input::Text { name: name.into(), text: text.into() });
        self
    }

    /// Gives the cluster's version, for input that does not.
    pub fn from(self, version: impl Into<String>) -> Self {
        Self { from: Some(version.into()), ..self }
    }

    /// Rehearses an upgrade to this version.
    pub fn to(self, version: impl Into<String>) -> Self {
        Self { to: Some(version.into()), ..self }
    }

    /// Names the distribution, such as `eks`, in place of detecting it.
    pub fn distro(self, name: impl Into<String>) -> Self {
        Self { distro: Some(name.into()), ..self }
    }

    /// Rehearses `kubectl apply` of a file or folder.
    pub fn apply(mut self, path: impl Into<PathBuf>) -> Self {
        self.apply.push(Input::Path(path.into()));
        self
    }

    /// Rehearses `kubectl delete` of the objects in a file or folder.
    pub fn delete(mut self, path: impl Into<PathBuf>) -> Self {
        self.delete.push(Input::Path(path.into()));
        self
    }

    /// Runs the rehearsal. It only reads, and uses no network.
    ///
    /// # Errors
    ///
    /// If the input is broken or holds no Kubernetes objects, or the change makes no sense.
    pub fn run(&self) -> Result<Report, Error> {
        self.follow(None).map(|(report, _)| report)
    }

    pub(crate) fn follow(&self, target: Option<&Target>) -> Result<(Report, Journeys), Error> {
        let stated = Stated { from: parse(&self.from)?, distro: parse(&self.distro)?, psp: self.psp };
        let mut change = Change { to: parse(&self.to)?, ..Change::default() };
        let inputs = self.cluster.iter().chain(&self.apply).chain(&self.delete);
        if inputs.filter(|input| input.is_standard_input()).count() > 1 {
            return Err(Error::new("standard input (-) can be read only once"));
        }
        let mut cluster = load(&self.cluster, Purpose::Cluster)?;
        for (image, user) in &self.image_users {
            cluster.images.record_config(image, None, ImageUser::from_config(user));
        }
        let mut unread = Vec::new();
        if !self.apply.is_empty() {
            let mut manifests = load(&self.apply, Purpose::Change)?;
            unread.extend(manifests.gaps());
            cluster.images.extend(std::mem::take(&mut manifests.images));
            change.apply = manifests.objects;
        }
        if !self.delete.is_empty() {
            let manifests = load(&self.delete, Purpose::Change)?;
            unread.extend(manifests.gaps());
            change.delete = manifests.objects.iter().map(|object| object.key.clone()).collect();
        }
        let mut detected = detect::world(cluster, stated)?;
        detected.gaps.extend(unread);
        self.rehearse(detected, change, target)
    }

    fn rehearse(
        &self,
        detected: Detected,
        mut change: Change,
        target: Option<&Target>,
    ) -> Result<(Report, Journeys), Error> {
        let Detected { mut world, mut assumptions, gaps } = detected;
        if change.to.is_none() && !change.has_manifests() {
            change.to = Some(Version::minor(world.version.minor.saturating_add(1)));
            assumptions.insert(0, "no change was named, so this is the next minor release".into());
        }
        if eks::assume_default_policy(&mut world) {
            assumptions.push("EKS's default policy, eks.privileged, is granted to everyone".into());
        }
        assumptions.push("the input holds all of the cluster's policies and webhooks".into());

        let rehearsal = rehearse::run(&world, &change, target)?;
        let report = Report {
            schema: report::SCHEMA,
            from: world.version,
            to: change.to.unwrap_or(world.version),
            verdict: report::verdict(&rehearsal.findings, &self.fail_on),
            distro: world.distro,
            change: ChangeSummary {
                upgrade: change.to.is_some(),
                applied: change.apply.len(),
                deleted: change.delete.len(),
            },
            nodes: world.objects.count("Node"),
            workloads: rehearsal.workloads,
            unaffected: rehearsal.unaffected,
            findings: rehearsal.findings,
            assumptions,
            not_checked: Gap::joined(gaps.into_iter().chain(rehearsal.gaps)),
        };
        Ok((report, rehearsal.journeys))
    }
}

fn parse<T: std::str::FromStr<Err = String>>(text: &Option<String>) -> Result<Option<T>, Error> {
    text.as_deref().map(str::parse).transpose().map_err(Error::new)
}

fn load(inputs: &[Input], purpose: Purpose) -> Result<Inventory, Error> {
    let inventory = files::load(inputs, purpose)?;
    if inventory.is_empty() {
        let names: Vec<String> = inputs.iter().map(Input::name).collect();
        let place = if names.is_empty() { "the input".into() } else { names.join(", ") };
        let only =
            inventory.patches.first().map(|patch| format!(", only {patch}, which has no containers or no image"));
        return Err(Error::new(format!("no Kubernetes objects in {place}{}", only.unwrap_or_default())));
    }
    Ok(inventory)
}
