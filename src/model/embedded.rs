//! Reads the tables in `data/`, which are embedded at build time.

use serde::de::DeserializeOwned;

#[expect(clippy::expect_used, reason = "the tables ship inside the binary, and the tests read each one")]
pub(crate) fn table<T: DeserializeOwned>(text: &str) -> T {
    toml::from_str(text).expect("an embedded table is well formed")
}
