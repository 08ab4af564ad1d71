//! What `-v` logs.
