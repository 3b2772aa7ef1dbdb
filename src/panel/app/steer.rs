//! The panel's writes: opening the send box, sending, stopping, and what becomes of each.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::composer::{Errand, Recipient};
use super::dialog::Dialog;
use super::keys::{self, Verb};
use super::outbox::{Message, Stage};
use super::sections::Subject;
use super::{App, Effect, Mode};
use crate::api::log::{AgentEntry, Entry, Payload};
use crate::api::reply::{Reply, Status};
use crate::api::socket::client::Failure;
use crate::api::socket::protocol::{Action, Write};
use crate::session::AgentStatus;

/// An agent is listed as soon as it is called for, and a permission request can hold it there.
const NO_ID: &str = "this agent has not started yet";

impl App {
    /// Who the send box is for, or would be if it were opened now.
    pub fn recipient(&self) -> Recipient {
        let agent_id = match self.selection() {
            _ if matches!(self.mode, Mode::Compose) => return self.composer.recipient.clone(),
            Some(Subject::Agent(agent)) => agent.id.as_deref().map(str::to_owned),
            _ => None,
        };
        Recipient { session_id: self.followed.id.clone().unwrap_or_default(), agent_id, errand: None }
    }

    pub fn name_of(&self, recipient: &Recipient) -> String {
        let described =
            |id: &String| self.session().and_then(|it| it.agent(id)).map(|agent| agent.description.to_string());
        recipient.agent_id.as_ref().map_or_else(|| "main".to_owned(), |id| described(id).unwrap_or_else(|| id.clone()))
    }

    /// Says why not, if writes are off. A link that is only just coming up is no reason to refuse a draft.
    pub(super) fn may_write(&mut self) -> bool {
        let blocked = self.write_block().filter(|cause| cause != super::status::CONNECTING);
        blocked.map(|cause| self.complain(cause)).is_none()
    }

    pub(super) fn open_composer(&mut self) {
        if matches!(self.selection(), Some(Subject::Agent(agent)) if agent.id.is_none()) {
            self.complain(NO_ID);
        } else if self.may_write() {
            self.composer.address(self.recipient());
            self.mode = Mode::Compose;
        }
    }

    /// After `/clear`, a message being written to the main conversation goes to the new one.
    pub(super) fn carry_draft_over(&mut self) {
        if matches!(self.mode, Mode::Compose) && self.composer.recipient.agent_id.is_none() {
            self.composer.recipient.session_id = self.followed.id.clone().unwrap_or_default();
        }
    }

    pub(super) fn compose_key(&mut self, key: KeyEvent) {
        if let Some(verb) = keys::lookup(&self.settings.keymap.compose, key) {
            return self.act(verb);
        }
        // The editor would take this for undo.
        if (key.code, key.modifiers) == (KeyCode::Char('u'), KeyModifiers::CONTROL) {
            self.composer.editor.delete_line_by_head();
            return;
        }
        let before = self.composer.editor.cursor();
        self.composer.editor.input(key);
        match key.code {
            KeyCode::Up if self.composer.editor.cursor() == before => self.act(Verb::Older),
            KeyCode::Down if self.composer.editor.cursor() == before => self.act(Verb::Newer),
            _ => {}
        }
    }

    /// A failed message whose text has been deleted is given up.
    pub(super) fn close_composer(&mut self) {
        if self.composer.text().is_empty() {
            let recipient = &self.composer.recipient;
            self.outbox
                .messages
                .retain(|message| message.recipient != *recipient || !matches!(message.stage, Stage::Failed { .. }));
        }
        self.mode = Mode::Browse;
    }

    pub(super) fn open_errand(&mut self, errand: Errand) {
        if self.may_write() {
            self.composer.address(Recipient { errand: Some(errand), ..Recipient::default() });
            self.mode = Mode::Compose;
        }
    }

