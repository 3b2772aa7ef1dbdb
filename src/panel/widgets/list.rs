//! A list's selection and filter. The selection holds on to its row as others come and go.

use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    pub key: u64,
    /// Its place in the data behind the list.
    pub index: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Cursor {
    /// The rows that pass the filter.
    pub rows: Vec<Row>,
    pub position: usize,
    /// While not paused, the selection moves to each new row.
    pub paused: bool,
    pub filter: String,
    /// The list is read from its top, so that is where it follows.
    pub top_first: bool,
    /// The selected row's key while it is missing, as a rule is while an editor saves its file.
    away: Option<u64>,
}

impl Cursor {
    pub fn selected(&self) -> Option<Row> {
        self.rows.get(self.position).copied()
    }

    pub fn last(&self) -> usize {
        self.rows.len().saturating_sub(1)
    }

    /// `pinned` keeps the selection even while following: the person may be about to act on it.
    pub fn set_rows(&mut self, rows: Vec<Row>, pinned: bool) {
        let kept = self.selected().filter(|_| self.paused || pinned);
        self.rows = rows;
        let place = |key: u64| self.rows.iter().rposition(|row| row.key == key);
        let wanted = kept.map(|kept| self.away.unwrap_or(kept.key));
        self.position = match kept {
            Some(kept) => wanted.and_then(place).or(place(kept.key)).unwrap_or(self.position.min(self.last())),
            None if self.top_first => 0,
            None => self.last(),
        };
        // A row that the person has filtered out is not waited for.
        self.away = wanted.filter(|key| place(*key).is_none() && self.filter.is_empty());
    }

    /// Moves the selection without pausing.
    pub fn follow_from(&mut self, position: usize) {
        self.select(position);
        self.paused = false;
    }

    pub fn select(&mut self, position: usize) {
        self.position = position.min(self.last());
        self.away = None;
        self.paused = self.position != if self.top_first { 0 } else { self.last() };
    }

    pub fn select_key(&mut self, key: u64) {
        self.select(self.rows.iter().position(|row| row.key == key).unwrap_or(self.position));
    }

    pub fn step(&mut self, by: isize) {
        self.select(self.position.saturating_add_signed(by));
    }

    /// Whether every word of the filter is in the text, which is made only if there is a filter.
    pub fn admits(&self, text: impl FnOnce() -> String) -> bool {
        self.filter.is_empty() || {
            let text = text().to_lowercase();
            // `turn:1` must not find turn 12.
            let whole = |word: &str| text.split_whitespace().any(|other| other == word);
            let holds = |word: &str| if word.starts_with("turn:") { whole(word) } else { text.contains(word) };
            self.filter.to_lowercase().split_whitespace().all(holds)
        }
    }

    /// The rows for those of `items` that pass the filter.
    pub fn rows_of<T>(&self, items: &[T], key: impl Fn(&T) -> u64, text: impl Fn(&T) -> String) -> Vec<Row> {
        let admitted = items.iter().enumerate().filter(|(_, item)| self.admits(|| text(item)));
        admitted.map(|(index, item)| Row { key: key(item), index }).collect()
    }
}

/// The places of the items that match a filter fuzzily, the best first. With no filter, all in their order.
pub fn best_matches<T>(filter: &str, items: &[T], words: impl Fn(&T) -> String) -> Vec<usize> {
    if filter.is_empty() {
        return (0..items.len()).collect();
    }
    let pattern = Pattern::parse(filter, CaseMatching::Ignore, Normalization::Smart);
    let mut matcher = Matcher::default();
    let mut buffer = Vec::new();
    let mut scored = Vec::new();
    for (index, item) in items.iter().enumerate() {
        if let Some(score) = pattern.score(Utf32Str::new(&words(item), &mut buffer), &mut matcher) {
            scored.push((std::cmp::Reverse(score), index));
        }
    }
    scored.sort();
    scored.into_iter().map(|(_, index)| index).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_selection_returns_to_a_row_that_was_away_unless_it_was_moved() {
        let mut cursor = Cursor::default();
        let show = |cursor: &mut Cursor, keys: &[u64]| {
            cursor.set_rows(keys.iter().enumerate().map(|(index, key)| Row { key: *key, index }).collect(), true);
            cursor.selected().unwrap().key
        };
        show(&mut cursor, &[1, 2, 3]);
        cursor.select(0);
        assert_eq!([&[2, 3][..], &[0, 2, 3], &[1, 2, 3]].map(|keys| show(&mut cursor, keys)), [2, 2, 1]);
        show(&mut cursor, &[2, 3]);
        cursor.step(1);
        assert_eq!(show(&mut cursor, &[1, 2, 3]), 3);
    }
}
