//! The responses that rules cut, and what the model did next.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use crate::session::event::Kind;
use crate::sys::text;

const KEPT: usize = 256;
const EXCERPT: usize = 600;

#[derive(Clone, Debug, PartialEq)]
pub struct NextWords {
    /// The `cut_id` of the rule's entry in the log.
    pub cut_id: Arc<str>,
    /// The start of the next reply, or the next call.
    pub text: Arc<str>,
}

#[derive(Default)]
pub struct Cuts {
    pub next_words: VecDeque<NextWords>,
    /// By thread, the cuts that nothing has followed yet.
    open: HashMap<usize, Vec<Arc<str>>>,
}

impl Cuts {
    pub fn take(&mut self, thread: usize, kind: &Kind<'_>, cwd: Option<&str>) {
        match kind {
            Kind::Cut(id) => self.open.entry(thread).or_default().push((*id).into()),
            _ if self.open.is_empty() => {}
            Kind::Reply(reply) => self.follow(thread, reply),
            Kind::CallStarted(call) => {
                let subject = call.input.subject(cwd).unwrap_or_default();
                self.follow(thread, &format!("{} {subject}", call.input.label()));
            }
            Kind::TurnEnded(_) => {
                self.open.remove(&thread);
            }
            _ => {}
        }
    }

    fn follow(&mut self, thread: usize, next: &str) {
        for cut_id in self.open.remove(&thread).unwrap_or_default() {
            self.next_words.push_back(NextWords { cut_id, text: text::excerpt(next, EXCERPT).into() });
            if self.next_words.len() > KEPT {
                self.next_words.pop_front();
            }
        }
    }
}
