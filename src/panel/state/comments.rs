//! The person's comments on lines of the followed session's changes, and how far each has got.

use serde::{Deserialize, Serialize};

use crate::api::log::{AgentEntry, Entry, Payload};
use crate::api::reply::{Reply, Status};
use crate::api::socket::client::Failure;
use crate::api::store::Record;
use crate::session::Session;
use crate::session::changes::Scope;
use crate::session::changes::quote::{Fate, Quote};
use crate::sys::clock::{Millis, SECOND};
use crate::sys::text::fingerprint;

/// In one session, sent or not.
pub const MOST_COMMENTS: usize = 500;
pub const MOST_CHARACTERS: usize = 10_000;
/// Longer than any panel waits for a reply.
const REPLY_PATIENCE: Millis = 15 * SECOND;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    pub id: u64,
    pub session_id: String,
    pub written: Millis,
    pub quote: Quote,
    /// The agent that wrote most of the lines. Without one, it is for the main conversation.
    pub agent_id: Option<String>,
    /// How many had a hand in the lines.
    pub authors: usize,
    pub text: String,
    pub delivery: Option<Delivery>,
    /// How often it has failed for certain. The next message needs a new write id after each.
    pub failures: u32,
    /// What its recipient said to it.
    #[serde(default)]
    pub answer: Option<String>,
    #[serde(default)]
    pub is_settled: bool,
    #[serde(skip)]
    pub fate: Fate,
    /// The number of the file's edits from which `fate` was worked out.
    #[serde(skip)]
    pub edits_seen: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    /// The message begins with it too, and is known by it in a transcript.
    pub write_id: String,
    /// Where it went, which need not be to its author.
    pub agent_id: Option<String>,
    pub sent: Millis,
    pub progress: Progress,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    Sending,
    Accepted,
    Read(Millis),
    Failed(String),
    /// No reply came, so it may still arrive.
    Unconfirmed,
}

impl Record for Comment {
    const KIND: &'static str = "comment";
}

impl Comment {
    /// The panel that sent it may have gone.
    pub fn give_up_on_reply(&mut self, now: Millis) {
        if let Some(delivery) = &mut self.delivery
            && delivery.progress == Progress::Sending
            && now > delivery.sent + REPLY_PATIENCE
        {
            delivery.progress = Progress::Unconfirmed;
        }
    }

    pub fn progress(&self) -> Option<&Progress> {
        self.delivery.as_ref().map(|delivery| &delivery.progress)
    }

    /// It goes with the next sending, and can be edited until then.
    pub fn is_unsent(&self) -> bool {
        matches!(self.progress(), None | Some(Progress::Failed(_) | Progress::Unconfirmed))
    }

    /// A new comment on the same lines, for the same recipient.
    pub fn follow_up(&self, comments: &Comments, now: Millis) -> Self {
        Self {
            id: comments.free_id(self.id),
            written: now,
            agent_id: self.recipient().map(str::to_owned),
            text: String::new(),
            delivery: None,
            failures: 0,
            answer: None,
            is_settled: false,
            ..self.clone()
        }
    }

    /// The agent that it went to, or else that it is for.
    pub fn recipient(&self) -> Option<&str> {
        self.delivery.as_ref().map_or(&self.agent_id, |delivery| &delivery.agent_id).as_deref()
    }
}

#[derive(Debug, Default)]
pub struct Comments {
    /// Oldest first.
    all: Vec<Comment>,
    /// The ids of those whose receipt has changed since they were stored.
    unstored: Vec<u64>,
}

impl Comments {
    pub fn restored(mut all: Vec<Comment>, now: Millis) -> Self {
        all.sort_by_key(|comment| comment.written);
        all.iter_mut().for_each(|comment| comment.give_up_on_reply(now));
        Self { all, unstored: Vec::new() }
    }

    pub fn all(&self) -> &[Comment] {
        &self.all
    }

    pub fn get(&self, id: u64) -> Option<&Comment> {
        self.all.iter().find(|comment| comment.id == id)
    }

