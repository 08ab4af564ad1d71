//! Input as everyday tools print it.
