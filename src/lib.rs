//! Tells you what a Kubernetes upgrade or policy change will break, by simulating the next pod of
//! each workload before and after it.
//!
//! ```
//! use kube_rehearse::{Check, Outcome, Verdict};
//!
//! let manifest = "
//! apiVersion: v1
//! kind: Pod
//! metadata: {name: handbook}
//! spec:
//!   containers: [{name: web, image: nginx, volumeMounts: [{name: site, mountPath: /site}]}]
//!   volumes: [{name: site, gitRepo: {repository: 'https://git.example/handbook'}}]
//! ";
//! let report = Check::new().text("handbook.yaml", manifest).from("1.32").to("1.33").run()?;
//!
//! assert_eq!(report.verdict(), Verdict::Breaks);
//! let finding = &report.findings()[0];
//! assert_eq!((finding.code(), finding.outcome()), ("volume-type-disabled", Outcome::Breaks));
//! assert_eq!(finding.object(), ("Pod", "default", "handbook"));
//! # Ok::<(), kube_rehearse::Error>(())
//! ```

mod cel;
mod change;
mod check;
mod cli;
mod disk;
mod error;
mod fix;
mod json;
mod memory;
mod model;
#[cfg(test)]
mod parser_tests;
mod quantity;
mod rehearse;
mod report;
mod roll;
mod simulate;
mod sources;
mod text;
mod triage;
mod yaml;

pub use check::Check;
#[doc(hidden)]
pub use cli::main as cli_main;
pub use error::Error;
pub use model::result::finding::{Finding, Outcome, Verdict};
pub use model::result::report::Report;
