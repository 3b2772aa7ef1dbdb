//! Opens what a session waits for, and gives input to the questions and to the form for a new agent.

use crossterm::event::KeyEvent;

use super::root::{App, Attending, Mode};
use crate::panel::parts::answers::{Answers, Key};
use crate::panel::parts::permission::Review;
use crate::panel::state::awaited::Awaited;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::keys;
use crate::sys::clock::{Millis, SECOND};

/// How long another session may take to load, before what it waits for is no longer opened unasked.
const LOADING: Millis = 5 * SECOND;

impl App {
    pub(super) fn open_awaited(&mut self, awaited: Awaited, is_writing: bool) {
        let now = self.shared.now;
        let Awaited::Questions { request, questions } = awaited else {
            self.mode = Mode::Review(Review::new(awaited, now));
            return;
        };
        self.mode = Mode::Answers(Answers::new(request, questions, now));
        if is_writing && request.is_some() {
            self.answer_with(Key::Write);
        }
    }

    pub(super) fn attend(&mut self, session_id: String) {
        self.attending = Some(Attending { session_id, until: self.shared.now + LOADING });
    }

    /// Opens what was asked for from the queue, and closes what no longer waits.
    pub(super) fn keep_up_with_awaited(&mut self) {
        let shared = &self.shared;
        self.attending.take_if(|it| it.until < shared.now || !matches!(self.mode, Mode::Browse));
        let has_loaded = shared.session().is_some_and(|it| it.loading.is_none()) && !shared.is_connecting();
        if self.attending.take_if(|it| has_loaded && Some(&it.session_id) == shared.followed.id.as_ref()).is_some() {
            self.act(Verb::Permission);
        }
        let still_waits = match &mut self.mode {
            Mode::Review(review) => review.keep_up(&self.shared),
            Mode::Answers(answers) => answers.keep_up(&self.shared),
            _ => true,
        };
        if !still_waits {
            self.mode = Mode::Browse;
            self.say("it was answered in Claude Code");
        }
    }

    /// Whether characters go into a text.
    pub(super) fn is_writing(&self) -> bool {
        matches!(self.mode, Mode::Compose | Mode::NewAgent | Mode::Answers(Answers { is_writing: true, .. }))
    }

    pub(super) fn answers_key(&mut self, key: KeyEvent) {
        let Mode::Answers(answers) = &mut self.mode else { return };
        if answers.is_writing {
            let attempt = answers.edit(key, &self.shared);
            self.conclude(attempt);
        } else if let Some(meaning) = answers.meaning(key, &self.shared) {
            self.answer_with(meaning);
        }
    }

    pub(super) fn new_agent_key(&mut self, key: KeyEvent) {
        match keys::lookup(&self.shared.settings.keymap.compose, key) {
            Some(Verb::Close) => self.mode = Mode::Browse,
            Some(Verb::Newline) => self.new_agent.paste("\n"),
            Some(Verb::Submit) => {
                let attempt = self.new_agent.submit(&self.shared);
                self.conclude(attempt);
            }
            _ => self.new_agent.edit(key),
        }
    }

    pub(super) fn answer_with(&mut self, key: Key) {
        let Mode::Answers(answers) = &mut self.mode else { return };
        if key == Key::Close {
            self.mode = Mode::Browse;
            return;
        }
        let attempt = answers.act(key, &self.shared, &self.drawn);
        self.conclude(attempt);
    }
}
