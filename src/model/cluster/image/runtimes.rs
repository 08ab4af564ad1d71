//! The language runtimes that an image's config shows. Only their numbers are kept, since the rest may be secret.

use std::collections::BTreeMap;

use crate::json::Value;
use crate::model::release::dotted_version::DottedVersion;

/// The version of each language runtime in an image, by the runtime's name.
pub(crate) type LanguageRuntimes = BTreeMap<String, DottedVersion>;

const DOTNET: [&str; 4] = ["DOTNET_VERSION", "ASPNET_VERSION", "ASPNETCORE_VERSION", "DOTNET_SDK_VERSION"];

/// Finds `java` (HotSpot), `openj9`, `dotnet` and `node`. Some images give no more than the major version.
pub(super) fn of(config: &Value) -> LanguageRuntimes {
    // Some images give the version only to a step of the build.
    let steps = config["history"].items().iter().rev().flat_map(|step| step["created_by"].text().split_whitespace());
    let settings: Vec<(&str, &str)> =
        config["config"]["Env"].texts().chain(steps).filter_map(|it| it.split_once('=')).collect();
    let values = |name: &'static str| {
        settings.iter().filter(move |(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| *value)
    };

    let home = values("JAVA_HOME").next().unwrap_or_default();
    let of_corretto = values("version").filter(|_| home.contains("corretto"));
    let mut stated = values("JAVA_VERSION").chain(values("LIBERICA_VERSION")).chain(of_corretto);
    let major = || Some(DottedVersion::of(java(home.rsplit('/').next()?)?.numbers().first().copied()));
    let is_openj9 = values("JAVA_VERSION").any(|version| version.contains("openj9"));
    let found = [
        (if is_openj9 { "openj9" } else { "java" }, stated.find_map(java).or_else(major)),
        ("dotnet", DOTNET.into_iter().flat_map(values).find_map(DottedVersion::leading)),
        ("node", values("NODE_VERSION").find_map(DottedVersion::leading)),
    ];
    found.into_iter().filter_map(|(name, version)| Some((name.into(), version?))).collect()
}

/// `jdk8u352-b08` and `1.8.0_352` are 8.0.352.
fn java(text: &str) -> Option<DottedVersion> {
    let text = text[text.find(|it: char| it.is_ascii_digit())?..].replacen('u', ".0.", 1).replacen('_', ".", 1);
    match *DottedVersion::leading(&text)?.numbers() {
        [1, major] | [1, major, 0] => Some(DottedVersion::of([major])),
        [1, major, 0, update, ..] | [major @ 8, update @ (1..), ..] => Some(DottedVersion::of([major, 0, update])),
        [major @ 6..100, ref rest @ ..] => {
            Some(DottedVersion::of([major].into_iter().chain(rest.iter().copied().take(2))))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::json;

    #[test]
    fn makers_spellings_are_read() {
        for (variable, step, found) in [
            ("JAVA_VERSION=jdk8u352-b08", "", "java 8.0.352"),
            ("JAVA_VERSION=jdk-11.0.18+10", "", "java 11.0.18"),
            ("JAVA_VERSION=1.8.0_292", "", "java 8.0.292"),
            ("JAVA_VERSION=1.8.0", "", "java 8"),
            ("JAVA_VERSION=11.0.9.1", "", "java 11.0.9"),
            ("JAVA_VERSION=14-ea+27", "", "java 14"),
            ("JAVA_VERSION=jdk-17.0.4+8_openj9-0.33.0", "", "openj9 17.0.4"),
            ("JAVA_VERSION=201807101745", "", ""),
            ("JAVA_HOME=/usr/lib/jvm/zulu11", "", "java 11"),
            ("JAVA_HOME=/opt/java/openjdk", "", ""),
            ("JAVA_HOME=/usr/lib/jvm/java-1.8.0-amazon-corretto", "|1 version=8.492.09.1 /bin/sh", "java 8.0.492"),
            ("PATH=/bin", "RUN dotnet_version=3.1.32 && curl", "dotnet 3.1.32"),
            ("ASPNET_VERSION=8.0.30", "", "dotnet 8.0.30"),
            ("NODE_VERSION=18.20.4", "version=7", "node 18.20.4"),
        ] {
            let runtimes = of(&json!({"config": {"Env": [variable]}, "history": [{"created_by": step}]}));
            assert_eq!(
                String::from_iter(runtimes.iter().map(|(name, it)| format!("{name} {it}"))),
                found,
                "{variable}"
            );
        }
    }
}
