//! Puts all input through `Typing`: says what each key would mean, and undoes what the first keys of a text did.

use crossterm::event::{KeyCode, KeyEvent};

use super::composer::{Composer, Errand};
use super::input::character;
use super::keys::{self, Verb};
use super::sections::Section;
use super::typing::{Holder, Sense, Stroke};
use super::{App, Mode};

/// What the first keys of a text can change before it is known for one.
pub(super) struct View {
    focus: Section,
    selected: Option<u64>,
    paused: bool,
    zoomed: bool,
    reading: bool,
    expanded: bool,
    pub composer: Composer,
}

impl App {
    /// The one way by which a key, a paste or a click acts.
    pub(super) fn guarded(&mut self, sense: Sense, character: Option<char>, act: impl FnOnce(&mut Self)) {
        let stroke = Stroke { sense, character, holder: self.holder() };
        self.typing.notice_pause(stroke, self.now);
        if self.typing.is_fresh() && sense != Sense::Letter {
            self.before_run = Some(self.view());
        }
        self.typing.hear(stroke, self.now);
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
            Mode::Compose if matches!(self.composer.recipient.errand, Some(Errand::Deny(_))) => Holder::Reason,
            Mode::Compose => Holder::Box,
            Mode::Dialog(_) | Mode::Review(_) => Holder::Question,
            Mode::Browse | Mode::Filter | Mode::Help(_) | Mode::Stats(_) => Holder::Lists,
        }
    }

    pub(super) fn sense_of_paste(&self) -> Sense {
        if matches!(self.mode, Mode::Compose | Mode::Filter) { Sense::Control } else { Sense::Command }
    }

    pub(super) fn sense_of_key(&self, key: KeyEvent) -> Sense {
        let verb = keys::lookup(&self.settings.keymap.browse, key);
        let typed = character(key);
        let is_leaving = typed.is_none() && matches!(verb, Some(Verb::Quit | Verb::Suspend));
        match &self.mode {
            _ if key.code == KeyCode::Esc || is_leaving => Sense::Break,
            Mode::Filter => Sense::Control,
            _ if key.code == KeyCode::Enter => Sense::Enter,
            Mode::Compose if typed.is_some() || key.code == KeyCode::Backspace => Sense::Letter,
            Mode::Compose => Sense::Control,
            _ if typed.is_none() && verb.is_some() => Sense::Control,
            Mode::Dialog(dialog) if dialog.choice_on(key).is_some() => Sense::Answer,
            Mode::Review(_) if matches!(typed, Some('y' | 'n')) => Sense::Answer,
            Mode::Dialog(_) => sense_in_question(verb, self.dialog_scrolls()),
            Mode::Review(_) => sense_in_question(verb, true),
            Mode::Browse | Mode::Help(_) | Mode::Stats(_) => verb.map_or(Sense::Stray, sense_in_lists),
        }
    }

    fn view(&self) -> View {
        let list = &self.sections[self.sections.focus];
        View {
            focus: self.sections.focus,
            selected: list.selected().map(|row| row.key),
            paused: list.paused,
            zoomed: self.sections.zoomed,
            reading: self.detail.reading,
            expanded: self.detail.expanded,
            composer: self.composer.clone(),
        }
    }

    fn turn_text_away(&mut self) {
        // A question that stayed open would take a later Enter for its answer.
        self.mode = Mode::Browse;
        if let Some(view) = self.before_run.take() {
            self.sections.zoomed = view.zoomed;
            self.focus(view.focus);
            if let Some(key) = view.selected {
                self.sections.focused().select_key(key);
            }
            self.sections.focused().paused = view.paused;
            self.detail.reading = view.reading;
            self.detail.expanded = view.expanded;
            self.composer = view.composer;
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
    use Verb::*;
    match verb {
        Turns | Agents | Decisions | Rules | Runs | Sessions | Attention | Kernel | Stats | Help | Zoom => Sense::Move,
        Up | Down | Top | Bottom | PreviousRow | NextRow | NextSection | PreviousSection | Back => Sense::Move,
        Send | Stop | Open | Verdict | Permission | EditRule | ReloadRules => Sense::Aimed,
        Copy | CopyAll | Pane | NextNeed | Quit => Sense::Aimed,
        _ => Sense::Command,
    }
}
