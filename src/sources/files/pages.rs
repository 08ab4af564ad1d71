//! Finds the Lists of which the input holds only some pages.

use std::collections::{BTreeMap, BTreeSet};

use super::unread::UnreadInput;
use crate::json::Value;
use crate::model::k8s::object::FileLocation;
use crate::yaml::piece::UnreadCause;

/// One page of a List, as the API server sent it.
pub(crate) struct ListPage {
    origin: FileLocation,
    /// Its kind and `resourceVersion`, which all the pages of one List share.
    list: (String, String),
    items: usize,
    is_last: bool,
    /// Its `remainingItemCount`, which the server leaves out where the request had a selector.
    remaining: Option<usize>,
}

impl ListPage {
    /// The page that a List is, or `None` for a whole List that no page can belong with, as
    /// kubectl's are.
    pub(crate) fn of(list: &Value, items: usize, origin: FileLocation) -> Option<Self> {
        let metadata = &list["metadata"];
        let remaining = metadata["remainingItemCount"].as_u64().and_then(|count| usize::try_from(count).ok());
        let is_last = metadata["continue"].text().is_empty() && remaining.unwrap_or(0) == 0;
        let version = metadata["resourceVersion"].text();
        if is_last && version.is_empty() {
            return None;
        }
        let remaining = if is_last { Some(0) } else { remaining };
        Some(Self { origin, list: (list["kind"].text().into(), version.into()), items, is_last, remaining })
    }
}

/// The pages that are not followed by the next.
pub(super) fn incomplete(pages: &[ListPage]) -> Vec<UnreadInput> {
    let mut lists: BTreeMap<_, Vec<&ListPage>> = BTreeMap::new();
    for page in pages {
        lists.entry(&page.list).or_default().push(page);
    }
    let mut unread = Vec::new();
    for pages in lists.into_values() {
        let has_last = pages.iter().any(|page| page.is_last);
        // How many items were left when each page began.
        let starts: BTreeSet<usize> =
            pages.iter().filter(|it| it.items > 0).filter_map(|it| it.remaining?.checked_add(it.items)).collect();
        for page in pages.into_iter().filter(|page| !page.is_last) {
            if !page.remaining.map_or(has_last, |count| starts.contains(&count)) {
                unread.push(UnreadInput { origin: page.origin.clone(), cause: UnreadCause::PartialList });
            }
        }
    }
    unread
}
