//! The hours in which a roll may start on a node, such as `Sat,Sun 22:00-04:00`. They are in UTC.

use std::str::FromStr;

use jiff::ToSpan;
use jiff::civil::{DateTime, Time};

const DAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

/// The days and hours in which a roll may start on a node, in UTC.
#[derive(Clone, Debug)]
pub(crate) struct MaintenanceWindow {
    /// Whether it opens on each day of the week, from Monday.
    days: [bool; 7],
    opens: Time,
    closes: Time,
}

impl MaintenanceWindow {
    /// When the window next opens, or `None` if it is open now.
    pub(crate) fn next_opening(&self, now: DateTime) -> Option<DateTime> {
        let dates = (-1..=7).map(|days| now.date().saturating_add(days.days()));
        let mut spans = dates.filter(|date| self.days[date.weekday().to_monday_zero_offset() as usize]).map(|date| {
            let last = if self.closes > self.opens { date } else { date.saturating_add(1.day()) };
            (date.to_datetime(self.opens), last.to_datetime(self.closes))
        });
        spans.find(|(_, end)| now < *end).map(|(start, _)| start).filter(|start| now < *start)
    }
}

impl FromStr for MaintenanceWindow {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let read = || {
            let (names, hours) = text.trim().rsplit_once(' ').unwrap_or(("mon-sun", text.trim()));
            let number = |name: &str| DAYS.iter().position(|day| day.eq_ignore_ascii_case(name.trim()));
            let mut days = [false; 7];
            for part in names.split(',') {
                let (first, last) = part.split_once('-').unwrap_or((part, part));
                let (first, last) = (number(first)?, number(last)?);
                for day in first..=first + (last + 7 - first) % 7 {
                    days[day % 7] = true;
                }
            }
            let (opens, closes) = hours.split_once('-')?;
            let time = |text: &str| Time::strptime("%H:%M", if text == "24:00" { "00:00" } else { text }).ok();
            Some(Self { days, opens: time(opens)?, closes: time(closes)? })
        };
        read().ok_or_else(|| format!("{text:?} is not a window such as 22:00-04:00 or \"Mon-Fri 09:00-17:00\""))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_belongs_to_the_day_on_which_it_opens() {
        let opening = |window: &str, now: &str| {
            window.parse::<MaintenanceWindow>().unwrap().next_opening(now.parse().unwrap()).map(|it| it.to_string())
        };
        // 2026-12-25 is a Friday.
        assert_eq!(opening("Fri 22:00-04:00", "2026-12-26T03:59"), None);
        assert_eq!(opening("Fri 22:00-04:00", "2026-12-26T04:00").unwrap(), "2027-01-01T22:00:00");
        assert_eq!(opening("Sat-Mon,Wed 09:00-17:00", "2026-12-25T12:00").unwrap(), "2026-12-26T09:00:00");
        assert_eq!(opening("00:00-24:00", "2026-12-25T23:59"), None);
        for text in ["", "22:00", "Someday 09:00-10:00", "09:00-25:00"] {
            assert!(text.parse::<MaintenanceWindow>().is_err(), "{text}");
        }
    }
}
