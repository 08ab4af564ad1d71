//! Asks registries about images. Whatever goes wrong becomes a fact about that image, never an error.

mod cache;
mod credentials;
mod image;
mod proxy;
mod route;
mod session;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::{StreamExt, stream};
use oci_client::client::{Certificate, CertificateEncoding};
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;

pub(crate) use self::credentials::PullSecret;
pub(crate) use self::route::Mirror;
use self::route::Route;
use self::session::Session;
use super::files;
use super::network::{self, Note, Progress};
use crate::error::Error;
use crate::model::image::ImageFacts;

const REGISTRIES_AT_ONCE: usize = 16;
const IMAGES_AT_ONCE: usize = 4;

#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub(crate) mirrors: Vec<Mirror>,
    pub(crate) plain_http: Vec<String>,
    pub(crate) certificate_authorities: Vec<PathBuf>,
    pub(crate) use_pull_secrets: bool,
}

pub(crate) struct Question {
    pub(crate) image: String,
    /// Without this, only whether the image is still there, and under which digest.
    pub(crate) wants_user: bool,
    /// The digests that pods run it under.
    pub(crate) running_as: Vec<String>,
    pub(crate) pull_secrets: Vec<PullSecret>,
    /// Its pods log in to pull it, so a stranger's "not found" proves nothing.
    pub(crate) is_private: bool,
}

/// The facts on each image, by its reference. `architectures` are those of the cluster's nodes.
pub(crate) fn ask(
    settings: &Settings,
    questions: Vec<Question>,
    architectures: &[String],
    progress: &Progress,
) -> Result<Vec<(String, ImageFacts)>, Error> {
    let authorities = settings
        .certificate_authorities
        .iter()
        .map(|file| authorities_in(file))
        .collect::<Result<Vec<_>, _>>()?
        .concat();
    if questions.is_empty() {
        return Ok(Vec::new());
    }
    let (total, done) = (questions.len(), AtomicUsize::new(0));
    let mut by_host: BTreeMap<String, Vec<(Route, Question)>> = BTreeMap::new();
    for question in questions {
        let route = Route::to(&question.image, settings);
        by_host.entry(route.host.clone()).or_default().push((route, question));
    }
    progress.tell(Note::Event(&format!(
        "Asking about {total} image(s) at {}",
        Vec::from_iter(by_host.keys().cloned()).join(", ")
    )));

    let ask_one_registry = async |(host, questions): (String, Vec<(Route, Question)>)| {
        let session = Session::open(host, &authorities, progress).await;
        let answers = stream::iter(questions).map(async |(route, question)| {
            let facts = session.ask(&route, &question, architectures).await;
            progress.tell(Note::Count(&format!("{} of {total} images", done.fetch_add(1, Ordering::Relaxed) + 1)));
            (question.image, facts)
        });
        answers.buffer_unordered(IMAGES_AT_ONCE).collect::<Vec<_>>().await
    };
    network::block_on(async {
        Ok(stream::iter(by_host).map(ask_one_registry).buffer_unordered(REGISTRIES_AT_ONCE).concat().await)
    })
}

fn authorities_in(file: &std::path::Path) -> Result<Vec<Certificate>, Error> {
    let text = files::read_text(file)?;
    let certificates: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(text.as_bytes()).collect();
    let certificates = certificates.ok().filter(|found| !found.is_empty());
    let certificates =
        certificates.ok_or_else(|| Error::in_file(file.display(), "this file holds no PEM certificate"))?;
    Ok(certificates.iter().map(|der| Certificate { encoding: CertificateEncoding::Der, data: der.to_vec() }).collect())
}
