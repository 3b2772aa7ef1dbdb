//! Tells commands from running text that was meant for another pane, by timing alone.
//!
//! A key that acts outside the panel waits for a pause, and another character, Enter or Esc in that time cancels it.
//! If it came in a run of other keys, the panel asks first, and so it does for a message that follows `s` with no
//! pause. The answers to a question, and moves up and down, make no run.

use crate::panel::state::effect::Effect;
use crate::sys::clock::Millis;

/// Longer than the gap between two keys of a slow typist, and short enough to wait for.
pub const PAUSE: Millis = 400;
/// Someone in the middle of a sentence stops to think.
pub const PAUSE_IN_SENTENCE: Millis = 1_500;

/// What a key is to whatever has the keyboard.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stroke {
    /// A character that moves up or down.
    Move,
    /// Any other character that is bound, or a paste outside a box.
    Command,
    /// A character that answers the open question, or any key in the palette or the filter.
    Answer,
    /// A character that goes into the open box.
    Letter,
    Enter,
    /// A character that means nothing here.
    Unbound,
    Escape,
    /// No part of a sentence: a chord, an arrow or a click.
    #[default]
    Control,
}

/// What the keys since the last pause are taken for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Run {
    #[default]
    Deliberate,
    /// They may change the view. Anything more is confirmed first.
    Doubtful,
    /// They are ignored.
    Text,
}

#[derive(Debug, Default)]
pub struct Typing {
    pub run: Run,
    /// No key but moves has come since the last pause.
    is_blank: bool,
    last_stroke: Stroke,
    last_time: Millis,
    held: Vec<Effect>,
}

impl Typing {
    pub fn held(&self) -> &[Effect] {
        &self.held
    }

    /// When the held effects may go. There is no timer without them.
    pub fn due(&self) -> Option<Millis> {
        (!self.held.is_empty()).then_some(self.last_time + PAUSE)
    }

    /// Whether a key at this time follows a pause.
    pub fn has_paused(&self, now: Millis) -> bool {
        let is_in_sentence = self.run == Run::Text && self.last_stroke != Stroke::Enter;
        let has_ended = self.run != Run::Text && matches!(self.last_stroke, Stroke::Escape | Stroke::Control);
        // With effects held, the timer would have let them go: it was the panel that stalled, and not the typist.
        self.held.is_empty()
            && (has_ended || self.is_silent_for(if is_in_sentence { PAUSE_IN_SENTENCE } else { PAUSE }, now))
    }

    /// Takes a key before it acts. It must not act if the run is text afterwards.
    pub fn hear(&mut self, stroke: Stroke, is_in_box: bool, now: Millis) {
        let has_paused = self.has_paused(now);
        let was_deliberate = self.run == Run::Deliberate;
        self.run = match stroke {
            // A pause in the middle of a text does not make its beginning any surer.
            _ if is_in_box && self.run == Run::Doubtful && stroke != Stroke::Escape => Run::Doubtful,
            _ if has_paused => Run::Deliberate,
            Stroke::Escape | Stroke::Control => Run::Deliberate,
            _ if self.run == Run::Text || !self.held.is_empty() => Run::Text,
            _ if stroke == Stroke::Unbound || self.last_stroke == Stroke::Unbound => Run::Text,
            Stroke::Move | Stroke::Answer => self.run,
            Stroke::Command if self.is_blank => self.run,
            Stroke::Letter | Stroke::Enter if self.last_stroke == Stroke::Letter => self.run,
            Stroke::Command | Stroke::Letter | Stroke::Enter | Stroke::Unbound => Run::Doubtful,
        };
        if self.run == Run::Text || stroke == Stroke::Escape || !was_deliberate {
            self.held.clear();
        }
        self.is_blank = stroke == Stroke::Move && (has_paused || self.is_blank);
        self.last_stroke = stroke;
        self.last_time = now;
    }

    /// Takes the effects of the key that was last heard, and returns those that may go now.
    pub fn gate(&mut self, effects: Vec<Effect>) -> Vec<Effect> {
        let (mut passing, weighty): (Vec<_>, Vec<_>) = effects.into_iter().partition(is_harmless);
        self.held.extend(weighty);
        let is_sure = self.run == Run::Deliberate && matches!(self.last_stroke, Stroke::Enter | Stroke::Escape);
        if is_sure || self.last_stroke == Stroke::Control {
            passing.append(&mut self.held);
        }
        passing
    }

    /// Returns the held effects once no key has followed them.
    pub fn release(&mut self, now: Millis) -> Vec<Effect> {
        if self.is_silent_for(PAUSE, now) { std::mem::take(&mut self.held) } else { Vec::new() }
    }

    /// A clock that was set back counts as silence, or it would lock the keyboard.
    fn is_silent_for(&self, pause: Millis, now: Millis) -> bool {
        !(0..pause).contains(&(now - self.last_time))
    }
}

fn is_harmless(effect: &Effect) -> bool {
    matches!(effect, Effect::Notify(..) | Effect::Redraw | Effect::Remember(..) | Effect::PlanReversal(..))
}
