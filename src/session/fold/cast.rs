//! Who is behind each thread, and behind each call that a checkpoint names.

use std::sync::Arc;

use foldhash::HashMap;

use crate::session::changes::{Author, Candidate};
use crate::session::turns::summary::{Agent, Turn, leading_turn};
use crate::session::turns::thread::{MAIN, Owner};
use crate::sys::text::fingerprint;
use crate::worktree::Call;

pub struct Cast<'a> {
    pub folder: Option<&'a str>,
    /// The main conversation's, without compactions.
    pub turns: &'a [Arc<Turn>],
    /// By thread. Absent for the main conversation, and for a thread that is not shown.
    pub agents: &'a [Option<&'a Agent>],
    pub by_id: &'a HashMap<&'a str, &'a Agent>,
}

impl Cast<'_> {
    pub fn agent(&self, thread: u32) -> Option<&Agent> {
        self.agents[thread as usize]
    }

    pub fn author(&self, thread: u32) -> Author {
        self.agent(thread).map_or(Author::Main, |agent| Author::Agent(agent.key))
    }

    /// What is changed on a report from the background counts for the turn that started that work.
    pub fn turn(&self, owner: Owner) -> Option<u64> {
        let is_main = owner.thread as usize == MAIN;
        let at = if is_main { self.turns[owner.turn as usize].at } else { self.agent(owner.thread)?.turn? };
        Some(leading_turn(self.turns, at))
    }

    /// By its time, since a call that an eval cell makes is in no transcript.
    pub fn main_turn_of(&self, call: &Call) -> Option<usize> {
        self.turns.iter().rposition(|turn| turn.work.started.is_some_and(|started| started <= call.began))
    }

    pub fn candidate(&self, call: &Call) -> Candidate {
        let (author, turn) = match call.agent_id.as_deref().map(|id| (id, self.by_id.get(id))) {
            None => (Author::Main, self.main_turn_of(call).map(|index| self.turns[index].at)),
            Some((_, Some(agent))) => (Author::Agent(agent.key), agent.turn),
            Some((id, None)) => (Author::Agent(fingerprint(id)), None),
        };
        Candidate { call_id: call.id.as_str().into(), author, turn: turn.map(|at| leading_turn(self.turns, at)) }
    }
}
