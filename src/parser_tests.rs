//! Our own parsers, on seeded text made of the pieces that they look for.

use crate::json::json;
use crate::model::k8s::image_reference::ImageReference;
use crate::model::k8s::selector;
use crate::model::release::etcd::EtcdVersion;
use crate::model::release::version::Version;
use crate::quantity::{self, IntOrPercent};
use crate::roll::window::MaintenanceWindow;

const PIECES: &str = "0|1|4|9|34|65535|99999999999999999999|.|-|+|v|e|E|Ki|Ei|m|n|%|:|/|@|sha256:|a|é|💥| |,|=|!|(|)| in |notin|>|Mon|Fri|23:59";

fn texts() -> impl Iterator<Item = String> {
    let (pieces, mut dice) = (Vec::from_iter(PIECES.split('|')), fastrand::Rng::with_seed(1));
    (0..60_000).map(move |_| (0..dice.usize(..7)).map(|_| pieces[dice.usize(..pieces.len())]).collect())
}

#[test]
fn no_text_makes_a_parser_panic() {
    let mut quantities = 0;
    for text in texts() {
        quantities += ["cpu", "memory"].iter().filter_map(|name| quantity::of_resource(name, &json!(text))).count();
        let _ = (
            text.parse::<IntOrPercent>(),
            text.parse::<EtcdVersion>(),
            text.parse::<MaintenanceWindow>(),
            ImageReference::parse(&text),
        );
    }
    assert!(quantities > 1000, "{quantities}");
}

#[test]
fn what_is_printed_reads_back_the_same() {
    let (mut versions, mut selectors) = (0, 0);
    for text in texts() {
        if let Ok(version) = format!("1.{text}").parse::<Version>() {
            assert_eq!(version.to_string().parse(), Ok(version), "{text}");
            assert!(!version.next().is_older_than(version), "{text}");
            versions += 1;
        }
        let image = ImageReference::parse(&text);
        if !text.is_empty() && text.bytes().all(|it| it.is_ascii_alphanumeric() || b"./".contains(&it)) {
            let tagged = format!("{}:{}", image.repository, image.tag);
            let again = ImageReference::parse(&tagged);
            assert_eq!((&again.repository, again.tag), (&image.repository, "latest"), "{text}");
        }
        if let Ok(selector) = selector::parse(&text) {
            assert_eq!(selector::parse(&selector::text(&selector)), Ok(selector), "{text}");
            selectors += 1;
        }
    }
    assert!(versions > 500 && selectors > 500, "{versions} {selectors}");
}
