//! How many of a NodePool's nodes may be replaced at once, and when.

use croner::Cron;
use jiff::civil::DateTime;
use jiff::{SignedDuration, Timestamp, ToSpan};

use crate::model::k8s::views::node_pool::{DisruptionBudget, DisruptionReason};
use crate::quantity::IntOrPercent;

const DEFAULT: IntOrPercent = IntOrPercent::Percent(10);
/// A schedule that fires each minute needs no more steps than this to show that it leaves no gap.
const MOST_STEPS: usize = 20_000;

/// The disruption budgets of a NodePool that apply to drift.
pub(crate) struct NodePoolBudgets(Vec<NodePoolBudget>);

/// One disruption budget, with its amount and schedule parsed.
struct NodePoolBudget {
    nodes: IntOrPercent,
    /// When it starts to hold, and for how long. Without one, it always holds.
    schedule: Option<(Cron, SignedDuration)>,
}

/// When a node may first be replaced.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum DisruptionWindow {
    Now,
    /// From this time, in UTC.
    From(DateTime),
    Never,
}

impl NodePoolBudgets {
    pub(super) fn of(budgets: Option<&[DisruptionBudget]>) -> Self {
        let Some(budgets) = budgets else { return Self(vec![NodePoolBudget { nodes: DEFAULT, schedule: None }]) };
        let for_drift =
            budgets.iter().filter(|it| it.reasons.as_ref().is_none_or(|all| all.contains(&DisruptionReason::Drifted)));
        // Karpenter takes a budget that it cannot read for one that allows nothing.
        let closed = || NodePoolBudget { nodes: IntOrPercent::Count(0), schedule: None };
        Self(for_drift.map(|it| NodePoolBudget::read(it).unwrap_or_else(closed)).collect())
    }

    /// The most nodes at once, by the budgets that always hold.
    pub(crate) fn width(&self, nodes: usize) -> usize {
        let lasting = self.0.iter().filter(|budget| budget.schedule.is_none());
        lasting.map(|budget| budget.nodes.rounded_up(nodes)).min().unwrap_or(usize::MAX)
    }

    /// When the budgets first let a node go, looking up to a year ahead.
    pub(crate) fn window(&self, now: Timestamp) -> DisruptionWindow {
        let start = jiff::tz::Offset::UTC.to_datetime(now);
        let mut time = start;
        let horizon = start.saturating_add(366.days());
        for _ in 0..MOST_STEPS {
            let closing = self.0.iter().filter(|budget| budget.nodes.is_zero());
            match closing.filter_map(|budget| budget.holds_until(time)).max() {
                None if time == start => return DisruptionWindow::Now,
                None => return DisruptionWindow::From(time),
                Some(end) if end > horizon => break,
                Some(end) => time = end,
            }
        }
        DisruptionWindow::Never
    }
}

impl NodePoolBudget {
    fn read(budget: &DisruptionBudget) -> Option<Self> {
        let nodes = match &budget.nodes {
            Some(text) => text.parse().ok()?,
            None => DEFAULT,
        };
        let schedule = match &budget.schedule {
            Some(text) => {
                let cron = with_full_ranges(&text.replace("@midnight", "@daily")).parse().ok()?;
                Some((cron, budget.duration.parse().ok()?))
            }
            None => None,
        };
        Some(Self { nodes, schedule })
    }

    /// When the budget stops holding. `None` if it does not hold at `time`.
    fn holds_until(&self, time: DateTime) -> Option<DateTime> {
        let Some((cron, duration)) = &self.schedule else { return Some(DateTime::MAX) };
        let began = cron.find_previous_occurrence(&time, true).ok()?;
        Some(began.saturating_add(*duration)).filter(|end| *end > time)
    }
}

/// Spells out the ranges of a schedule. For Karpenter, `9/2` runs to the field's end.
fn with_full_ranges(schedule: &str) -> String {
    let field = |(text, last): (&str, u8)| {
        let part = |it: &str| match it.split_once('/') {
            Some((start, step)) if !start.contains(['*', '-']) => format!("{start}-{last}/{step}"),
            _ => it.into(),
        };
        Vec::from_iter(text.split(',').map(part)).join(",")
    };
    Vec::from_iter(schedule.split_whitespace().zip([59, 23, 31, 12, 6]).map(field)).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::{Value, json};
    use crate::model::k8s::views;

    fn read(budgets: &Value) -> NodePoolBudgets {
        NodePoolBudgets::of(views::read::<Option<Vec<_>>>(budgets).as_deref())
    }

    #[test]
    fn a_window_opens_when_no_closing_budget_holds() {
        let friday_noon = "2026-12-25T12:00:30Z".parse().unwrap();
        let closed = |schedule: &str, duration: &str| json!({"nodes": "0", "schedule": schedule, "duration": duration});
        let from = |time: &str| DisruptionWindow::From(time.parse().unwrap());
        for (budgets, window) in [
            (json!(null), DisruptionWindow::Now),
            (json!([{"nodes": "0"}]), DisruptionWindow::Never),
            (json!([{"nodes": "0%", "reasons": ["Drifted"]}]), DisruptionWindow::Never),
            (json!([{"nodes": "0", "reasons": ["Empty", "Underutilized"]}]), DisruptionWindow::Now),
            (json!([closed("@daily", "10m")]), DisruptionWindow::Now),
            (json!([closed("0 9 * * mon-fri", "8h")]), from("2026-12-25T17:00")),
            (json!([closed("0 9 * * 1-5", "8h0m0s"), closed("0 16 * * fri", "64h30m")]), from("2026-12-28T08:30")),
            (json!([closed("0 10/2 * * *", "1h")]), from("2026-12-25T13:00")),
            (json!([closed("@daily", "24h")]), DisruptionWindow::Never),
            (json!([closed("0 0 * * *", "13h"), closed("0 13 * * *", "11h")]), DisruptionWindow::Never),
            (json!([closed("* * * * *", "1m")]), DisruptionWindow::Never),
            (json!([closed("at noon", "1h")]), DisruptionWindow::Never),
        ] {
            assert_eq!(read(&budgets).window(friday_noon), window, "{budgets}");
        }
    }

    #[test]
    fn the_narrowest_lasting_budget_sets_the_pace() {
        let width = |budgets: Value, nodes| read(&budgets).width(nodes);
        assert_eq!([width(json!(null), 3), width(json!(null), 11)], [1, 2]);
        let budgets = json!([{"nodes": "20%"}, {"nodes": "5"}, {"nodes": "0", "schedule": "@daily", "duration": "1h"}]);
        assert_eq!([width(budgets.clone(), 19), width(budgets, 100)], [4, 5]);
    }
}
