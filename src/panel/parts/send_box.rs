//! The send box, and how far the messages sent from it have got.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::completion::Completion;
use crate::api::log::{AgentEntry, Entry, Payload};
use crate::api::queue::CANCELLED;
use crate::api::reply::{Reply, Status};
use crate::api::socket::client::Failure;
use crate::api::socket::protocol::{Action, Write};
use crate::panel::holding;
use crate::panel::pane::{Hint, hints, reworded};
use crate::panel::state::composer::{Composer, Intent, Recipient};
use crate::panel::state::effect::Effect;
use crate::panel::state::job::Job;
use crate::panel::state::outbox::{Message, Outbox, Stage};
use crate::panel::state::request::{Attempt, Request};
use crate::panel::state::shared::Shared;
use crate::panel::state::{broadcast, letters};
use crate::panel::widgets::canvas::{Canvas, Spot, frame, inner_columns, take_bottom};
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::theme::Theme;
use crate::panel::widgets::wrap::{self, Margin};
use crate::session::AgentStatus;
use crate::sys::text::{self, excerpt, fingerprint, format};

const MESSAGES_SHOWN: usize = 3;
/// Of a message to all agents. A line above them counts every receipt.
const RECEIPTS_SHOWN: usize = 5;

#[derive(Default)]
pub struct SendBox {
    pub composer: Composer,
    pub outbox: Outbox,
    pub completion: Completion,
}

impl SendBox {
    /// Offers a key to the list of paths, and says whether that took it.
    pub fn complete(&mut self, key: KeyEvent, verb: Option<Verb>) -> bool {
        self.completion.follow(Some(&self.composer));
        match key.code {
            _ if !self.completion.is_open() => return false,
            _ if verb == Some(Verb::Timing) => self.completion.accept(&mut self.composer),
            KeyCode::Up => self.completion.step(-1),
            KeyCode::Down => self.completion.step(1),
            _ => return false,
        }
        true
    }

    /// Lists the files that the name at the cursor may be completed to.
    pub fn job(&self, shared: &Shared) -> Option<Job> {
        self.completion.job(shared.folder()?, self.composer.recipient.agent_id.as_deref())
    }

    /// A key that is bound to no action.
    pub fn edit(&mut self, key: KeyEvent) {
        let before = self.composer.shown();
        self.give_to_editor(key);
        if !matches!(key.code, KeyCode::Up | KeyCode::Down) {
            self.composer.keep_labels_whole(&before);
        }
    }

    fn give_to_editor(&mut self, key: KeyEvent) {
        let editor = &mut self.composer.editor;
        // The editor would take this for undo.
        if key.code == KeyCode::Char('u') && key.modifiers == KeyModifiers::CONTROL {
            editor.delete_line_by_head();
            return;
        }
        let before = editor.cursor();
        editor.input(key);
        let has_moved = editor.cursor() != before;
        match key.code {
            KeyCode::Up if !has_moved => self.composer.recall(-1),
            KeyCode::Down if !has_moved => self.composer.recall(1),
            _ => {}
        }
    }

    /// A failed message whose text has been deleted is given up.
    pub fn close(&mut self) {
        // The next edit begins from the queue's text. This one stays among the earlier messages.
        if matches!(self.composer.recipient.intent, Some(Intent::EditQueued(_))) {
            self.composer.take();
        }
        if self.composer.text().is_empty() {
            let recipient = &self.composer.recipient;
            self.outbox
                .messages
                .retain(|message| message.recipient != *recipient || !matches!(message.stage, Stage::Failed { .. }));
        }
    }

    /// `Request::Nothing` leaves the box open.
    pub fn submit(&mut self, shared: &Shared) -> Attempt {
        shared.may_write()?;
        let socket = shared.history.socket().ok_or("not connected yet")?;
        let recipient = self.composer.recipient.clone();

        if let Some(intent) = recipient.intent {
            let request = errand_request(intent, self.composer.text(), &mut self.outbox, shared)?;
            self.composer.take();
            return Ok(request);
        }
        if self.composer.text().trim().is_empty() {
            return Ok(Request::Nothing);
        }
        let text = self.composer.take();
        let now = std::mem::take(&mut self.composer.now) && recipient.agent_id.is_none();
        let action = Action::Send { agent_id: recipient.agent_id.clone(), text: text.clone(), now };
        let mut write = Write::new(&recipient.session_id, action);
        let message = Message { write_id: write.id, recipient, text, sent: shared.now, now, stage: Stage::Sending };
        write.id = self.outbox.add(message, shared.session());
        let send = Effect::Write(socket.into(), write);
        Ok(Request::Then(send, Box::new(holding::offer_to_pass(shared).map_or(Request::Nothing, Request::Ask))))
    }

