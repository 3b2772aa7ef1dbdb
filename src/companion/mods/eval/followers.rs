//! The plugin's hooks that follow cells, and the news that each has not been told.

use std::collections::HashMap;

use crate::companion::bridge::hold::{Ask, Hold};
use crate::companion::bridge::protocol::{CellAnswer, CellCall, CellId, Ticket};
use crate::companion::framework::Out;
use crate::sys::clock::{Millis, SECOND};

/// A hook's own time is short, so the plugin that follows a cell is let go this often, and asks again.
const ROUND: Millis = 5 * SECOND;
const UNKNOWN_CELL: &str = "The kernel was restarted, and its variables are lost.";

#[derive(Default)]
pub struct Followers(HashMap<CellId, Follower>);

#[derive(Default)]
pub struct Follower {
    round: Option<Round>,
    pub calls: Vec<CellCall>,
    pub result: Option<Result<String, String>>,
    /// What rules said about the cell's calls. It belongs to the model, not to the cell.
    pub notes: Vec<String>,
}

struct Round {
    hold: Hold<CellAnswer>,
    timer: Ticket,
}

impl Followers {
    pub fn add(&mut self, id: &CellId) {
        self.0.insert(id.clone(), Follower::default());
    }

    pub fn of(&mut self, id: &CellId) -> Option<&mut Follower> {
        self.0.get_mut(id)
    }

    pub fn begin_round(&mut self, id: &CellId, ask: &Ask<CellAnswer>, out: &mut Out) {
        match self.of(id) {
            Some(follower) => follower.round = Some(Round { hold: ask.hold(ROUND + SECOND), timer: out.timer(ROUND) }),
            None => ask.answer(|answer| answer.deny = Some(UNKNOWN_CELL.to_owned())),
        }
    }

    pub fn end_round(&mut self, timer: Ticket) {
        for follower in self.0.values_mut() {
            follower.round.take_if(|round| round.timer == timer);
        }
    }

    /// Answers each waiting hook that has news, and forgets the cells whose end has been told.
    pub fn tell(&mut self) {
        let mut over = Vec::new();
        for (id, follower) in &mut self.0 {
            if follower.result.is_none() && follower.calls.is_empty() {
                continue;
            }
            let Some(round) = follower.round.take() else { continue };
            if follower.result.is_some() {
                over.push(id.clone());
            }
            round.hold.answer(|answer| *answer = follower.take_news());
        }
        for id in over {
            self.0.remove(&id);
        }
    }
}

impl Follower {
    fn take_news(&mut self) -> CellAnswer {
        let mut answer = CellAnswer::default();
        match self.result.take() {
            Some(Ok(text)) => {
                answer.text = Some(text);
                answer.context = std::mem::take(&mut self.notes);
            }
            Some(Err(cause)) => answer.deny = Some(cause),
            None => answer.calls = std::mem::take(&mut self.calls),
        }
        answer
    }
}