    pub(super) fn submit(&mut self) {
        if let Some(errand) = self.composer.recipient.errand {
            let text = self.composer.take();
            self.mode = Mode::Browse;
            return self.write(match errand {
                Errand::Deny(request) => Action::Permit { request, allow: false, reason: Some(text) },
                Errand::Rate => Action::Rate { text },
                Errand::AgentModel => Action::AgentModel { model: Some(text) },
            });
        }
        if self.composer.text().trim().is_empty() || !self.may_write() {
            return;
        }
        let Some(socket) = self.history.socket().map(Into::into) else { return self.complain("not connected yet") };
        let (recipient, text) = (self.composer.recipient.clone(), self.composer.take());
        let now = std::mem::take(&mut self.composer.now) && recipient.agent_id.is_none();
        let mut write = Write::new(
            &recipient.session_id,
            Action::Send { agent_id: recipient.agent_id.clone(), text: text.clone(), now },
        );
        let message = Message { write_id: write.id, recipient, text, sent: self.now, now, stage: Stage::Sending };
        write.id = self.outbox.add(message, self.followed.session.as_deref());
        self.effects.push(Effect::Write(socket, write));
        self.mode = Mode::Browse;
    }

    pub(super) fn confirm_stop(&mut self) {
        if !self.may_write() {
            return;
        }
        let dialog = match (self.selection(), self.live()) {
            (Some(Subject::Agent(agent)), _) if agent.status != AgentStatus::Running => {
                return self.complain("this agent is not running");
            }
            (Some(Subject::Agent(agent)), _) => {
                let Some(id) = agent.id.as_deref() else { return self.complain(NO_ID) };
                let action = Action::Stop { agent_id: id.to_owned() };
                Dialog::confirm("Stop this agent?", &agent.description, "Stop it", action)
            }
            (_, Some(live)) if live.working => {
                let turn = live.prompt_id.as_deref().and_then(|id| self.session()?.turn_of_prompt(id));
                let action = Action::Interrupt { prompt_id: live.prompt_id.clone() };
                Dialog::confirm("Interrupt the turn?", turn.map_or("", |turn| &turn.prompt), "Interrupt it", action)
            }
            _ => return self.complain("no turn is running"),
        };
        self.mode = Mode::Dialog(dialog);
    }

    pub(super) fn write(&mut self, action: Action) {
        if self.may_write()
            && let (Some(socket), Some(session_id)) = (self.history.socket(), &self.followed.id)
        {
            self.effects.push(Effect::Write(socket.into(), Write::new(session_id, action)));
        }
    }

    pub(super) fn replied(&mut self, write_id: &str, reply: Result<Reply, Failure>) {
        let is_now = self.outbox.messages.iter().any(|message| message.write_id == write_id && message.now);
        let stage = match reply {
            Ok(Reply { status: Status::Failed, note }) => {
                Stage::Failed { cause: note.unwrap_or_default(), uncertain: false }
            }
            Ok(Reply { status: Status::Queued, note: None }) => {
                Stage::Accepted(Some(if is_now { "enters at the next step" } else { "waits for its turn" }.to_owned()))
            }
            Ok(reply) => Stage::Accepted(reply.note),
            Err(failure) => Stage::Failed { cause: failure.to_string(), uncertain: failure == Failure::Unanswered },
        };
        let Some(message) = self.outbox.find(write_id) else {
            return match stage {
                Stage::Failed { cause, .. } => self.complain(cause),
                Stage::Accepted(Some(note)) => self.say(note),
                _ => {}
            };
        };
        // The receipt can overtake the reply, and the log can repeat it.
        if !matches!(message.stage, Stage::Read(_) | Stage::Failed { uncertain: false, .. }) {
            if matches!(stage, Stage::Failed { .. }) && !matches!(message.stage, Stage::Failed { .. }) {
                self.composer.restore(&message.recipient, &message.text);
                // Undoing stray keys must not lose it again.
                if let Some(view) = &mut self.before_run {
                    view.composer.restore(&message.recipient, &message.text);
                }
            }
            message.stage = stage;
        }
    }

    /// The log has the outcomes that come too late for a reply.
    pub(super) fn steering_logged(&mut self, entry: &Entry) {
        match &entry.payload {
            Payload::Steer(steer) if self.outbox.find(&steer.write_id).is_some() => {
                self.replied(&steer.write_id, Ok(steer.reply.clone()));
            }
            Payload::Agent(AgentEntry::Ended { reason, .. }) if reason == "aborted" => {
                for write_id in self.outbox.unread_by(entry.agent_id.as_deref(), entry.time) {
                    self.replied(&write_id, Ok(Reply::failed("the agent was stopped before it read this")));
                }
            }
            _ => {}
        }
    }
}