    /// The same seed gives the same id, so a draft that was left with Esc is found again.
    pub fn free_id(&self, seed: u64) -> u64 {
        let mut id = seed;
        while self.get(id).is_some() {
            id = fingerprint(id);
        }
        id
    }

    pub fn unsent(&self) -> impl Iterator<Item = &Comment> {
        self.all.iter().filter(|comment| comment.is_unsent())
    }

    pub fn keep(&mut self, comment: Comment) {
        match self.all.iter_mut().find(|known| known.id == comment.id) {
            Some(known) => *known = comment,
            None => self.all.push(comment),
        }
    }

    pub fn remove(&mut self, id: u64) {
        self.all.retain(|comment| comment.id != id);
    }

    pub fn take_unstored(&mut self) -> Vec<Comment> {
        let ids = std::mem::take(&mut self.unstored);
        self.all.iter().filter(|comment| ids.contains(&comment.id)).cloned().collect()
    }

    pub fn replied(&mut self, write_id: &str, reply: &Result<Reply, Failure>) {
        let progress = match reply {
            Ok(Reply { status: Status::Failed, note }) => Progress::Failed(note.clone().unwrap_or_default()),
            Ok(_) => Progress::Accepted,
            Err(Failure::Unanswered) => Progress::Unconfirmed,
            Err(failure) => Progress::Failed(failure.to_string()),
        };
        self.advance(|delivery| {
            // The receipt can overtake the reply, and the log can repeat it.
            let is_settled = matches!(delivery.progress, Progress::Read(_) | Progress::Failed(_));
            (delivery.write_id == write_id && !is_settled).then(|| progress.clone())
        });
    }

    /// The log has the outcomes that come too late for a reply.
    pub fn logged(&mut self, entry: &Entry) {
        match &entry.payload {
            Payload::Steer(steer) => self.replied(&steer.write_id, &Ok(steer.reply.clone())),
            Payload::Agent(AgentEntry::Ended { reason, .. }) if reason == "aborted" => self.advance(|delivery| {
                let waits = delivery.progress == Progress::Accepted && delivery.sent < entry.time;
                let is_lost = waits && delivery.agent_id == entry.agent_id;
                is_lost.then(|| Progress::Failed("the agent was stopped before it read this".to_owned()))
            }),
            _ => {}
        }
    }

    /// Takes the receipts from the transcripts, and looks at what has become of the lines.
    pub fn observe(&mut self, session: &Session) {
        if self.all.is_empty() || session.loading.is_some() {
            return;
        }
        let receipt_of = |delivery: &Delivery| {
            let mut theirs =
                session.receipts.iter().filter(|it| it.agent_id.as_deref() == delivery.agent_id.as_deref());
            theirs.find(|receipt| receipt.text.contains(&delivery.write_id))
        };
        self.advance(|delivery| receipt_of(delivery).map(|receipt| Progress::Read(receipt.time)));
        for comment in &mut self.all {
            let answer = comment.delivery.as_ref().and_then(receipt_of).and_then(|receipt| receipt.answer.as_deref());
            if answer.is_some() && answer != comment.answer.as_deref() {
                comment.answer = answer.map(str::to_owned);
                self.unstored.push(comment.id);
            }
        }
        let files = session.changes.files(Scope::Session);
        for comment in &mut self.all {
            if let Some(file) = files.iter().find(|file| *file.absolute == comment.quote.absolute)
                && file.edits.len() != comment.edits_seen
            {
                comment.edits_seen = file.edits.len();
                comment.fate = comment.quote.fate(file);
            }
        }
    }

    fn advance(&mut self, next: impl Fn(&Delivery) -> Option<Progress>) {
        for comment in &mut self.all {
            if let Some(delivery) = &mut comment.delivery
                && !matches!(delivery.progress, Progress::Read(_))
                && let Some(progress) = next(delivery)
                && progress != delivery.progress
            {
                comment.failures += u32::from(matches!(progress, Progress::Failed(_)));
                delivery.progress = progress;
                self.unstored.push(comment.id);
            }
        }
    }
}