    /// Takes a write's outcome. For one that was no message, it returns what to tell the person.
    pub fn replied(&mut self, write_id: &str, reply: Result<Reply, Failure>) -> Attempt {
        let Some(message) = self.outbox.find(write_id) else {
            let Reply { status, note } = reply.map_err(|failure| failure.to_string())?;
            return if status == Status::Failed {
                Err(note.unwrap_or_default())
            } else {
                Ok(note.map_or(Request::Nothing, Request::Say))
            };
        };
        if reply == Ok(Reply::failed(CANCELLED)) {
            self.outbox.messages.retain(|message| message.write_id != write_id);
            return Ok(Request::Nothing);
        }
        // The receipt can overtake the reply, and the log can repeat it.
        if matches!(message.stage, Stage::Read(_) | Stage::Failed { uncertain: false, .. }) {
            return Ok(Request::Nothing);
        }
        let stage = stage_after(reply, message.now);
        let has_just_failed = matches!(stage, Stage::Failed { .. }) && !matches!(message.stage, Stage::Failed { .. });
        if has_just_failed {
            self.composer.restore(&message.recipient, &message.text);
        }
        message.stage = stage;
        Ok(Request::Nothing)
    }

    /// The log has the outcomes that come too late for a reply.
    pub fn logged(&mut self, entry: &Entry) {
        let (write_ids, reply) = match &entry.payload {
            Payload::Steer(steer) => (vec![steer.write_id.clone()], steer.reply.clone()),
            Payload::Agent(AgentEntry::Ended { reason, .. }) if reason == "aborted" => (
                self.outbox.unread_by(entry.agent_id.as_deref(), entry.time),
                Reply::failed("the agent was stopped before it read this"),
            ),
            _ => return,
        };
        for write_id in write_ids {
            // Another panel's writes are not ours to tell of.
            let _ = self.replied(&write_id, Ok(reply.clone()));
        }
    }

    pub fn hints(&self) -> Vec<Hint> {
        if self.completion.is_open() {
            return reworded(hints(&[Verb::Timing, Verb::Submit, Verb::Close]), Verb::Timing, "complete");
        }
        match &self.composer.recipient {
            Recipient { intent: Some(Intent::Comment(_)), .. } => {
                reworded(hints(&[Verb::Submit, Verb::Newline, Verb::Close]), Verb::Submit, "keep")
            }
            Recipient { intent: Some(Intent::Verify), .. } => {
                reworded(hints(&[Verb::Submit, Verb::Close]), Verb::Submit, "run")
            }
            Recipient { intent: Some(_), .. } => hints(&[Verb::Submit, Verb::Close]),
            Recipient { agent_id: None, .. } => hints(&[Verb::Submit, Verb::Timing, Verb::Newline, Verb::Close]),
            _ => hints(&[Verb::Submit, Verb::Newline, Verb::Close]),
        }
    }

    pub fn draw_open(&self, canvas: &mut Canvas<'_>, area: &mut Rect, shared: &Shared) {
        let theme = canvas.theme;
        let recipient = &self.composer.recipient;
        let needed =
            wrap::text(&(self.composer.shown() + "_"), Style::new(), &Margin::default(), inner_columns(*area)).len();
        let place = take_bottom(area, 2 + needed.clamp(1, usize::from(area.height / 3).max(1)));
        let (title, foot) = match recipient.intent {
            Some(Intent::Deny(_)) => ("deny, because".to_owned(), "the model reads this"),
            Some(Intent::Limit(name)) => (name.title().to_lowercase(), "a number, or off"),
            Some(Intent::Comment(_)) => letters::box_labels(shared),
            Some(Intent::Revise(_)) => ("send the plan back, because".to_owned(), "the model reads this"),
            Some(Intent::AllAgents) => (
                format!("to: all running agents ({})", broadcast::audience(shared).map_or(0, <[_]>::len)),
                "at their next steps",
            ),
            Some(Intent::Verify) => ("the project's check".to_owned(), "a shell line; it is remembered"),
            Some(Intent::Rate) => ("rate a prompt".to_owned(), "it will not be run"),
            Some(Intent::AgentModel) => ("model for new agents".to_owned(), "any id; empty unpins"),
            Some(Intent::EditQueued(_)) => ("edit a queued prompt".to_owned(), "it keeps its place"),
            None => (title(recipient, shared), delivery(shared, &self.composer)),
        };
        let inner = frame(canvas, place, &title, Line::from(span(format!(" {foot} "), theme.muted)), theme.accent);
        self.composer.editor.render(inner, canvas.buffer);
        self.completion.draw(canvas, area);
    }

