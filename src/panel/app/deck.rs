//! The panes with their selections: which has the focus, which are in view, and what is being read.

use crate::panel::commands::Aim;
use crate::panel::pane::{About, Origin, Pane, Place, View};
use crate::panel::panes;
use crate::panel::state::request::Attempt;
use crate::panel::state::shared::Shared;
use crate::panel::widgets::canvas::Drawn;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::list::Cursor;
use crate::panel::widgets::reader::Reader;
use crate::panel::widgets::scroll::Scroll;
use crate::session::Source;
use crate::session::reading::body::Body;

pub struct Slot {
    pub about: About,
    pub pane: Box<dyn Pane>,
    pub cursor: Cursor,
}

pub struct Deck {
    slots: Vec<Slot>,
    pub focus: Verb,
    /// The page that covers the screen.
    pub page: Option<Verb>,
    pub zoomed: bool,
    pub detail: Detail,
}

/// The selection's detail.
#[derive(Debug, Default)]
pub struct Detail {
    /// It has the keyboard. In a narrow pane it shows only then.
    pub reading: bool,
    pub reader: Reader,
    pub body: Option<(Source, Result<Body, String>)>,
    /// The pane and the row's key.
    shown: Option<(Verb, u64)>,
}

impl Default for Deck {
    fn default() -> Self {
        let slot = |pane: Box<dyn Pane>| Slot { about: pane.about(), pane, cursor: Cursor::default() };
        Self {
            slots: panes::all().into_iter().map(slot).collect(),
            focus: Verb::Turns,
            page: None,
            zoomed: false,
            detail: Detail::default(),
        }
    }
}

impl Deck {
    pub fn slots(&self) -> &[Slot] {
        &self.slots
    }

    pub fn slot(&self, key: Verb) -> Option<&Slot> {
        self.slots.iter().find(|slot| slot.about.key == key)
    }

    pub fn slot_mut(&mut self, key: Verb) -> Option<&mut Slot> {
        self.slots.iter_mut().find(|slot| slot.about.key == key)
    }

    fn focused_place(&self) -> usize {
        self.slots.iter().position(|slot| slot.about.key == self.focus).unwrap_or(0)
    }

    pub fn focused(&self) -> &Slot {
        &self.slots[self.focused_place()]
    }

    pub fn cursor(&mut self) -> &mut Cursor {
        let place = self.focused_place();
        &mut self.slots[place].cursor
    }

    pub fn is_on_overview(&self) -> bool {
        self.focused().about.is_on_overview()
    }

    /// The panes that share the screen with the focused one, itself included.
    pub fn company(&self) -> impl Iterator<Item = &Slot> {
        let focused = self.focused().about;
        self.slots.iter().filter(move |slot| shares_screen(slot.about, focused))
    }

    pub fn view<'a>(&self, slot: &'a Slot, shared: &'a Shared) -> View<'a> {
        self.stance(slot.about).view(&slot.cursor, shared)
    }

    fn stance(&self, about: About) -> Stance {
        let is_focused = about.key == self.focus;
        let is_in_view = shares_screen(about, self.focused().about) || self.page == Some(about.key);
        Stance { is_in_view, is_focused, is_zoomed: self.zoomed, is_reading: is_focused && self.detail.reading }
    }

    /// What the selection stands for.
    pub fn aim<'a>(&'a self, shared: &'a Shared) -> Aim<'a> {
        let slot = self.focused();
        slot.cursor.selected().map(|row| slot.pane.aim(row.index, self.view(slot, shared))).unwrap_or_default()
    }

    /// The selection's body. A turn that has just got an end keeps the one that it had.
    pub fn body(&self, shared: &Shared) -> Option<&Result<Body, String>> {
        let (source, body) = self.detail.body.as_ref()?;
        let wanted = self.aim(shared).body?;
        (wanted.path == source.path && wanted.start == source.start && wanted.part == source.part).then_some(body)
    }

    /// Works out anew the rows of the panes in view. It must follow every change to what they show.
    pub fn refresh(&mut self, shared: &Shared) {
        for place in 0..self.slots.len() {
            let stance = self.stance(self.slots[place].about);
            let Slot { about, pane, cursor } = &mut self.slots[place];
            if !stance.is_in_view {
                continue;
            }
            let rows = pane.rows(stance.view(cursor, shared));
            let holds = pane.holds_selection(stance.view(cursor, shared));
            cursor.top_first = about.is_top_first();
            cursor.set_rows(rows, holds);
            if !holds
                && !cursor.paused
                && let Some(newest) = pane.newest(stance.view(cursor, shared))
            {
                cursor.follow_from(newest);
            }
        }
        self.aim_detail(shared);
    }

    /// Starts a newly selected row's detail at its top, or at its end if it is still growing.
    pub fn aim_detail(&mut self, shared: &Shared) {
        let selected = self.focused().cursor.selected().map(|row| (self.focus, row.key));
        if self.detail.shown != selected {
            self.detail.shown = selected;
            let is_growing = self.aim(shared).is_growing;
            self.detail.reader.start(is_growing);
            self.detail.reading &= selected.is_some();
        }
    }

