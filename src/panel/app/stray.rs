//! Puts all input through `Typing`: says what each key would mean, and undoes what the first keys of a text did.

use crossterm::event::{KeyCode, KeyEvent};

use super::App;
use super::root::{Mode, Snapshot};
use super::sheets::sense_in_field;
use super::typing::{Holder, Sense, Stroke};
use crate::panel::state::composer::Errand;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::keys::{self, character};

impl App {
    /// The one way by which a key, a paste or a click acts.
    pub(super) fn guarded(&mut self, sense: Sense, character: Option<char>, act: impl FnOnce(&mut Self)) {
        let stroke = Stroke { sense, character, holder: self.holder() };
        self.typing.notice_pause(stroke, self.shared.now);
        if self.typing.is_fresh() && sense != Sense::Letter {
            self.before_run = Some(self.snapshot());
        }
        self.typing.hear(stroke, self.shared.now);
        if !self.typing.is_text() {
            let earlier = self.effects.len();
            act(self);
            let caused = self.effects.split_off(earlier);
            let passing = self.typing.gate(caused, self.holder());
            self.effects.extend(passing);
        }
        if self.typing.is_text() {
            self.turn_text_away();
        }
    }

    fn holder(&self) -> Holder {
        match self.mode {
            Mode::Draft => Holder::Form,
            Mode::Compose
                if matches!(self.send_box.composer.recipient.errand, Some(Errand::Deny(_) | Errand::Revise(_))) =>
            {
                Holder::Reason
            }
            Mode::Compose | Mode::NewAgent => Holder::Box,
            Mode::Answers(_) if self.is_writing() => Holder::Box,
            Mode::Question(_) | Mode::Review(_) | Mode::Answers(_) => Holder::Question,
            Mode::Browse | Mode::Filter | Mode::Palette(_) | Mode::Help(_) | Mode::Page(_) => Holder::Lists,
        }
    }

    pub(super) fn sense_of_paste(&self) -> Sense {
        if self.is_writing() || matches!(self.mode, Mode::Draft | Mode::Filter) {
            Sense::Control
        } else {
            Sense::Command
        }
    }

    pub(super) fn sense_of_key(&self, key: KeyEvent) -> Sense {
        let verb = keys::lookup(&self.shared.settings.keymap.browse, key);
        let typed = character(key);
        let is_leaving = typed.is_none() && matches!(verb, Some(Verb::Quit | Verb::Suspend));
        match &self.mode {
            _ if key.code == KeyCode::Esc || is_leaving => Sense::Break,
            Mode::Filter | Mode::Palette(_) => Sense::Control,
            _ if key.code == KeyCode::Enter => Sense::Enter,
            Mode::Compose | Mode::Draft if typed.is_some() || key.code == KeyCode::Backspace => Sense::Letter,
            Mode::Compose | Mode::Draft => Sense::Control,
            Mode::NewAgent => sense_in_field(key),
            Mode::Answers(answers) => self.sense_in_answers(answers, key),
            _ if typed.is_none() && verb.is_some() => Sense::Control,
            Mode::Question(dialog) if dialog.choice_on(key).is_some() => Sense::Answer,
            Mode::Review(_) if matches!(typed, Some('y' | 'n')) => Sense::Answer,
            Mode::Question(question) => sense_in_question(verb, question.scrolls(&self.drawn)),
            Mode::Review(_) => sense_in_question(verb, true),
            Mode::Browse | Mode::Help(_) | Mode::Page(_) => match verb {
                Some(verb)
                    if self.deck.slot(verb).is_some() && verb != Verb::Search && self.attempt(verb).is_none() =>
                {
                    Sense::Move
                }
                Some(Verb::Verdict) => Sense::Aimed,
                // There it opens a box, which the rest of "Edit the file" must not enter.
                Some(Verb::EditRule) if self.deck.focus == Verb::Queue => Sense::Command,
                Some(verb) => sense_in_lists(verb),
                None => Sense::Stray,
            },
        }
    }

    fn snapshot(&self) -> Snapshot {
        let list = &self.deck.focused().cursor;
        Snapshot {
            focus: self.deck.focus,
            selected: list.selected().map(|row| row.key),
            paused: list.paused,
            zoomed: self.deck.zoomed,
            reading: self.deck.detail.reading,
            expanded: self.deck.detail.reader.expanded,
            composer: self.send_box.composer.clone(),
        }
    }

    fn turn_text_away(&mut self) {
        // A question that stayed open would take a later Enter for its answer.
        self.mode = Mode::Browse;
        self.awaited_draft = None;
        self.deck.page = None;
        self.attending = None;
        if let Some(snapshot) = self.before_run.take() {
            self.deck.zoomed = snapshot.zoomed;
            self.focus(snapshot.focus);
            if let Some(key) = snapshot.selected {
                self.deck.cursor().select_key(key);
            }
            self.deck.cursor().paused = snapshot.paused;
            self.deck.detail.reading = snapshot.reading;
            self.deck.detail.reader.expanded = snapshot.expanded;
            self.send_box.composer = snapshot.composer;
        }
        self.complain("your typing went to the panel, not to Claude Code, and was ignored. Pause before a command");
    }
}

fn sense_in_question(verb: Option<Verb>, scrolls: bool) -> Sense {
    match verb {
        Some(Verb::Up | Verb::Down) => Sense::Move,
        Some(Verb::PageUp | Verb::PageDown | Verb::Top | Verb::Bottom) if scrolls => Sense::Move,
        Some(Verb::Back | Verb::Quit) => Sense::Answer,
        _ => Sense::Stray,
    }
}

/// A verb that is not named here gets the strictest sense. Paging is no move, because its key stands between words.
fn sense_in_lists(verb: Verb) -> Sense {
    use crate::panel::widgets::key_table::Verb::*;
    match verb {
        Help | Zoom | NextError | NextEdit | PreviousHunk | NextMatch => Sense::Move,
        Up | Down | Top | Bottom | PreviousRow | NextRow | NextSection | PreviousSection | Back => Sense::Move,
        Send | Stop | Open | Wrong | Draft | Permission | EditRule | ReloadRules => Sense::Aimed,
        Sooner | Later | Release | Pause => Sense::Aimed,
        Copy | CopyAll | Pane | NextNeed | Quit | TooLow | TooHigh => Sense::Aimed,
        Select => Sense::Move,
        Comment => Sense::Aimed,
        Palette => Sense::Opener,
        _ => Sense::Command,
    }
}
