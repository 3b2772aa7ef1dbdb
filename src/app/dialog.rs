//! A question with a few answers, each on a key.

use crossterm::event::{KeyCode, KeyEvent};

use super::composer::Errand;
use super::keys::{self, Verb};
use super::{App, Mode};
use crate::control::protocol::Action;

#[derive(Debug)]
pub struct Dialog {
    pub title: String,
    pub text: String,
    pub choices: Vec<Choice>,
    pub selected: usize,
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
        Self { title: title.into(), text: text.into(), choices, selected: 0 }
    }

    pub fn confirm(title: &str, text: &str, yes: &str, action: Action) -> Self {
        Self::new(
            title,
            text,
            vec![Choice::new('y', yes, Then::Write(action)), Choice::new('n', "Leave it", Then::Nothing)],
        )
    }
}

impl App {
    pub(super) fn dialog_key(&mut self, key: KeyEvent) {
        let Mode::Dialog(dialog) = &mut self.mode else { return };
        let typed = |choice: &Choice| key.code == KeyCode::Char(choice.key) && super::input::is_plain(key);
        if let Some(index) = dialog.choices.iter().position(typed) {
            return self.choose(index);
        }
        match keys::lookup(&self.settings.keymap.browse, key) {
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

    pub(super) fn choose(&mut self, index: usize) {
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
