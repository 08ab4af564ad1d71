//! Seeded choices for the generators.

use serde_json::Value;

pub(crate) struct Dice(fastrand::Rng);

impl Dice {
    /// Each release gets its own cases. `LAB_SEED` picks other ones.
    pub(crate) fn for_release(minor: u16) -> Self {
        let seed: u64 = std::env::var("LAB_SEED").map_or(0, |seed| seed.parse().unwrap());
        Self(fastrand::Rng::with_seed(seed * 1000 + u64::from(minor)))
    }

    pub(crate) fn chance(&mut self, percent: u32) -> bool {
        self.0.u32(..100) < percent
    }

    pub(crate) fn below(&mut self, end: usize) -> usize {
        self.0.usize(..end)
    }

    pub(crate) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// One item of a JSON list.
    pub(crate) fn one_of(&mut self, choices: Value) -> Value {
        self.pick(choices.as_array().unwrap())
    }

    /// Between one and `most` different choices, in any order.
    pub(crate) fn several<T: Clone>(&mut self, choices: &[T], most: usize) -> Vec<T> {
        let mut chosen = choices.to_vec();
        self.0.shuffle(&mut chosen);
        chosen.truncate(1 + self.below(most));
        chosen
    }
}
