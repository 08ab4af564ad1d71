//! Input that was not judged never passes.