    /// A turn that was selected while it ran, and has ended since, is read from its top.
    pub fn begin_reading(&mut self, shared: &Shared) {
        if !self.detail.reading && self.detail.reader.scroll == Scroll::Follow && !self.aim(shared).is_growing {
            self.detail.reader.start(false);
        }
        self.detail.reading = self.focused().cursor.selected().is_some();
    }

    /// Gives a verb to the text that is being read. `None` if it is not one for that.
    pub fn read(&mut self, verb: Verb, shared: &Shared, drawn: &Drawn) -> Option<Result<(), String>> {
        let body = self.body(shared).and_then(|body| body.as_ref().ok()).cloned().unwrap_or_default();
        self.detail.reader.act(verb, &body, drawn)
    }

    pub fn move_focus(&mut self, key: Verb, shared: &Shared) {
        self.focus = key;
        self.page = None;
        self.detail.reading = false;
        self.refresh(shared);
    }

    /// Moves the focus round the panes of this screen, or from a pane that is alone to the overview.
    pub fn cycle(&mut self, by: isize, shared: &Shared) {
        let mut ring: Vec<Verb> = self.company().map(|slot| slot.about.key).collect();
        if ring.len() == 1 {
            ring = self.slots.iter().filter(|slot| slot.about.is_on_overview()).map(|slot| slot.about.key).collect();
        }
        ring.retain(|key| {
            *key == self.focus
                || self.slot(*key).is_some_and(|slot| slot.about.place != Place::Band || !slot.cursor.rows.is_empty())
        });
        let next = ring.iter().position(|key| *key == self.focus).map_or(0, |here| here as isize + by);
        self.move_focus(ring[next.rem_euclid(ring.len() as isize) as usize], shared);
    }

    pub fn steer(&mut self, verb: Verb, shared: &Shared, drawn: &Drawn) -> Option<Attempt> {
        let place = self.focused_place();
        let stance = self.stance(self.slots[place].about);
        let Slot { pane, cursor, .. } = &mut self.slots[place];
        pane.steer(verb, stance.view(cursor, shared), drawn)
    }

    pub fn end_selection(&mut self) {
        let place = self.focused_place();
        self.slots[place].pane.end_selection();
    }

    /// Tells a pane that its key was pressed, and where.
    pub fn announce(&mut self, key: Verb, shared: &Shared) {
        let aim = self.aim(shared);
        let is_chosen = self.detail.reading || self.focused().cursor.paused || aim.agent.is_some();
        let origin = Origin {
            pane: self.focus,
            turn: aim.turn.map(|turn| turn.at),
            agent: aim.agent.map(|agent| agent.key),
            is_chosen,
        };
        if let Some(slot) = self.slot_mut(key) {
            slot.pane.opened_from(origin);
        }
    }

    pub fn follow_newest(&mut self, shared: &Shared) {
        let slot = self.focused();
        let end = if slot.cursor.top_first { 0 } else { slot.cursor.last() };
        let newest = slot.pane.newest(self.view(slot, shared)).unwrap_or(end);
        self.cursor().follow_from(newest);
    }

    pub fn edit_filter(&mut self, shared: &Shared, edit: impl FnOnce(&mut String)) {
        edit(&mut self.cursor().filter);
        self.refresh(shared);
    }

    pub fn edit_find(&mut self, edit: impl FnOnce(&mut String)) {
        edit(&mut self.detail.reader.query);
        let place = self.focused_place();
        self.slots[place].pane.look_for(&self.detail.reader.query);
    }

    /// Forgets what belonged to the session that was followed.
    pub fn leave_session(&mut self) {
        self.detail = Detail::default();
        for slot in self.slots.iter_mut().filter(|slot| slot.about.place != Place::Fleet) {
            slot.cursor = Cursor::default();
        }
    }
}

fn shares_screen(one: About, other: About) -> bool {
    match (one.place, other.place) {
        _ if one.is_on_overview() && other.is_on_overview() => true,
        (Place::Screen(ours), Place::Screen(theirs)) => ours == theirs,
        _ => one.key == other.key,
    }
}

/// How a pane stands on the screen.
#[derive(Clone, Copy)]
struct Stance {
    is_in_view: bool,
    is_focused: bool,
    is_zoomed: bool,
    is_reading: bool,
}

impl Stance {
    fn view<'a>(self, cursor: &'a Cursor, shared: &'a Shared) -> View<'a> {
        let Self { is_in_view, is_focused, is_zoomed, is_reading } = self;
        View {
            shared,
            theme: &shared.settings.theme,
            cursor,
            is_in_view,
            is_focused,
            is_zoomed,
            is_reading,
            columns: shared.size.0.into(),
            roomy: false,
            is_selected: false,
        }
    }
}
