//! A question with a few answers, each on a key.

use crossterm::event::{KeyCode, KeyEvent};

use super::composer::Errand;
use super::detail::Scroll;
use super::keys::{self, Verb};
use super::{App, Mode};
use crate::api::socket::protocol::Action;

#[derive(Debug)]
pub struct Dialog {
    pub title: String,
    pub text: String,
    pub choices: Vec<Choice>,
    pub selected: usize,
    /// The text is shown whole, and nothing is written until its end has been on screen.
    pub must_be_read: bool,
    pub scroll: Scroll,
}

#[derive(Debug)]
pub struct Choice {
    pub key: char,
    pub label: String,
    pub then: Then,
}

#[derive(Debug)]
pub enum Then {
    Write(Action),
    Ask(Dialog),
    Errand(Errand),
    Copy(String),
    Nothing,
}

impl Choice {
    pub fn new(key: char, label: impl Into<String>, then: Then) -> Self {
        Self { key, label: label.into(), then }
    }
}

impl Dialog {
    pub fn new(title: impl Into<String>, text: impl Into<String>, choices: Vec<Choice>) -> Self {
        Self {
            title: title.into(),
            text: text.into(),
            choices,
            selected: 0,
            must_be_read: false,
            scroll: Scroll::default(),
        }
    }

    pub fn confirm(title: &str, text: &str, yes: &str, action: Action) -> Self {
        Self::new(
            title,
            text,
            vec![Choice::new('y', yes, Then::Write(action)), Choice::new('n', "Leave it", Then::Nothing)],
        )
    }

    pub(super) fn choice_on(&self, key: KeyEvent) -> Option<usize> {
        let typed = super::input::character(key)?;
        self.choices.iter().position(|choice| choice.key == typed)
    }
}

impl App {
    pub(super) fn dialog_key(&mut self, key: KeyEvent) {
        let Mode::Dialog(dialog) = &self.mode else { return };
        if let Some(index) = dialog.choice_on(key) {
            return self.choose(index);
        }
        let verb = keys::lookup(&self.settings.keymap.browse, key);
        if self.dialog_scrolls()
            && let Some(by) = verb.and_then(|verb| self.distance(verb))
        {
            return self.scroll_dialog(by);
        }
        let Mode::Dialog(dialog) = &mut self.mode else { return };
        match verb {
            Some(Verb::Up) => dialog.selected = dialog.selected.saturating_sub(1),
            Some(Verb::Down) => dialog.selected = (dialog.selected + 1).min(dialog.choices.len() - 1),
            Some(Verb::Back | Verb::Quit) => self.mode = Mode::Browse,
            _ if key.code == KeyCode::Enter => {
                let selected = dialog.selected;
                self.choose(selected);
            }
            _ => {}
        }
    }

    /// Whether a dialog is open whose text is longer than its room.
    pub(super) fn dialog_scrolls(&self) -> bool {
        let must_be_read = matches!(&self.mode, Mode::Dialog(dialog) if dialog.must_be_read);
        must_be_read && self.drawn.dialog_text.is_some_and(|pager| pager.lines > pager.height)
    }

    pub(super) fn scroll_dialog(&mut self, by: isize) {
        if let (Mode::Dialog(dialog), Some(pager)) = (&mut self.mode, self.drawn.dialog_text) {
            dialog.scroll.step(by, pager);
        }
    }

    pub(super) fn choose(&mut self, index: usize) {
        if let Mode::Dialog(dialog) = &self.mode
            && dialog.must_be_read
            && !self.drawn.dialog_end_shown
            && matches!(dialog.choices.get(index), Some(Choice { then: Then::Write(_), .. }))
        {
            return self.complain("scroll to its end first");
        }
        let Mode::Dialog(dialog) = std::mem::take(&mut self.mode) else { return };
        match dialog.choices.into_iter().nth(index).map(|choice| choice.then) {
            Some(Then::Write(action)) => self.write(action),
            Some(Then::Ask(next)) => self.mode = Mode::Dialog(next),
            Some(Then::Errand(errand)) => self.open_errand(errand),
            Some(Then::Copy(text)) => self.effects.push(super::Effect::Copy(text)),
            Some(Then::Nothing) | None => {}
        }
    }
}
