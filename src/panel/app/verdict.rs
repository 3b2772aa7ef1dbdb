//! The supervisor's verdict in the band: taking, editing or dismissing its next steps, and opening an older one.

use super::composer::Recipient;
use super::dialog::Dialog;
use super::sections::Section;
use super::{App, Link, Mode};
use crate::api::socket::protocol::{Action, Offer};

impl App {
    pub fn offer(&self) -> Option<&Offer> {
        self.live()?.offer.as_ref()
    }

    pub(super) fn linked(&mut self, link: Link) {
        let before = self.offer().map(|offer| offer.id);
        self.link = link;
        self.refresh(Section::Rules);
        self.refresh(Section::Kernel);
        if self.offer().map(|offer| offer.id) != before {
            self.offered_at = self.now;
        }
    }

    /// The offer and its step, unless it has only just appeared.
    fn step(&mut self, step: usize) -> Option<(u64, String)> {
        let found = self.offer().and_then(|offer| Some((offer.id, offer.verdict.next.get(step)?.clone())));
        if found.is_none() {
            self.complain("there is no such next step");
        }
        found.filter(|_| self.now - self.offered_at >= Offer::GUARD && self.may_write())
    }

    pub(super) fn take_step(&mut self, step: usize) {
        let Some((offer, text)) = self.step(step) else { return };
        let action = Action::TakeStep { offer, step };
        // It goes out as the person's own prompt, so they must have been able to read all of it.
        if self.drawn.steps_shown {
            self.write(action);
        } else {
            let dialog = Dialog::confirm("Send this next step?", &text, "Send it", action);
            self.mode = Mode::Dialog(Dialog { must_be_read: true, ..dialog });
            // The last frame may have shown another dialog.
            self.drawn.dialog_end_shown = false;
        }
    }

    pub(super) fn edit_step(&mut self, step: usize) {
        let Some((_, text)) = self.step(step) else { return };
        let main = Recipient { agent_id: None, ..self.recipient() };
        self.composer.restore(&main, &text);
        self.composer.address(main);
        self.mode = Mode::Compose;
    }

    pub(super) fn dismiss(&mut self) {
        if let Some(offer) = self.offer().map(|offer| offer.id).filter(|_| self.now - self.offered_at >= Offer::GUARD) {
            self.write(Action::Dismiss { offer });
        }
    }

    pub(super) fn open_verdict(&mut self) {
        let last = self.session().and_then(|session| session.last_turn());
        let turn = self.selection().and_then(|subject| self.turn_of(subject)).or(last);
        match turn.map(|turn| self.history.notes(turn).verdict.as_ref().map(|(id, _)| *id)) {
            Some(Some(id)) => {
                self.focus(Section::Decisions);
                self.edit_filter(String::clear);
                self.sections.focused().select_key(id as u64);
                self.detail.reading = true;
            }
            Some(None) if turn == last => {
                let excess =
                    self.live().and_then(|live| live.check_over_budget_usd).map(crate::sys::text::format::dollars);
                let text = match &excess {
                    Some(cost) => format!("A check would cost about {cost}, and take the mods past their budget."),
                    None => "It has no verdict. A check costs one call of the session's model.".to_owned(),
                };
                let action = Action::Check { over_budget: excess.is_some() };
                self.mode = Mode::Dialog(Dialog::confirm("Check this turn?", &text, "Check it", action));
            }
            _ => self.complain("this turn has no verdict"),
        }
    }
}
