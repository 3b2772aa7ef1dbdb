//! Tells commands from running text that was meant for another pane, and holds effects back until that is known.
//!
//! Keys with no pause between them make a *run*. A deliberate run has one shape: any moves, one command, and the
//! answers to what that command asks. A run that leaves this shape is text, and the rest of it is ignored.
//!
//! The first letter of a word looks like a command, so what a letter does outside the panel waits for the pause that
//! ends its run. Every effect of a key passes `gate`, which holds whatever it does not know to be harmless.

use crate::panel::state::effect::Effect;
use crate::sys::clock::Millis;

/// Longer than the gap between two keys of a slow typist, and short enough to wait for.
pub const PAUSE: Millis = 400;
/// Someone in the middle of a sentence stops to think.
pub const PAUSE_IN_SENTENCE: Millis = 1_500;

/// Common beginnings that have the shape of a deliberate run. `show` and `send` cannot be among them, since `how` and
/// `end` begin messages.
const BEGINNINGS: &str = "#,##,###,1st,go,OK,ok,png,pngs,pnpm,pnpx,same,save,say,scratch,search,second,see,seems,\
set,ship,should,show me,simplify,since,skip,so,some,something,sorry,sort,sounds,spawn,split,squash,ssh,start,\
stash,status,step,still,stop,sudo,suggest,summarise,summarize,sure,switch";
/// No beginning is longer.
const REMEMBERED: usize = 16;

/// What a key would mean to whatever has the keyboard.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sense {
    /// A character that changes only what is selected or shown.
    Move,
    /// A character whose command is often given straight after a move.
    Aimed,
    /// A character with any other command, or a paste outside a box.
    Command,
    /// The character that opens the palette.
    Opener,
    /// A character that answers the open question.
    Answer,
    /// A character that goes into the open box.
    Letter,
    Enter,
    /// It means nothing here.
    Stray,
    /// A key that is no character, such as an arrow; or any key in the filter, which can do no harm.
    Control,
    /// Never part of a sentence: Esc, a click, or a chord that quits or suspends.
    #[default]
    Break,
}

/// What has the keyboard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    Lists,
    Question,
    /// The box for the reason of a denial.
    Reason,
    /// Any other box.
    Box,
    /// Fields that hold text already, so that typing begins only after a pause.
    Form,
}

#[derive(Clone, Copy, Debug)]
pub struct Stroke {
    pub sense: Sense,
    pub character: Option<char>,
    pub holder: Holder,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Fresh,
    Moving,
    Commanded,
    /// The command has opened a question.
    Asked,
    /// The command has opened a box that takes text with no pause first.
    Invited,
    /// That text has begun.
    Writing,
    /// More commands than one. They may change the view, and nothing else.
    Doubtful,
    Text,
}

#[derive(Debug, Default)]
pub struct Typing {
    stage: Stage,
    /// The first characters of the run.
    typed: String,
    last_sense: Sense,
    last_time: Millis,
    held: Vec<Effect>,
}

impl Typing {
    pub fn is_text(&self) -> bool {
        self.stage == Stage::Text
    }

    /// Whether the next key is the first of a run.
    pub fn is_fresh(&self) -> bool {
        self.stage == Stage::Fresh
    }

    pub fn held(&self) -> &[Effect] {
        &self.held
    }

    /// When the held effects may go. There is no timer without them.
    pub fn due(&self) -> Option<Millis> {
        (!self.held.is_empty()).then_some(self.last_time + PAUSE)
    }

    /// Ends the run if a pause came before this key.
    pub fn notice_pause(&mut self, stroke: Stroke, now: Millis) {
        let pause = match self.stage {
            // The timer would have let them go, so it was the panel that stalled, and not the typist.
            _ if !self.held.is_empty() => return,
            Stage::Writing if matches!(stroke.holder, Holder::Box | Holder::Reason) => return,
            // One wrong key is a slip, and Enter ends a sentence.
            Stage::Text if self.typed.chars().count() > 1 && self.last_sense != Sense::Enter => PAUSE_IN_SENTENCE,
            _ => PAUSE,
        };
        if self.is_silent_for(pause, now) {
            self.enter(Stage::Fresh);
        }
    }

    /// Takes a key before it acts. It must not act if the run is text afterwards.
    pub fn hear(&mut self, stroke: Stroke, now: Millis) {
        let stage = self.stage_after(stroke);
        if self.typed.len() < REMEMBERED {
            self.typed.extend(stroke.character);
        }
        self.last_sense = stroke.sense;
        self.last_time = now;
        self.enter(stage);
    }

