//! Gives out what has been folded so far: the session, and its responses.

use std::sync::Arc;

use super::Fold;
use crate::session::event::Origin;
use crate::session::turns::summary::{Agent, ResponseFacts, Session, Turn};
use crate::session::turns::thread::MAIN;
use crate::sys::clock::Millis;
use crate::sys::usage::Tally;

impl Fold {
    pub fn responses(&self) -> impl Iterator<Item = ResponseFacts<'_>> {
        self.ledger.entries().map(|entry| {
            let thread = &self.threads[entry.owner.thread as usize];
            ResponseFacts {
                key: entry.key,
                time: entry.time,
                model: entry.model,
                agent_id: thread.agent_id.as_deref(),
                turn_at: thread.turns[entry.owner.turn as usize].at,
                tally: entry.tally,
            }
        })
    }

    /// `host_started` is when the Claude Code process that runs this session began, if there is one.
    pub fn session(&mut self, host_started: Option<Millis>) -> Session {
        let agents = self.roster.agents(&self.threads, host_started);
        let mut turns = self.threads[MAIN].turns.clone();
        add_delegated(&mut turns, &agents);
        if let Some(turn) = turns.last_mut().filter(|turn| turn.work.is_abandoned(host_started)) {
            Arc::make_mut(turn).work.close_unmarked();
        }
        let mut session = Session { turns, agents, ..Session::default() };
        if let Some(recorder) = &mut self.recorder {
            recorder.background.tell(&mut session, &self.roster, &self.threads, host_started);
            recorder.tell(&mut session, &self.threads, self.description.about.cwd.as_deref());
        }
        // With these the next session copies only the turns that differ. The last may have been closed for this one alone.
        if let Some((_, finished)) = session.turns.split_last() {
            self.threads[MAIN].turns[..finished.len()].clone_from_slice(finished);
        }
        session.turns.extend(self.compactions.iter().cloned());
        session.turns.sort_by_key(|turn| turn.at);
        let mut total = Tally::default();
        for turn in self.threads.iter().flat_map(|thread| &thread.turns) {
            total += turn.work.tally;
        }
        let mut about = self.description.about.clone();
        if about.first_prompt.is_none() {
            about.first_prompt =
                session.turns.iter().find(|turn| names_a_session(turn)).map(|turn| turn.prompt.to_string());
        }
        Session {
            recent: self.meter.recent(|thread| self.threads[thread as usize].agent_id.as_deref().map(str::to_owned)),
            path: self.path.to_path_buf(),
            about,
            total,
            prompts: self.prompts,
            recap: self.recap.clone(),
            unpriced_models: self.ledger.unpriced_models.clone(),
            latest: self.context.latest.clone(),
            asking: self.threads[MAIN].asking(),
            receipts: self.receipts.iter().cloned().collect(),
            after_cuts: self.cuts.next_words.iter().cloned().collect(),
            ..session
        }
    }
}

/// Gives each turn what its agents used.
fn add_delegated(turns: &mut [Arc<Turn>], agents: &[Agent]) {
    let mut sums = vec![Tally::default(); turns.len()];
    for agent in agents {
        if let Some(index) = agent.turn.and_then(|at| turns.binary_search_by_key(&at, |turn| turn.at).ok()) {
            sums[index] += agent.work.tally;
        }
    }
    for (turn, sum) in turns.iter_mut().zip(sums) {
        if turn.delegated != sum {
            Arc::make_mut(turn).delegated = sum;
        }
    }
}

/// Where nothing was typed, a command or a scheduled run that the model answered stands in. `/clear` says nothing.
fn names_a_session(turn: &Turn) -> bool {
    matches!(turn.origin, Origin::Command | Origin::Scheduled) && turn.work.model.is_some()
}
