//! Writing, keeping and sending comments on lines.
//!
//! A key never changes the comments itself. It asks for an effect, and the comments follow those effects that the guard
//! against stray typing lets through.

use super::root::{App, Mode};
use crate::api::socket::protocol::{Action, Write};
use crate::panel::state::comments::{Comment, Comments, Delivery, MOST_CHARACTERS, MOST_COMMENTS, Progress};
use crate::panel::state::composer::{Intent, Recipient};
use crate::panel::state::effect::Effect;
use crate::panel::state::letters;
use crate::panel::state::request::{Attempt, Request, Routing};

impl App {
    /// Opens the box for a new comment, or for one that is kept.
    pub(super) fn open_comment(&mut self, comment: Comment) -> Result<(), String> {
        let comments = &self.shared.comments;
        if comments.get(comment.id).is_none() && comments.all().len() >= MOST_COMMENTS {
            return Err(format!("a session holds at most {MOST_COMMENTS} comments; drop some first"));
        }
        let recipient = Recipient {
            session_id: comment.session_id.clone(),
            agent_id: comment.agent_id.clone(),
            intent: Some(Intent::Comment(comment.id)),
        };
        let composer = &mut self.send_box.composer;
        if composer.draft(&recipient).is_empty() {
            composer.restore(&recipient, &comment.text);
        }
        composer.address(recipient);
        self.shared.open_comment = Some(comment);
        self.mode = Mode::Compose;
        Ok(())
    }

    /// `None` when the box holds something else than a comment.
    pub(super) fn submit_comment(&mut self) -> Option<Attempt> {
        let composer = &mut self.send_box.composer;
        let opened = self.shared.open_comment.as_ref()?;
        if composer.recipient.intent != Some(Intent::Comment(opened.id)) {
            return None;
        }
        if composer.text().trim().is_empty() {
            return Some(Ok(Request::Nothing));
        }
        if composer.text().chars().count() > MOST_CHARACTERS {
            return Some(Err(format!("a comment holds at most {MOST_CHARACTERS} characters")));
        }
        let comment = Comment { text: composer.take().trim().to_owned(), delivery: None, ..opened.clone() };
        self.deck.end_selection();
        Some(Ok(Request::Effect(Effect::KeepComment(Box::new(comment)))))
    }

    pub(super) fn send_comments(&mut self, routing: Routing) -> Result<(), String> {
        let shared = &self.shared;
        shared.may_write()?;
        let socket = shared.history.socket().ok_or("not connected yet")?;
        for letter in letters::sort(shared, routing) {
            let agent_id = letter.agent_id.map(str::to_owned);
            let write_id = letter.write_id();
            let action = Action::Send { agent_id: agent_id.clone(), text: letter.text(), now: false };
            let write = Write { id: write_id.clone(), session_id: shared.followed.id.clone(), action };
            let delivery = Delivery { write_id, agent_id, sent: shared.now, progress: Progress::Sending };
            let sent = |comment: &Comment| Comment { delivery: Some(delivery.clone()), ..comment.clone() };
            let comments = letter.comments.into_iter().map(sent).collect();
            self.effects.push(Effect::SendComments(socket.into(), write, comments));
        }
        Ok(())
    }

    pub(super) fn restore_comments(&mut self, stored: Vec<Comment>) {
        let shared = &mut self.shared;
        shared.comments = Comments::restored(stored, shared.now);
        for entry in &shared.history.entries {
            shared.comments.logged(entry);
        }
    }

    /// Brings the comments in line with the effects that are about to go, and with the transcripts.
    pub(super) fn settle_comments(&mut self) {
        let shared = &mut self.shared;
        let mut has_changed = false;
        for effect in &self.effects {
            match effect {
                Effect::KeepComment(comment) if Some(&comment.session_id) == shared.followed.id.as_ref() => {
                    shared.comments.keep((**comment).clone());
                }
                Effect::SendComments(.., comments) => {
                    comments.iter().for_each(|sent| shared.comments.keep(sent.clone()))
                }
                Effect::DropComment(comment) => shared.comments.remove(comment.id),
                _ => continue,
            }
            has_changed = true;
        }
        if let Some(session) = &shared.followed.session {
            shared.comments.observe(session);
        }
        let advanced = shared.comments.take_unstored();
        if shared.may_keep().is_ok() {
            self.effects.extend(advanced.into_iter().map(Box::new).map(Effect::NoteProgress));
        }
        if has_changed {
            self.deck.refresh(&self.shared);
        }
    }
}
