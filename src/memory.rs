//! Gives memory back off the main thread.

/// Freeing a large cluster takes a while, and nothing needs to wait for it.
pub(crate) fn discard(done_with: impl Send + 'static) {
    rayon::spawn(|| drop(done_with));
}
