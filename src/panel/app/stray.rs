//! Puts all input through `Typing`: says what each key is, asks about doubtful ones, and undoes what a text did.

use crossterm::event::{KeyCode, KeyEvent};

use super::App;
use super::root::{Mode, Snapshot};
use super::typing::{Run, Stroke};
use crate::panel::parts::footer;
use crate::panel::state::effect::Effect;
use crate::panel::state::request::{Choice, Dialog, Request};
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::keys::{self, character};
use crate::panel::widgets::scroll::distance;

const IN_A_RUN: &str = "The keys came with no pause, as typing does that was meant for Claude Code.";

impl App {
    /// The one way by which a key, a paste or a click acts.
    pub(super) fn guarded(&mut self, stroke: Stroke, act: impl FnOnce(&mut Self)) {
        let is_in_box = self.is_in_box();
        if self.typing.has_paused(self.shared.now) && !is_in_box {
            self.before_run = Some(self.snapshot());
        }
        self.typing.hear(stroke, is_in_box, self.shared.now);
        match self.typing.run {
            Run::Text => self.turn_text_away(),
            Run::Doubtful if is_in_box && stroke == Stroke::Enter => self.ask_before_submitting(),
            Run::Doubtful | Run::Deliberate => {
                let earlier = self.effects.len();
                act(self);
                let caused = self.effects.split_off(earlier);
                let passing = self.typing.gate(caused);
                self.effects.extend(passing);
            }
        }
    }

    /// Lets go of what a key holds back, once no other has followed it.
    pub(super) fn release_keys(&mut self) {
        let held = self.typing.release(self.shared.now);
        let Some(first) = held.first() else { return };
        if self.typing.run == Run::Deliberate {
            return self.effects.extend(held);
        }
        let yes = format!("Yes, go on {}", footer::doing(first));
        let choices = vec![Choice::new('n', "No", Request::Nothing), Choice::new('y', yes, Request::Effects(held))];
        self.carry_out(Ok(Request::Ask(Dialog::new("Did you mean that key?", IN_A_RUN, choices))));
    }

    fn ask_before_submitting(&mut self) {
        let text = match self.mode {
            Mode::Compose => format!("{IN_A_RUN}\n\n{}", self.send_box.composer.shown()),
            _ => IN_A_RUN.to_owned(),
        };
        let yes = Choice::new('y', "Yes", Request::Effect(Effect::Submit));
        let choices = vec![Choice::new('n', "No, back to the text", Request::Reopen), yes];
        self.closed_box = std::mem::take(&mut self.mode);
        self.carry_out(Ok(Request::Ask(Dialog::new("Did you mean to enter this here?", text, choices))));
    }

    /// The `y` that confirms a text waits like any key, so the box gets its Enter only now.
    pub(super) fn submit_if_confirmed(&mut self) {
        if self.effects.extract_if(.., |effect| *effect == Effect::Submit).count() > 0 {
            self.mode = std::mem::take(&mut self.closed_box);
            self.key(KeyCode::Enter.into());
        }
    }

    fn is_in_box(&self) -> bool {
        self.is_writing() || matches!(self.mode, Mode::Draft)
    }

    pub(super) fn stroke_of_paste(&self) -> Stroke {
        if self.is_in_box() || matches!(self.mode, Mode::Filter) { Stroke::Control } else { Stroke::Command }
    }

    pub(super) fn stroke_of_key(&self, key: KeyEvent) -> Stroke {
        let keymap = &self.shared.settings.keymap;
        let verb = keys::lookup(&keymap.browse, key);
        let is_answer = match &self.mode {
            _ if key.code == KeyCode::Esc => return Stroke::Escape,
            Mode::Filter | Mode::Palette(_) => return Stroke::Answer,
            _ if self.is_in_box() => {
                return match (key.code, keys::lookup(&keymap.compose, key)) {
                    (KeyCode::Enter, Some(Verb::Submit)) => Stroke::Enter,
                    (KeyCode::Enter | KeyCode::Backspace, _) => Stroke::Letter,
                    _ if character(key).is_some() => Stroke::Letter,
                    _ => Stroke::Control,
                };
            }
            _ if key.code == KeyCode::Enter => return Stroke::Enter,
            _ if character(key).is_none() => return Stroke::Control,
            Mode::Question(question) => question.choice_on(key).is_some(),
            Mode::Review(_) => matches!(character(key), Some('y' | 'n')),
            Mode::Answers(answers) => answers.meaning(key, &self.shared).is_some(),
            _ => false,
        };
        let is_asking = matches!(self.mode, Mode::Question(_) | Mode::Review(_) | Mode::Answers(_));
        match verb {
            _ if is_answer => Stroke::Answer,
            Some(Verb::Up | Verb::Down) => Stroke::Move,
            Some(verb) if !is_asking || matches!(verb, Verb::Back | Verb::Quit) || distance(verb, 1).is_some() => {
                Stroke::Command
            }
            _ => Stroke::Unbound,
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