    pub fn draw_closed(&self, canvas: &mut Canvas<'_>, area: &mut Rect, shared: &Shared, recipient: &Recipient) {
        let theme = canvas.theme;
        let draft = excerpt(&self.composer.draft(recipient), area.width.saturating_sub(24).into());
        let hint = match shared.may_write() {
            Err(cause) => cause,
            Ok(()) if shared.live().is_none() => "connecting…".to_owned(),
            Ok(()) if draft.is_empty() => format!("{} to write", shared.settings.keymap.label(Verb::Send)),
            Ok(()) => format!("draft: {draft}"),
        };
        let mut words = vec![span(title(recipient, shared) + "  ", theme.text), span(hint, theme.muted)];
        words.extend(queue_keys(shared, theme));
        let lines = wrap::spans(&words, &Margin::hanging(" › ", theme.accent), area.width.into());
        let place = take_bottom(area, lines.len().min(3));
        canvas.lines(place, &lines);
        canvas.spot(place, Spot::Button(Verb::Send));
    }

    /// The messages that are still on their way, and the newest for a while after it was read.
    pub fn draw_messages(&self, canvas: &mut Canvas<'_>, area: &mut Rect, shared: &Shared, is_tall: bool) {
        let ours = self
            .outbox
            .messages
            .iter()
            .filter(|message| Some(&message.recipient.session_id) == shared.followed.id.as_ref());
        let is_fresh = self.outbox.receipt_ends() > Some(shared.now);
        let together = broadcast::newest(&self.outbox);
        let unread = together.iter().filter(|message| !matches!(message.stage, Stage::Read(_))).count();
        let shows_together =
            together.first().is_some_and(|it| Some(&it.recipient.session_id) == shared.followed.id.as_ref())
                && (is_fresh || unread > 0);
        let (newest, most) =
            if shows_together { (together.len(), RECEIPTS_SHOWN) } else { (usize::from(is_fresh), MESSAGES_SHOWN) };
        let open =
            ours.rev().enumerate().filter(|(age, message)| *age < newest || !matches!(message.stage, Stage::Read(_)));
        for (_, message) in open.take(if is_tall { most } else { 1 }) {
            let lines = status(message, shared, canvas.theme, area.width.into());
            canvas.lines(take_bottom(area, lines.len().min(3)), &lines);
        }
        if shows_together {
            let count = format!(" to all: read by {} of {}", together.len() - unread, together.len());
            canvas.lines(take_bottom(area, 1), [&Line::from(span(count, canvas.theme.muted))]);
        }
    }
}

fn errand_request(intent: Intent, text: String, outbox: &mut Outbox, shared: &Shared) -> Attempt {
    let action = match intent {
        Intent::AllAgents if text.trim().is_empty() => return Ok(Request::Nothing),
        Intent::AllAgents => return broadcast::send(&text, outbox, shared),
        Intent::Revise(_) if text.trim().is_empty() => return Err("say what should change".to_owned()),
        Intent::Deny(request) | Intent::Revise(request) => {
            Action::Permit { request, allow: false, reason: Some(text), mode: None }
        }
        Intent::Verify => Action::Verify { command: Some(text), automatic: None },
        Intent::Rate => Action::Rate { text },
        Intent::Limit(name) => Action::Limit { name, value: name.read(&text)?, all_sessions: Some(name.is_percent()) },
        Intent::Comment(_) => return Err("a comment is kept, and sent with the others".to_owned()),
        Intent::AgentModel => Action::AgentModel { model: Some(text) },
        Intent::EditQueued(wanted) => {
            let queued = shared.queue().iter().find(|queued| fingerprint(&queued.id) == wanted);
            let queued = queued.ok_or("it has left the queue; close the box, and ↑ in a new message has your text")?;
            Action::EditQueued { queued: queued.id.clone(), text }
        }
    };
    Ok(Request::Write(action))
}

