//! Undo and redo in the panel: what the key means for the selection, and the preview that asks.

use super::root::{App, Mode};
use crate::api::socket::protocol::Action;
use crate::api::socket::undo::{Redo, Reversal, Undo};
use crate::panel::state::effect::{Effect, Preview};
use crate::panel::state::request::{Attempt, Choice, Dialog, Request};
use crate::sys::text::format;

impl App {
    /// What the key comes to where the pane has no meaning of its own for it.
    pub(super) fn undo_selection(&self) -> Attempt {
        let body =
            self.deck.body(&self.shared).and_then(|body| body.as_ref().ok()).filter(|_| self.deck.detail.reading);
        let aim = self.deck.aim(&self.shared);
        let undo = match (body.and_then(|body| self.deck.detail.reader.selected_call(body)), aim.agent, aim.turn) {
            (Some(call), ..) => Undo { call_id: Some(call.id.clone()), ..Undo::default() },
            (None, Some(agent), _) => Undo {
                agent_id: Some(agent.id.as_deref().ok_or("this agent has changed nothing")?.to_owned()),
                ..Undo::default()
            },
            (None, None, Some(turn)) => {
                Undo { turn: Some(turn.number.ok_or("this turn has no number yet")?), ..Undo::default() }
            }
            (None, None, None) => Undo { all: true, ..Undo::default() },
        };
        Ok(Request::Reverse(Reversal::Undo(undo)))
    }

    pub(super) fn redo(&self) -> Attempt {
        self.shared
            .session()
            .and_then(|session| session.changes.last_undo.as_ref())
            .ok_or("there is no undo to take back")?;
        Ok(Request::Reverse(Reversal::Redo(Redo::default())))
    }

    pub(super) fn plan_reversal(&mut self, reversal: Reversal) -> Result<(), String> {
        self.shared.may_keep()?;
        let session = self.shared.followed.session.clone().filter(|session| session.loading.is_none());
        self.effects.push(Effect::PlanReversal(session.ok_or("the session is still being read")?, reversal));
        Ok(())
    }

    pub(super) fn show_preview(&mut self, preview: Preview) {
        if matches!(self.mode, Mode::Browse) && self.shared.followed.id.as_ref() == Some(&preview.session_id) {
            self.carry_out(self.question_of(preview));
        }
    }

    fn question_of(&self, Preview { session_id, reversal, plan, diff }: Preview) -> Attempt {
        if plan.files.is_empty() && plan.conflicts.is_empty() && !plan.has_uncertain {
            return Err(plan.left_out.first().cloned().unwrap_or_else(|| format!("nothing is left of {}", plan.words)));
        }
        let files = format::count(plan.files.len(), "file");
        let (verb, deed) = match &reversal {
            Reversal::Undo(Undo { wiped: true, .. }) => ("Undo", format!("Restore {files}")),
            Reversal::Undo(_) => ("Undo", format!("Change {files} back")),
            Reversal::Redo(_) => ("Bring back", format!("Change {files} again")),
        };
        let mut sentences = vec![format!("{verb} {}.", plan.words)];
        sentences.extend(plan.conflicts.iter().map(|conflict| format!("✗ {conflict}")));
        sentences.extend(plan.left_out.iter().map(|sentence| format!("! {sentence}")));
        let mut choices = vec![Choice::new('n', "Leave it", Request::Nothing)];
        let title =
            if plan.conflicts.is_empty() { format!("{verb} this?") } else { "Later work stands on this".to_owned() };
        if !plan.conflicts.is_empty() && !plan.files.is_empty() {
            let label =
                format!("Go on without {}", if plan.conflicting_files == 1 { "that file" } else { "those files" });
            choices.push(Choice::new('w', label, Request::Reverse(reversal.clone().skipping_conflicts())));
        }
        if let Reversal::Undo(undo) = &reversal {
            if plan.has_uncertain {
                let wider = Undo { uncertain: true, ..undo.clone() };
                choices.push(Choice::new(
                    'i',
                    "Include the changes whose author is in doubt",
                    Request::Reverse(Reversal::Undo(wider)),
                ));
            }
            if (!undo.all || undo.path.is_some()) && !undo.wiped {
                let all = Undo { all: true, ..Undo::default() };
                choices.push(Choice::new(
                    'a',
                    "Show the undo of the whole session instead",
                    Request::Reverse(Reversal::Undo(all)),
                ));
            }
        }
        if plan.conflicts.is_empty() && !plan.files.is_empty() {
            let request = match self.shared.live() {
                Some(_) => Request::Write(Action::from(reversal.bound_to(plan.id()))),
                None => Request::Effect(Effect::ApplyReversal(session_id, plan)),
            };
            choices.insert(1, Choice::new('y', deed, request));
        }
        Ok(Request::Ask(Dialog { diff: Some(diff), ..Dialog::new(title, sentences.join("\n"), choices) }))
    }
}
