//! What the headline and the exit code promise.
