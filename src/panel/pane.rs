//! What a pane is: one type with its state, its rows, its keys and its detail. `panes::all` names each.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::commands::Aim;
use super::state::effect::Wants;
use super::state::job::{Job, News};
use super::state::request::Attempt;
use super::state::shared::Shared;
use super::widgets::canvas::{Canvas, Drawn};
use super::widgets::facts::Facts;
use super::widgets::key_table::Verb;
use super::widgets::list::{Cursor, Row};
use super::widgets::theme::Theme;

/// What it shows.
pub trait Pane: Keys + Loads {
    fn about(&self) -> About;

    /// The rows that pass the filter. It is asked after every change, while the pane is in view.
    fn rows(&mut self, view: View<'_>) -> Vec<Row>;

    fn heading(&self, view: View<'_>) -> Heading;

    /// `index` is a row's place in the pane's own data.
    fn row(&self, index: usize, view: View<'_>) -> Vec<Line<'static>>;

    fn detail(&self, index: usize, view: View<'_>) -> Facts;

    /// Draws a detail of its own making, with its frame. False leaves that to `detail`.
    fn draw_detail(&self, _canvas: &mut Canvas<'_>, _area: Rect, _view: View<'_>) -> bool {
        false
    }

    /// What stands above the lists. It takes its room from the top of `area`.
    fn draw_band(&self, _canvas: &mut Canvas<'_>, _area: &mut Rect, _view: View<'_>) {}

    /// Whether the selection stays put when rows come, even while the list follows.
    fn holds_selection(&self, view: View<'_>) -> bool {
        view.is_reading
    }

    /// The position of the row to follow, where that is not the list's end.
    fn newest(&self, _view: View<'_>) -> Option<usize> {
        None
    }
}

/// What keys do in a pane.
pub trait Keys {
    /// The keys for the footer, the most useful first.
    fn hints(&self, view: View<'_>) -> Vec<Hint>;

    /// What a row stands for, to the commands that act on the session.
    fn aim<'a>(&self, _index: usize, _view: View<'a>) -> Aim<'a> {
        Aim::default()
    }

    /// A verb that has a meaning of its own here. `None` leaves it its usual one.
    fn act(&self, _verb: Verb, _view: View<'_>) -> Option<Attempt> {
        None
    }

    /// A verb that changes the pane's own state, such as a cursor in its detail. It is asked before all else.
    fn steer(&mut self, _verb: Verb, _view: View<'_>, _drawn: &Drawn) -> Option<Attempt> {
        None
    }

    /// Its key was pressed, while this was selected.
    fn opened_from(&mut self, _origin: Origin) {}

    /// The person has entered a filter.
    fn filter_entered(&mut self, _filter: &str) {}

    /// The person is typing a text to find in its detail.
    fn look_for(&mut self, _query: &str) {}

    /// What the person selected in its detail has been used.
    fn end_selection(&mut self) {}
}

/// What a pane needs of the runtime. One that shows only what all panes share needs nothing.
pub trait Loads {
    /// Slow work that it wants done now.
    fn job(&self, _view: View<'_>) -> Option<Job> {
        None
    }

    fn take_news(&mut self, _news: News) {}

    fn is_loading(&self) -> bool {
        false
    }

    /// Adds what the runtime must watch while it is in view.
    fn wants(&self, _wants: &mut Wants) {}

    /// Whether it shows a running clock.
    fn is_moving(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy)]
pub struct About {
    pub name: &'static str,
    /// The action that opens it, and by which it is known.
    pub key: Verb,
    pub place: Place,
}

impl About {
    pub fn is_on_overview(self) -> bool {
        matches!(self.place, Place::Overview { .. } | Place::Band)
    }

    /// Whether its list is read from the top, rather than followed at the end.
    pub fn is_top_first(self) -> bool {
        !matches!(self.place, Place::Overview { .. }) && !matches!(self.key, Verb::Kernel | Verb::Journal)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// On the overview, where room is shared out by weight.
    Overview { weight: usize },
    /// Above the overview's lists, where it draws itself, and takes no room while it has nothing to say.
    Band,
    /// In the overview's place, under the followed session's header, together with the panes that name the same key.
    Screen(Verb),
    /// Alone, and about all sessions.
    Fleet,
    /// It has no rows. Its detail covers the screen until a key closes it.
    Page,
}

/// Where the person was when they went to a pane.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub pane: Verb,
    /// The `at` of the selected turn, or of the selection's turn.
    pub turn: Option<u64>,
    /// The `key` of the selected agent.
    pub agent: Option<u64>,
    /// The selection was opened, or had been picked by hand.
    pub is_chosen: bool,
}

/// What a pane may read.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub shared: &'a Shared,
    pub theme: &'a Theme,
    pub cursor: &'a Cursor,
    pub is_in_view: bool,
    pub is_focused: bool,
    pub is_zoomed: bool,
    /// Its detail has the keyboard.
    pub is_reading: bool,
    pub columns: usize,
    /// There is room, or reason, for a row's second line.
    pub roomy: bool,
    pub is_selected: bool,
}

impl View<'_> {
    /// The selected row's place in the pane's data.
    pub fn selected(&self) -> Option<usize> {
        self.cursor.selected().map(|row| row.index)
    }
}

/// A list's own part of its title, and what it says while it is empty.
#[derive(Default)]
pub struct Heading {
    pub summary: Vec<Span<'static>>,
    pub aside: String,
    /// They stand over the ends of the rows, in place of `aside`.
    pub column_names: String,
    pub advice: Option<String>,
}

/// A key in the footer, with a word of the pane's own or else the usual one.
#[derive(Clone, Copy)]
pub struct Hint {
    pub verb: Verb,
    pub word: Option<&'static str>,
}

pub fn hints(verbs: &[Verb]) -> Vec<Hint> {
    verbs.iter().map(|verb| Hint { verb: *verb, word: None }).collect()
}

/// The same hints, with another word for one of them.
pub fn reworded(mut hints: Vec<Hint>, verb: Verb, word: &'static str) -> Vec<Hint> {
    for hint in hints.iter_mut().filter(|hint| hint.verb == verb) {
        hint.word = Some(word);
    }
    hints
}
