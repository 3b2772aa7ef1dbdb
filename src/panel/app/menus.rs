//! The menus that pin an effort, compact, and switch mods.

use super::composer::Errand;
use super::dialog::{Choice, Dialog, Then};
use super::{App, Mode};
use crate::api::socket::protocol::{Action, Live, PinScope};
use crate::sys::config::{Method, Switch};
use crate::sys::level::Level;

const LEVEL_KEYS: [char; 5] = ['l', 'm', 'h', 'x', 'M'];

impl App {
    pub(super) fn open_effort_menu(&mut self) {
        if self.may_write()
            && let Some(live) = self.live()
        {
            let scope = |key, words: &str, scope, pin: Option<Level>| {
                let label = pin.map_or_else(|| words.to_owned(), |level| format!("{words} (now {level})"));
                Choice::new(key, label, Then::Ask(levels(words, scope, live)))
            };
            let model = live.pins.agent_model.as_ref().map(|model| format!(" (now {model})")).unwrap_or_default();
            let choices = vec![
                scope('n', "The next turn", PinScope::Next, live.pins.next),
                scope('s', "The session", PinScope::Session, live.pins.session),
                scope('a', "Agents from now on", PinScope::Agents, live.pins.agents),
                Choice::new('m', format!("The model of those agents{model}"), Then::Errand(Errand::AgentModel)),
            ];
            self.mode = Mode::Dialog(Dialog::new("Pin the effort of", "", choices));
        }
    }

    pub(super) fn open_compact_menu(&mut self) {
        if self.live().is_some_and(|live| live.working) {
            self.complain("the session is busy; compact it when it is idle");
        } else if self.may_write() {
            let choice =
                |key, label, method| Choice::new(key, label, Then::Write(Action::Compact { method, focus: None }));
            let choices = vec![
                choice('s', "Shake: move old outputs to files; free", Method::Shake),
                choice('h', "Handoff: go on from a document", Method::Handoff),
                choice('n', "Native: Claude Code's own summary", Method::Native),
            ];
            self.mode = Mode::Dialog(Dialog::new("Compact", "", choices));
        }
    }

    pub(super) fn confirm_reset(&mut self) {
        if self.may_write() {
            let text = "The running cell is interrupted, and all variables are lost.";
            self.mode = Mode::Dialog(Dialog::confirm("Reset the kernel?", text, "Reset it", Action::ResetKernel));
        }
    }

    pub(super) fn open_mods_menu(&mut self) {
        if self.may_write() {
            let choice = |(name, key): (Switch, char)| {
                let on = name.is_on(&self.settings.config);
                let label = format!("{}  {}", if on { "● on " } else { "○ off" }, name.about().title);
                Choice::new(key, label, Then::Write(Action::Switch { name, enabled: !on }))
            };
            let choices = Switch::ALL.into_iter().zip('1'..='9').map(choice).collect();
            self.mode = Mode::Dialog(Dialog::new("Mods", "A change holds for all sessions, and is saved.", choices));
        }
    }
}

fn levels(title: &str, scope: PinScope, live: &Live) -> Dialog {
    // A new agent has no cache to lose.
    let warning = live.cache_risk.as_ref().filter(|_| scope != PinScope::Agents);
    let warning = warning.map(|risk| format!("! {risk}. The whole context is then paid for again."));
    let pin = |key, label: &str, level| Choice::new(key, label, Then::Write(Action::Pin { scope, level }));
    let choices = Level::ALL.into_iter().zip(LEVEL_KEYS).map(|(level, key)| pin(key, level.name(), Some(level)));
    Dialog::new(title, warning.unwrap_or_default(), choices.chain([pin('a', "auto: no pin", None)]).collect())
}
