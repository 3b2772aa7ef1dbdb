//! Notices a conversation that goes round without failing: one call with one result, or a file changed back and forth.
//!
//! Anything new is progress, and starts the count again. So is waiting on purpose.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::session::call::Purpose;
use crate::session::event::CallEnded;
use crate::sys::clock::Millis;
use crate::sys::text::fingerprint;

/// The longest round that is recognised, in calls.
const ROUND: usize = 8;
const SAME_CALLS: u32 = 5;
/// To succeed three times, an edit must have been taken back twice.
const SAME_EDITS: u32 = 3;
/// Commands that wait, or that ask after something that goes on elsewhere.
const WAITING: [&str; 18] = [
    "sleep",
    "Start-Sleep",
    "wait",
    "watch",
    "until",
    "tail",
    "ps",
    "pgrep",
    "jobs",
    "curl",
    "wget",
    "gh",
    "glab",
    "kubectl",
    "docker",
    "ssh",
    "systemctl",
    "journalctl",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Looping {
    /// Such as `Bash git status`.
    pub call: Arc<str>,
    pub times: u32,
    pub is_edit: bool,
    pub since: Option<Millis>,
}

impl Looping {
    pub fn words(&self) -> String {
        if self.is_edit {
            format!("changes a file back and forth: {}", self.call)
        } else {
            format!("got the same result {} times: {}", self.times, self.call)
        }
    }
}

#[derive(Default)]
pub struct Rounds {
    /// The newest last.
    recent: VecDeque<Repeat>,
    pub looping: Option<Arc<Looping>>,
}

struct Repeat {
    request: u64,
    is_edit: bool,
    /// Results are most of a transcript, so the first is not decoded.
    result: Option<u64>,
    times: u32,
}

impl Rounds {
    pub fn take(
        &mut self,
        request: u64,
        purpose: Purpose,
        label: &Arc<str>,
        end: &CallEnded<'_>,
        time: Option<Millis>,
    ) {
        let is_edit = purpose == Purpose::Edit && !end.failed;
        let request = if purpose == Purpose::Shell { fingerprint(label) } else { request };
        let known = self.recent.iter().position(|it| it.request == request && it.is_edit == is_edit);
        let Some(mut repeat) = known.and_then(|place| self.recent.remove(place)) else {
            self.progress(is_edit);
            self.recent.push_back(Repeat { request, is_edit, result: None, times: 1 });
            self.recent.drain(..self.recent.len().saturating_sub(ROUND));
            return;
        };
        let result = (!is_edit).then(|| fingerprint(end.result.output()));
        if waits(purpose, label) || repeat.result.is_some_and(|earlier| Some(earlier) != result) {
            self.progress(false);
            repeat.times = 0;
        }
        repeat.result = result;
        repeat.times += 1;
        let is_another_edit_known = self.recent.iter().any(|it| it.is_edit && it.times > 1);
        if repeat.times >= SAME_CALLS || (is_edit && is_another_edit_known && repeat.times >= SAME_EDITS) {
            let since = self.looping.as_ref().map_or(time, |looping| looping.since);
            let is_edit = is_edit && is_another_edit_known;
            self.looping = Some(Arc::new(Looping { call: label.clone(), times: repeat.times, is_edit, since }));
        }
        self.recent.push_back(repeat);
    }

    /// Between two edits of a loop, there may be test runs that print a new time each.
    fn progress(&mut self, is_edit: bool) {
        for repeat in self.recent.iter_mut().filter(|it| is_edit || !it.is_edit) {
            repeat.times = 0;
        }
        let has_edit_in_view = self.recent.iter().skip(1).any(|it| it.is_edit && it.times >= SAME_EDITS);
        self.looping.take_if(|looping| !looping.is_edit || !has_edit_in_view);
    }
}

fn waits(purpose: Purpose, label: &str) -> bool {
    match purpose {
        Purpose::FollowUp | Purpose::Background | Purpose::Asking => true,
        Purpose::Shell | Purpose::RemoteShell => label.split([' ', ';', '&', '(']).any(|word| WAITING.contains(&word)),
        _ => ["wait", "sleep", "poll", "status", "output"]
            .iter()
            .any(|word| label.split(' ').next().is_some_and(|tool| tool.to_lowercase().contains(word))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::call::CallOutcome;
    use crate::session::event::LazyResult;

    impl LazyResult for String {
        fn outcome(&self) -> CallOutcome {
            CallOutcome::default()
        }
        fn output(&self) -> String {
            self.clone()
        }
        fn is_structured(&self) -> bool {
            false
        }
        fn has_side_effects(&self) -> bool {
            false
        }
    }

    /// A capital is an edit, `t` a command whose output always differs, `w` one that waits, and any other a steady one.
    fn after(calls: &str) -> Option<String> {
        let mut rounds = Rounds::default();
        for (place, call) in calls.chars().enumerate() {
            let purpose = if call.is_uppercase() { Purpose::Edit } else { Purpose::Shell };
            let label = if call == 'w' { "Bash sleep 5".to_owned() } else { call.to_string() };
            let result = if call == 't' { place.to_string() } else { String::new() };
            let end = CallEnded { id: "", failed: false, ends_turn: false, result: &result };
            rounds.take(call as u64, purpose, &label.into(), &end, None);
        }
        rounds.looping.map(|looping| looping.words())
    }

    #[test]
    fn going_round_is_a_loop_and_progress_or_waiting_is_none() {
        for calls in ["aaaaa", "bcaaaaa", "abababababa"] {
            assert!(after(calls).unwrap().starts_with("got the same result"), "{calls}");
        }
        for calls in ["ABABAB", "AtBtAtBtAtBt", "AtBtAtBtAtBtAtBt"] {
            assert!(after(calls).unwrap().starts_with("changes a file back and forth"), "{calls}");
        }
        for calls in
            ["aaaa", "tttttttt", "wwwwwwww", "awawawawawawa", "aAaBaCaDaEa", "abacadaeafa", "AtBt", "aaaaab", "ABABABC"]
        {
            assert_eq!(after(calls), None, "{calls}");
        }
    }
}
