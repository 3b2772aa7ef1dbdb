//! Routes keys, pastes and the mouse to whatever has the keyboard.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::keys::{self, Verb};
use super::typing::Sense;
use super::{App, Mode, Spot};

const WHEEL_LINES: isize = 3;

pub(super) fn is_plain(key: KeyEvent) -> bool {
    (key.modifiers - KeyModifiers::SHIFT).is_empty()
}

/// What the key would add to a text.
pub(super) fn character(key: KeyEvent) -> Option<char> {
    key.code.as_char().filter(|_| is_plain(key))
}

fn is_text(event: &Event) -> bool {
    matches!(event, Event::Key(key) if character(*key).is_some())
}

impl App {
    pub(super) fn input(&mut self, events: &[Event]) {
        let last_text = events.iter().rposition(is_text);
        let mut pasting = false;
        for (index, event) in events.iter().enumerate() {
            match event {
                Event::Key(key) if key.kind == KeyEventKind::Release => {}
                Event::Key(key) => {
                    // Where pastes are not bracketed, one shows as an Enter with more text hard behind it.
                    let composing = matches!(self.mode, Mode::Compose);
                    pasting |= composing && key.code == KeyCode::Enter && last_text > Some(index);
                    match key.code {
                        KeyCode::Enter if pasting && composing => self.composer.paste("\n"),
                        KeyCode::Tab if pasting && composing => self.composer.paste("\t"),
                        _ => self.guarded(self.sense_of_key(*key), character(*key), |app| app.key(*key)),
                    }
                }
                Event::Paste(text) => self.guarded(self.sense_of_paste(), None, |app| app.paste(text)),
                Event::Mouse(mouse) => self.mouse_event(*mouse),
                Event::Resize(columns, rows) => self.size = (*columns, *rows),
                Event::FocusGained | Event::FocusLost => {}
            }
            self.aim_detail();
        }
    }

    fn key(&mut self, key: KeyEvent) {
        self.toast = None;
        match self.mode {
            Mode::Compose => self.compose_key(key),
            Mode::Filter => self.filter_key(key),
            Mode::Dialog(_) => self.dialog_key(key),
            Mode::Review(_) => self.review_key(key),
            Mode::Browse | Mode::Help(_) | Mode::Stats(_) => {
                if let Some(verb) = keys::lookup(&self.settings.keymap.browse, key) {
                    self.act(verb);
                }
            }
        }
    }

    fn paste(&mut self, text: &str) {
        if matches!(self.mode, Mode::Browse) {
            self.act(Verb::Send);
        }
        match self.mode {
            Mode::Compose => self.composer.paste(text),
            Mode::Filter => self.edit_filter(|filter| *filter += &crate::sys::text::excerpt(text, 200)),
            _ => {}
        }
    }

    fn filter_key(&mut self, key: KeyEvent) {
        match key.code {
            KeyCode::Char(c) if is_plain(key) => self.edit_filter(|filter| filter.push(c)),
            KeyCode::Char('u') => self.edit_filter(String::clear),
            KeyCode::Backspace => self.edit_filter(|filter| _ = filter.pop()),
            KeyCode::Up => self.sections.focused().step(-1),
            KeyCode::Down => self.sections.focused().step(1),
            KeyCode::Enter => {
                self.mode = Mode::Browse;
                self.start_search();
            }
            KeyCode::Esc | KeyCode::Char('c') => {
                self.edit_filter(String::clear);
                self.mode = Mode::Browse;
            }
            _ => {}
        }
    }

    pub(super) fn edit_filter(&mut self, edit: impl FnOnce(&mut String)) {
        edit(&mut self.sections.focused().filter);
        self.refresh(self.sections.focus);
    }

    fn mouse_event(&mut self, mouse: MouseEvent) {
        let place = Position::new(mouse.column, mouse.row);
        let Some(&(_, spot)) = self.drawn.spots.iter().rev().find(|(area, _)| area.contains(place)) else { return };
        match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => self.guarded(Sense::Break, None, |app| app.click(spot)),
            MouseEventKind::ScrollUp => self.wheel(spot, -1),
            MouseEventKind::ScrollDown => self.wheel(spot, 1),
            _ => {}
        }
    }

    fn click(&mut self, spot: Spot) {
        self.toast = None;
        match (spot, &self.mode) {
            (Spot::Choice(index), _) => self.choose(index),
            (Spot::Permit(allow), _) => self.answer_review(allow),
            (_, Mode::Dialog(_))
            | (Spot::Button(Verb::Send), Mode::Compose)
            | (Spot::Detail, Mode::Help(_) | Mode::Stats(_) | Mode::Review(_)) => {}
            (Spot::Button(verb), _) => self.act(verb),
            (Spot::Detail, _) => {
                (self.mode, self.detail.reading) =
                    (Mode::Browse, self.selection().is_some() && !self.sections.focus.spans_sessions())
            }
            (Spot::Section(section), _) => self.focus(section),
            (Spot::Row(section, key), _) => {
                let again = self.sections.focus == section
                    && self.sections[section].selected().is_some_and(|row| row.key == key);
                self.focus(section);
                self.sections[section].select_key(key);
                if again {
                    self.act(Verb::Open);
                }
            }
        }
    }

    fn wheel(&mut self, spot: Spot, by: isize) {
        if self.dialog_scrolls() {
            return self.scroll_dialog(by * WHEEL_LINES);
        }
        match (spot, self.mode.scroll()) {
            (_, Some(scroll)) => scroll.step(by * WHEEL_LINES, self.drawn.pager),
            (Spot::Detail, _) => self.detail.scroll.step(by * WHEEL_LINES, self.drawn.pager),
            (Spot::Section(section) | Spot::Row(section, _), _) => self.sections[section].step(by),
            _ => {}
        }
    }
}
