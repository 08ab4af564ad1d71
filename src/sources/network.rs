//! What the cluster and registry sources share: a runtime, progress, and short words for failures.

use std::sync::{Arc, LazyLock, OnceLock};

use regex::Regex;
use tokio::runtime::{Builder, Runtime};

use crate::error::{Error, without_logins};

/// Runs network work to its end. The runtime is never dropped, so a stuck credential helper cannot hold up the exit.
pub(crate) fn block_on<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    static RUNTIME: OnceLock<std::io::Result<Runtime>> = OnceLock::new();
    let runtime = RUNTIME.get_or_init(|| Builder::new_multi_thread().worker_threads(2).enable_all().build());
    runtime
        .as_ref()
        .map_err(|cause| Error::source_failed(format!("cannot start the network runtime: {cause}")))?
        .block_on(work)
}

/// The innermost cause, which is the one that says "connection refused".
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let innermost = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string();
    without_paths(innermost.split(" (os error").next().unwrap_or_default())
}

/// Every cause, from the outermost in.
pub(crate) fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let mut chain = String::new();
    for cause in std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string) {
        // Many errors quote their own source.
        if !chain.contains(&cause) {
            chain = if chain.is_empty() { cause } else { format!("{chain}: {cause}") };
        }
    }
    without_paths(&chain)
}

/// Cuts each URL down to its host. A registry sends us on to addresses that are signed.
fn without_paths(text: &str) -> String {
    static URL: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"(://[^/?\s]*)[/?]\S*?(\)?:?(\s|$))").ok());
    URL.as_ref().map_or_else(String::new, |url| without_logins(&url.replace_all(text, "$1$2")))
}

/// A line that tells the user how network work is going.
pub(crate) enum ProgressMessage<'a> {
    /// A new stretch of work, or something that the user should see even in a log.
    Event(&'a str),
    /// How far the present stretch has come.
    Count(&'a str),
}

/// A function that shows progress.
type ProgressListener = dyn Fn(ProgressMessage<'_>) + Send + Sync;

/// Passes progress to a listener, if there is one.
#[derive(Clone, Default)]
pub(crate) struct ProgressReporter(Option<Arc<ProgressListener>>);

impl ProgressReporter {
    pub(crate) fn to(listener: impl Fn(ProgressMessage<'_>) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(listener)))
    }

    pub(crate) fn tell(&self, note: ProgressMessage<'_>) {
        if let Some(listener) = &self.0 {
            listener(note);
        }
    }
}

impl std::fmt::Debug for ProgressReporter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Progress")
    }
}

#[test]
fn an_error_names_a_url_by_its_host_alone() {
    let error = std::io::Error::other("for url (https://ann:a@h.example/a)b?signature=c@d): see http://b:1/d");
    assert_eq!(causes(&error), "for url (https://<redacted>@h.example): see http://b:1");
}
