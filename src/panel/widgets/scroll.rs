//! Where the view stands in a text that is longer than its room.

use super::key_table::Verb;

#[derive(Clone, Copy, Debug, Default)]
pub struct Pager {
    pub lines: usize,
    pub height: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scroll {
    From(usize),
    /// Stays at the end as lines come.
    Follow,
}

impl Default for Scroll {
    fn default() -> Self {
        Self::From(0)
    }
}

impl Scroll {
    pub fn top(self, pager: Pager) -> usize {
        let last = pager.lines.saturating_sub(pager.height);
        if let Self::From(top) = self { top.min(last) } else { last }
    }

    pub fn step(&mut self, by: isize, pager: Pager) {
        let top = self.top(pager).saturating_add_signed(by);
        *self = if by > 0 && top >= Self::Follow.top(pager) { Self::Follow } else { Self::From(top) };
    }
}

impl Pager {
    pub fn shows_end(self, scroll: Scroll) -> bool {
        self.height > 0 && scroll.top(self) == Scroll::Follow.top(self)
    }
}

/// How far a verb moves in something that shows `height` rows at a time, if it is one that moves.
pub fn distance(verb: Verb, height: usize) -> Option<isize> {
    let page = height.saturating_sub(1).max(1) as isize;
    match verb {
        Verb::Up => Some(-1),
        Verb::Down => Some(1),
        Verb::PageUp => Some(-page),
        Verb::PageDown => Some(page),
        Verb::ScrollUp => Some(-3),
        Verb::ScrollDown => Some(3),
        Verb::Top => Some(isize::MIN),
        Verb::Bottom => Some(isize::MAX),
        _ => None,
    }
}