/// The main conversation's title also tells of its queue.
fn title(recipient: &Recipient, shared: &Shared) -> String {
    let name = shared.name_of(recipient);
    match shared.queue_in_words() {
        Some(queue) if recipient.agent_id.is_none() => format!("to: {name} · {queue}"),
        _ => format!("to: {name}"),
    }
}

/// The keys for a queue that is not empty.
fn queue_keys(shared: &Shared, theme: &Theme) -> Option<Span<'static>> {
    let key = |verb| shared.settings.keymap.label(verb);
    match shared.queue_held() {
        Some(_) => Some(span(format!(" · {} go on · {} queue", key(Verb::Release), key(Verb::Queue)), theme.warn)),
        None if shared.queue().is_empty() => None,
        None => Some(span(format!(" · {} queue", key(Verb::Queue)), theme.muted)),
    }
}

fn stage_after(reply: Result<Reply, Failure>, is_now: bool) -> Stage {
    match reply {
        Ok(Reply { status: Status::Failed, note }) => {
            Stage::Failed { cause: note.unwrap_or_default(), uncertain: false }
        }
        Ok(Reply { status: Status::Queued, note: None }) if is_now => {
            Stage::Accepted(Some("enters at the next step".to_owned()))
        }
        Ok(Reply { status: Status::Queued, note: None }) => Stage::Accepted(Some("waits for its turn".to_owned())),
        Ok(reply) => Stage::Accepted(reply.note),
        Err(failure) => Stage::Failed { cause: failure.to_string(), uncertain: failure == Failure::Unanswered },
    }
}

/// When the message will reach its recipient.
fn delivery(shared: &Shared, composer: &Composer) -> &'static str {
    let agent = composer.recipient.agent_id.as_deref().map(|id| shared.session().and_then(|session| session.agent(id)));
    match (agent, shared.live().filter(|live| live.working)) {
        (Some(Some(agent)), _) if agent.status != AgentStatus::Running => "wakes it",
        (Some(_), _) if shared.is_paused(composer.recipient.agent_id.as_deref()) => "when it goes on",
        (Some(_), _) => "at its next step",
        (None, None) if shared.queue_held().is_some() => "starts a turn; the queue stays held",
        (None, None) => "starts a turn",
        (None, Some(live)) if composer.now && live.can_send_now => "now, into this turn",
        (None, Some(_)) if composer.now => "after the turn: no \"now\" in this version",
        (None, Some(_)) if shared.queue_held().is_some() => "joins the held queue",
        (None, Some(_)) => "after the turn",
    }
}

fn status(message: &Message, shared: &Shared, theme: &Theme, columns: usize) -> Vec<Line<'static>> {
    let is_held = shared.queue_held().is_some() && shared.queue().iter().any(|queued| queued.id == message.write_id);
    let (stage, style, note) = match &message.stage {
        _ if is_held => ("‖ held".to_owned(), theme.warn, None),
        Stage::Sending => ("… sending".to_owned(), theme.muted, None),
        Stage::Accepted(note) => ("· accepted".to_owned(), theme.accent, note.as_ref()),
        Stage::Read(time) => (format::local(*time, &shared.zone, "✓ read %H:%M:%S"), theme.good, None),
        Stage::Failed { cause, .. } => ("✗ failed".to_owned(), theme.bad, Some(cause)),
    };
    let name = shared.name_of(&message.recipient);
    let first = Cells::new()
        .left(format!(" {stage} "), style)
        .left(format!("{}: {}", text::fit(&name, columns / 3), excerpt(&message.text, 200)), theme.muted);
    let note = note.map(|note| wrap::text(note, style, &Margin::each("   ", style), columns));
    [first.line(columns)].into_iter().chain(note.unwrap_or_default()).collect()
}
