//! The config file: the usual flags, and ignore rules.
//!
//! It is picked up from the working folder, so it cannot name a kubeconfig, which may run programs,
//! or turn on the reading of pull secrets.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::civil::Date;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::access;
use super::output::ReportFormat;
use super::scenario::OnOff;
use crate::change::merge::MergeStrategy;
use crate::error::Error;
use crate::model::k8s::selector;
use crate::model::release::distro::Distro;
use crate::model::release::version::Version;
use crate::model::result::finding::{Code, Outcome, can_name_a_fact};
use crate::quantity::IntOrPercent;
use crate::sources::files;
use crate::sources::images::registry::RegistryMirror;
use crate::triage::suppress::IgnoreRule;

const USUAL_NAME: &str = "kube-rehearse.toml";

/// The settings in `kube-rehearse.toml`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[serde(expecting = "a table of settings")]
pub(super) struct ConfigFile {
    #[serde(skip)]
    pub(super) path: Option<PathBuf>,
    #[serde(deserialize_with = "version")]
    pub(super) to: Option<String>,
    #[serde(deserialize_with = "version")]
    pub(super) from: Option<String>,
    #[serde(deserialize_with = "distro")]
    pub(super) distro: Option<String>,
    #[serde(deserialize_with = "merge")]
    pub(super) merge: Option<String>,
    pub(super) max_unavailable: Option<IntOrPercent>,
    pub(super) max_surge: Option<IntOrPercent>,
    pub(super) psp: Option<OnOff>,
    pub(super) namespace: Option<String>,
    #[serde(deserialize_with = "label_selector")]
    pub(super) selector: Option<String>,
    #[serde(deserialize_with = "outcomes")]
    pub(super) fail_on: Vec<Outcome>,
    pub(super) output: Option<ReportFormat>,
    pub(super) baseline: Option<PathBuf>,
    pub(super) node_spec: Option<PathBuf>,
    pub(super) data: Option<PathBuf>,
    pub(super) context: Option<String>,
    #[serde(rename = "as")]
    pub(super) as_user: Option<String>,
    #[serde(deserialize_with = "duration")]
    pub(super) request_timeout: Option<Duration>,
    pub(super) offline: bool,
    #[serde(deserialize_with = "mirrors")]
    pub(super) registry_mirror: Vec<RegistryMirror>,
    pub(super) registry_ca: Vec<PathBuf>,
    pub(super) plain_http: Vec<String>,
    ignore: Vec<toml::Spanned<IgnoreRuleConfig>>,
    #[serde(skip)]
    pub(super) rules: Vec<IgnoreRule>,
}

/// One `[[ignore]]` table of the config file, as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[serde(expecting = "an ignore rule")]
struct IgnoreRuleConfig {
    code: Option<String>,
    namespace: Option<String>,
    object: Option<String>,
    gap: Option<String>,
    reason: String,
    /// A TOML date, or the same in quotes.
    expires: Option<toml::Value>,
}

impl ConfigFile {
    pub(super) fn load(named: Option<&Path>) -> Result<Self, Error> {
        let Some(path) = named.or(Some(Path::new(USUAL_NAME)).filter(|usual| usual.exists())) else {
            return Ok(Self::default());
        };
        tracing::info!("reading the settings in {}", path.display());
        let text = files::read_text(path)?;
        let at = |offset: usize, cause: &str| Error::at_offset(&path.display().to_string(), &text, offset, cause);
        let mut config: Self =
            toml::from_str(&text).map_err(|fault| at(fault.span().map_or(0, |span| span.start), fault.message()))?;
        for ignore in std::mem::take(&mut config.ignore) {
            let start = ignore.span().start;
            config.rules.push(ignore.into_inner().rule().map_err(|cause| at(start, &cause))?);
        }
        let folder = path.parent().unwrap_or(path);
        config
            .baseline
            .iter_mut()
            .chain(&mut config.node_spec)
            .chain(&mut config.data)
            .chain(&mut config.registry_ca)
            .for_each(|file| *file = folder.join(&file));
        Ok(Self { path: Some(path.into()), ..config })
    }
}

impl IgnoreRuleConfig {
    fn rule(self) -> Result<IgnoreRule, String> {
        let Self { code, namespace, object, gap, reason, expires } = self;
        if reason.trim().is_empty() {
            return Err("an ignore rule needs a reason".into());
        }
        if [&code, &namespace, &object, &gap].iter().all(|condition| condition.is_none()) {
            return Err("an ignore rule needs a code, a namespace, an object or a gap".into());
        }
        if let Some(code) = code.as_ref().filter(|code| Code::named(code).is_none()) {
            return Err(format!("{code:?} is not a finding code; `kube-rehearse explain` lists them"));
        }
        if let Some(object) = object.as_ref().filter(|object| !(1..=2).contains(&object.matches('/').count())) {
            return Err(format!("{object:?} is not KIND/NAME or KIND/NAMESPACE/NAME"));
        }
        if let Some(gap) = gap.as_ref().filter(|gap| !can_name_a_fact(gap)) {
            return Err(format!("{gap:?} can match no missing fact; `check -o json` gives each unknown's as `gap`"));
        }
        let date = |value: toml::Value| value.as_str().map_or_else(|| value.to_string(), String::from).parse::<Date>();
        let expires = expires.map(date).transpose().map_err(|_| "expires must be a date such as 2027-03-31")?;
        Ok(IgnoreRule { code, namespace, object, gap, reason, expires })
    }
}

/// Checks a string as it is read, so that a fault is reported with its line.
fn checked<'de, D: Deserializer<'de>, T>(
    from: D,
    check: impl Fn(&str) -> Result<T, String>,
) -> Result<(String, T), D::Error> {
    let text = String::deserialize(from)?;
    check(&text).map(|value| (text, value)).map_err(D::Error::custom)
}

fn version<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    checked(from, str::parse::<Version>).map(|(text, _)| Some(text))
}

fn merge<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    checked(from, str::parse::<MergeStrategy>).map(|(text, _)| Some(text))
}

fn distro<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    checked(from, str::parse::<Distro>).map(|(text, _)| Some(text))
}

fn label_selector<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    checked(from, selector::parse).map(|(text, _)| Some(text))
}

fn duration<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
    checked(from, access::duration).map(|(_, duration)| Some(duration))
}

fn mirrors<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<RegistryMirror>, D::Error> {
    Vec::<String>::deserialize(from)?.iter().map(|text| text.parse().map_err(D::Error::custom)).collect()
}

fn outcomes<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Outcome>, D::Error> {
    let named =
        |name: &String| Outcome::named(name).ok_or_else(|| D::Error::custom(format!("{name:?} is not an outcome")));
    Vec::<String>::deserialize(from)?.iter().map(named).collect()
}
