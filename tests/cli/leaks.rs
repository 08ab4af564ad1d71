//! No secret reaches a snapshot, a report or an error.
