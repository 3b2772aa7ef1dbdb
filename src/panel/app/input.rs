//! Routes keys, pastes and the mouse to whatever has the keyboard.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::App;
use super::root::Mode;
use super::typing::Stroke;
use crate::panel::pane::Place;
use crate::panel::parts::answers::Key;
use crate::panel::state::composer;
use crate::panel::widgets::canvas::Spot;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::keys::{self, character, is_plain};
use crate::panel::widgets::scroll::distance;
use crate::sys::text;

const WHEEL_LINES: isize = 3;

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
                    let composing = self.is_writing();
                    pasting |= composing && key.code == KeyCode::Enter && last_text > Some(index);
                    match key.code {
                        KeyCode::Enter if pasting && composing => self.paste("\n"),
                        KeyCode::Tab if pasting && composing => self.paste("\t"),
                        _ => self.guarded(self.stroke_of_key(*key), |app| app.key(*key)),
                    }
                }
                Event::Paste(text) => self.guarded(self.stroke_of_paste(), |app| app.paste(text)),
                Event::Mouse(mouse) => self.mouse_event(*mouse),
                Event::Resize(columns, rows) => self.shared.size = (*columns, *rows),
                Event::FocusGained | Event::FocusLost => {}
            }
            self.deck.aim_detail(&self.shared);
        }
    }

    pub(super) fn key(&mut self, key: KeyEvent) {
        self.toast = None;
        match self.mode {
            Mode::Compose => match keys::lookup(&self.shared.settings.keymap.compose, key) {
                verb if self.send_box.complete(key, verb) => {}
                Some(verb) => self.act(verb),
                None => self.send_box.edit(key),
            },
            Mode::Draft => self.draft_key(key),
            Mode::Filter => self.filter_key(key),
            Mode::Palette(_) => self.palette_key(key),
            Mode::Question(_) => self.question_key(key),
            Mode::Review(_) => self.review_key(key),
            Mode::Answers(_) => self.answers_key(key),
            Mode::NewAgent => self.new_agent_key(key),
            Mode::Browse | Mode::Help(_) | Mode::Page(_) => {
                match keys::lookup(&self.shared.settings.keymap.browse, key) {
                    Some(Verb::Quit) if is_plain(key) && self.has_opened_view() => self.act(Verb::Back),
                    Some(verb) => self.act(verb),
                    None => {}
                }
            }
        }
    }

    fn has_opened_view(&self) -> bool {
        let is_aside = !matches!(self.deck.focused().about.place, Place::Overview { .. });
        !matches!(self.mode, Mode::Browse)
            || self.deck.detail.reading
            || self.deck.zoomed
            || (is_aside && self.shared.followed.id.is_some())
    }

    fn paste(&mut self, text: &str) {
        let is_for_the_box = matches!(self.mode, Mode::Browse | Mode::Compose);
        let held = if is_for_the_box { self.send_box.composer.text() } else { String::new() };
        if let Err(cause) = composer::has_room(&held, text) {
            return self.complain(&cause);
        }
        if matches!(self.mode, Mode::Browse) {
            self.act(Verb::Send);
        }
        match self.mode {
            Mode::Compose => self.send_box.composer.paste(text),
            Mode::Draft if let Some(form) = &mut self.shared.rule_form => form.paste(text),
            Mode::Answers(ref mut answers) => answers.paste(text),
            Mode::NewAgent => self.new_agent.paste(text),
            Mode::Filter => self.edit_query(|filter| *filter += &text::excerpt(text, 200)),
            _ => {}
        }
    }

    fn filter_key(&mut self, key: KeyEvent) {
        match key.code {
            KeyCode::Char(c) if is_plain(key) => self.edit_query(|query| query.push(c)),
            KeyCode::Char('u') => self.edit_query(String::clear),
            KeyCode::Backspace => self.edit_query(|query| {
                query.pop();
            }),
            KeyCode::Up => self.act(Verb::Up),
            KeyCode::Down => self.act(Verb::Down),
            KeyCode::Enter => self.enter_query(),
            KeyCode::Esc | KeyCode::Char('c') => {
                self.edit_query(String::clear);
                self.mode = Mode::Browse;
            }
            _ => {}
        }
    }

    /// While a text is being read, the query is looked for in it. Otherwise it filters the list.
    fn edit_query(&mut self, edit: impl FnOnce(&mut String)) {
        if self.deck.detail.reading {
            self.deck.edit_find(edit);
        } else {
            self.deck.edit_filter(&self.shared, edit);
        }
    }

    fn enter_query(&mut self) {
        self.mode = Mode::Browse;
        if self.deck.detail.reading {
            return self.act(Verb::NextMatch);
        }
        let focus = self.deck.focus;
        if let Some(slot) = self.deck.slot_mut(focus) {
            slot.pane.filter_entered(&slot.cursor.filter);
        }
        self.deck.refresh(&self.shared);
    }

    fn palette_key(&mut self, key: KeyEvent) {
        let Mode::Palette(palette) = &mut self.mode else { return };
        let bindings = &self.shared.settings.keymap.browse;
        match key.code {
            KeyCode::Enter => {
                let chosen = palette.chosen(bindings);
                self.mode = Mode::Browse;
                if let Some(verb) = chosen {
                    self.act(verb);
                }
            }
            KeyCode::Esc => self.mode = Mode::Browse,
            KeyCode::Char('c') if !is_plain(key) => self.mode = Mode::Browse,
            _ => palette.key(key, bindings),
        }
    }

    fn question_key(&mut self, key: KeyEvent) {
        let Mode::Question(question) = &mut self.mode else { return };
        let selected = question.selected;
        if let Some(index) = question.choice_on(key) {
            return self.choose(index);
        }
        let verb = keys::lookup(&self.shared.settings.keymap.browse, key);
        let height = self.drawn.dialog_text.map_or(0, |pager| pager.height);
        if let Some(by) = verb.and_then(|verb| distance(verb, height)) {
            question.step(by, &self.drawn);
        } else if matches!(verb, Some(Verb::Back | Verb::Quit)) {
            self.mode = Mode::Browse;
        } else if key.code == KeyCode::Enter {
            self.choose(selected);
        }
    }

    fn choose(&mut self, index: usize) {
        if let Mode::Question(question) = &self.mode
            && let Err(cause) = question.may_choose(index, &self.drawn)
        {
            return self.complain(&cause);
        }
        if let Mode::Question(question) = std::mem::take(&mut self.mode) {
            self.carry_out(Ok(question.into_choice(index)));
        }
    }

    fn review_key(&mut self, key: KeyEvent) {
        match (character(key), keys::lookup(&self.shared.settings.keymap.browse, key)) {
            (Some(answer @ ('y' | 'n')), _) => self.answer_review(answer == 'y'),
            (_, Some(Verb::Back | Verb::Quit)) => self.mode = Mode::Browse,
            (_, Some(verb)) if distance(verb, 0).is_some() => self.act(verb),
            _ => {}
        }
    }

    fn answer_review(&mut self, allow: bool) {
        if let Mode::Review(review) = &self.mode {
            self.conclude(review.answer(allow, self.drawn.pager, &self.shared));
        }
    }

    fn mouse_event(&mut self, mouse: MouseEvent) {
        let place = Position::new(mouse.column, mouse.row);
        let Some(&(_, spot)) = self.drawn.spots.iter().rev().find(|(area, _)| area.contains(place)) else { return };
        match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => self.guarded(Stroke::Control, |app| app.click(spot)),
            MouseEventKind::ScrollUp => self.wheel(spot, -1),
            MouseEventKind::ScrollDown => self.wheel(spot, 1),
            _ => {}
        }
    }

    fn click(&mut self, spot: Spot) {
        self.toast = None;
        match (spot, &self.mode) {
            (Spot::Choice(field), Mode::NewAgent) => self.new_agent.click(field),
            (Spot::Button(Verb::Submit), Mode::NewAgent) => self.new_agent_key(KeyCode::Enter.into()),
            (Spot::Choice(index), Mode::Answers(answers)) => {
                if let Some(key) = answers.meaning_of_row(index) {
                    self.answer_with(key);
                }
            }
            (Spot::Choice(index), _) => self.choose(index),
            (Spot::Permit(allow), _) => self.answer_review(allow),
            (_, Mode::Question(_))
            | (Spot::Button(Verb::Send), Mode::Compose)
            | (Spot::Detail, Mode::Help(_) | Mode::Page(_) | Mode::Review(_) | Mode::Answers(_)) => {}
            (Spot::Button(Verb::Back), Mode::Review(_) | Mode::Answers(_)) => self.mode = Mode::Browse,
            (Spot::Button(verb), _) => self.act(verb),
            (Spot::Detail, _) => {
                let slot = self.deck.focused();
                self.deck.detail.reading = slot.cursor.selected().is_some() && slot.about.place != Place::Fleet;
                self.mode = Mode::Browse;
            }
            (Spot::Pane(pane), _) => self.focus(pane),
            (Spot::Row(pane, key), _) => {
                let again = self.deck.focus == pane && self.deck.cursor().selected().is_some_and(|row| row.key == key);
                self.focus(pane);
                self.deck.cursor().select_key(key);
                if again {
                    self.act(Verb::Open);
                }
            }
        }
    }

    fn wheel(&mut self, spot: Spot, by: isize) {
        if let Mode::Question(question) = &mut self.mode {
            return question.step(by, &self.drawn);
        }
        if matches!(self.mode, Mode::Answers(_)) {
            return self.answer_with(Key::Move(if by < 0 { Verb::ScrollUp } else { Verb::ScrollDown }));
        }
        match (spot, self.mode.scroll()) {
            (_, Some(scroll)) => scroll.step(by * WHEEL_LINES, self.drawn.pager),
            (Spot::Detail, _) => {
                let verb = if by < 0 { Verb::ScrollUp } else { Verb::ScrollDown };
                if self.deck.steer(verb, &self.shared, &self.drawn).is_none() {
                    self.deck.detail.reader.scroll_by(by * WHEEL_LINES, &self.drawn);
                }
            }
            (Spot::Pane(pane) | Spot::Row(pane, _), _) if let Some(slot) = self.deck.slot_mut(pane) => {
                slot.cursor.step(by)
            }
            _ => {}
        }
    }
}