    /// Takes the effects of the key that was last heard, and what has the keyboard now. Returns those that may go.
    pub fn gate(&mut self, effects: Vec<Effect>, holder: Holder) -> Vec<Effect> {
        let (mut passing, weighty): (Vec<_>, Vec<_>) = effects.into_iter().partition(is_harmless);
        self.held.extend(weighty);
        let stage = match (self.stage, holder) {
            (Stage::Doubtful, _) if holder != Holder::Lists || !self.held.is_empty() => Stage::Text,
            (Stage::Commanded, Holder::Question) => Stage::Asked,
            (Stage::Commanded, Holder::Box) if self.last_sense == Sense::Aimed => Stage::Invited,
            // Hardly a word begins with the two keys that review a permission and deny it.
            (Stage::Asked, Holder::Reason) => Stage::Invited,
            // The question was declined.
            (Stage::Asked, Holder::Lists) if self.held.is_empty() => Stage::Fresh,
            (stage, _) => stage,
        };
        self.enter(stage);
        if self.is_fresh() {
            passing.append(&mut self.held);
        }
        passing
    }

    /// Returns the held effects once no key has followed them.
    pub fn release(&mut self, now: Millis) -> Vec<Effect> {
        if self.is_silent_for(PAUSE, now) { std::mem::take(&mut self.held) } else { Vec::new() }
    }

    fn stage_after(&self, stroke: Stroke) -> Stage {
        match (self.stage, stroke.sense) {
            (_, Sense::Break) => Stage::Fresh,
            (Stage::Text, _) => Stage::Text,
            // It would turn the rest of a sentence into the name of an action.
            (stage, Sense::Opener) => {
                if matches!(stage, Stage::Fresh | Stage::Moving) {
                    Stage::Commanded
                } else {
                    Stage::Text
                }
            }
            (_, Sense::Control) => Stage::Fresh,
            _ if !self.held.is_empty() || self.ends_common_beginning(stroke) || self.begins_reference(stroke) => {
                Stage::Text
            }
            (Stage::Fresh, Sense::Stray) if stroke.character.is_none() => Stage::Fresh,
            (_, Sense::Stray) => Stage::Text,
            (_, Sense::Enter) => self.stage_after_enter(stroke.holder),
            // The box was open before this key, so whatever is typed is meant for it.
            (Stage::Fresh, Sense::Letter) => Stage::Fresh,
            (Stage::Invited | Stage::Writing, Sense::Letter) => Stage::Writing,
            (_, Sense::Letter) => Stage::Text,
            (Stage::Fresh, Sense::Move) => Stage::Moving,
            (stage, Sense::Move) | (stage @ Stage::Asked, Sense::Answer) => stage,
            (Stage::Fresh, _) | (Stage::Moving, Sense::Aimed | Sense::Answer) => Stage::Commanded,
            _ => Stage::Doubtful,
        }
    }

    fn stage_after_enter(&self, holder: Holder) -> Stage {
        // `k` moves up, and is also short for "okay".
        let has_picked = self.last_sense == Sense::Move && self.typed != "k";
        match (self.stage, holder) {
            (Stage::Fresh | Stage::Invited | Stage::Writing, _) | (Stage::Moving, Holder::Lists) => Stage::Fresh,
            (Stage::Moving | Stage::Asked, Holder::Question) if has_picked => Stage::Fresh,
            (Stage::Commanded, Holder::Lists) => Stage::Doubtful,
            _ => Stage::Text,
        }
    }

    fn ends_common_beginning(&self, stroke: Stroke) -> bool {
        let ends_word = stroke.sense == Sense::Enter || stroke.character.is_some_and(|c| !c.is_alphanumeric());
        ends_word && BEGINNINGS.split(',').any(|beginning| beginning == self.typed)
    }

    /// Such as `#12` for an issue.
    fn begins_reference(&self, stroke: Stroke) -> bool {
        self.typed == "#" && stroke.character.is_some_and(|c| c.is_ascii_digit())
    }

    fn enter(&mut self, stage: Stage) {
        self.stage = stage;
        match stage {
            Stage::Fresh => self.typed.clear(),
            Stage::Text => self.held.clear(),
            _ => {}
        }
    }

    /// A clock that was set back counts as silence, or it would lock the keyboard.
    fn is_silent_for(&self, pause: Millis, now: Millis) -> bool {
        !(0..pause).contains(&(now - self.last_time))
    }
}

fn is_harmless(effect: &Effect) -> bool {
    matches!(effect, Effect::Notify(..) | Effect::Redraw | Effect::Remember(..))
}
