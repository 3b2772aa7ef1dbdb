//! A list's selection and filter. The selection holds on to its row as others come and go.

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
        self.position = match kept {
            Some(kept) => {
                self.rows.iter().rposition(|row| row.key == kept.key).unwrap_or(self.position.min(self.last()))
            }
            None if self.top_first => 0,
            None => self.last(),
        };
    }

    pub fn select(&mut self, position: usize) {
        self.position = position.min(self.last());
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
}
