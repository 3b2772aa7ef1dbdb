//! Until it passes: after each run of the check, whether the main conversation tries again, and at what effort.

use crate::api::log::{Outcome, Stage};
use crate::api::socket::verify::{Attempts, Verification};
use crate::effort::runs::failure;
use crate::effort::runs::ladder::{self, Action};
use crate::sys::clock::Millis;
use crate::sys::level::Level;
use crate::sys::text::format;

pub const USUAL: u32 = 5;
pub const MOST: u32 = 20;

pub struct Pursuit {
    pub attempts: Attempts,
    pub since: Millis,
    /// The fingerprint of each failure so far.
    failures: Vec<String>,
}

pub enum Next {
    Attempt { effort: Level, reason: String },
    Stop(String),
}

impl Pursuit {
    pub fn new(most: u32, now: Millis) -> Self {
        Self { attempts: Attempts { made: 0, most }, since: now, failures: Vec::new() }
    }

    pub fn after(&mut self, result: &Verification, has_timed_out: bool, effort: Level, ceiling: Level) -> Next {
        let made = format::count(self.attempts.made as usize, "attempt");
        if result.run.outcome == Stage::Passed {
            return Next::Stop(format!("the check passed after {made}"));
        }
        let outcome = match failure::classify(&result.output) {
            _ if has_timed_out => Outcome::Timeout,
            _ if result.run.cause.is_some() => Outcome::TestFailure,
            // The person has seen it fail and asked for this. A linter's complaint is of this kind.
            Outcome::Unclassified => Outcome::TestFailure,
            known => known,
        };
        let fingerprint = failure::fingerprint(&result.output);
        let times_seen = 1 + self.failures.iter().filter(|known| **known == fingerprint).count() as u32;
        self.failures.push(fingerprint);
        let next = ladder::after(outcome, times_seen, effort, ceiling.max(effort));
        if next.action == Action::Stop {
            return Next::Stop(format!("stopped: {}", next.reason));
        }
        if self.attempts.made >= self.attempts.most {
            return Next::Stop(format!("stopped: it still fails after {made}"));
        }
        self.attempts.made += 1;
        let Attempts { made, most } = self.attempts;
        Next::Attempt {
            effort: next.effort,
            reason: format!("attempt {made} of {most} at {}: {}", next.effort, next.reason),
        }
    }
}
