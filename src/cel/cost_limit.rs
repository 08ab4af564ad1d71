//! The bound on one expression's work, and so on its memory.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::sync::Arc;

use super::errors::EvalError;

/// The server's own limit. Steps are priced to cost no less than there, so that what it would cancel has no value here.
const LIMIT: usize = 1_000_000;

/// The cost that one evaluation has run up, which must stay within the server's limit.
#[derive(Default)]
pub(super) struct CostLimit {
    spent: Cell<usize>,
    paid_for: RefCell<BTreeSet<Arc<str>>>,
}

impl CostLimit {
    /// Adds to the cost. Once this has failed it always does, so `|| true` cannot absorb it.
    pub(super) fn spend(&self, cost: usize) -> Result<(), EvalError> {
        self.spent.set(self.spent.get().saturating_add(cost));
        afford(self.spent.get())
    }

    pub(super) fn spend_once(&self, on: &Arc<str>, cost: usize) -> Result<(), EvalError> {
        self.spend(if self.paid_for.borrow_mut().insert(on.clone()) { cost } else { 0 })
    }

    pub(super) fn spend_on_text(&self, bytes: usize) -> Result<(), EvalError> {
        self.spend(text_cost(bytes))
    }
}

pub(super) fn afford(cost: usize) -> Result<(), EvalError> {
    if cost > LIMIT { Err(EvalError::Unknown(format!("it may exceed the cost limit of {LIMIT}"))) } else { Ok(()) }
}

pub(super) fn text_cost(bytes: usize) -> usize {
    bytes.div_ceil(10)
}
