//! Where one turn's time went: a lane for the main conversation and for each of its agents.
//!
//! A transcript has only the moments at which records were written. The time between two of them is put down to what
//! was under way, and to nothing if the lane was at rest.

use std::ops::Range;

use super::turn_events;
use crate::session::call::Purpose;
use crate::session::event::{CallEnded, CallStarted, Event, Kind};
use crate::session::turns::summary::{Agent, Session, Source, Turn};
use crate::sys::clock::Millis;
use crate::sys::text::excerpt;

const SLOWEST_KEPT: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Model,
    Tool,
    /// A question, a plan, or a permission that was refused.
    Person,
    /// An agent's work seen from outside: by the one who waits for it, or where it left no transcript.
    Agents,
}

impl Activity {
    pub const ALL: [Self; 4] = [Self::Model, Self::Tool, Self::Person, Self::Agents];
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stretch {
    pub activity: Activity,
    pub time: Range<Millis>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lane {
    /// The agent's `key`. Absent for the main conversation.
    pub agent: Option<u64>,
    /// In order of time, without overlap.
    pub stretches: Vec<Stretch>,
    /// What was under way when its records end. It is of no length.
    pub unfinished: Option<Stretch>,
    pub trouble: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TimedCall {
    pub id: String,
    pub agent: Option<u64>,
    pub tool: String,
    pub subject: String,
    pub activity: Activity,
    pub time: Range<Millis>,
    pub failed: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timeline {
    /// The main conversation first, then its agents in tree order.
    pub lanes: Vec<Lane>,
    /// The slowest first. Calls that only wait for an agent are left out.
    pub slowest: Vec<TimedCall>,
}

pub fn length(time: &Range<Millis>) -> Millis {
    time.end - time.start
}

impl Lane {
    /// For an agent without a transcript, of which only the call and its end are known.
    fn from_outside(agent: &Agent) -> Self {
        let mut lane =
            Self { agent: Some(agent.key), trouble: Some("It has no transcript.".to_owned()), ..Self::default() };
        if let (Some(started), Some(last)) = (agent.work.started, agent.work.last)
            && last > started
        {
            lane.stretches.push(Stretch { activity: Activity::Agents, time: started..last });
        }
        lane
    }

    pub fn total(&self, activity: Activity) -> Millis {
        self.stretches.iter().filter(|stretch| stretch.activity == activity).map(|stretch| length(&stretch.time)).sum()
    }

    pub fn running_time(&self) -> Millis {
        self.stretches.iter().map(|stretch| length(&stretch.time)).sum()
    }
}

impl Timeline {
    pub fn of(session: &Session, turn: &Turn) -> Self {
        let mut timeline = Self::default();
        let cwd = session.about.cwd.as_deref();
        timeline.add_lane(None, &session.source_of(turn), cwd);
        for agent in session.agents.iter().filter(|agent| agent.turn == Some(turn.at)) {
            match &agent.source {
                Some(source) => timeline.add_lane(Some(agent.key), source, cwd),
                None => timeline.lanes.push(Lane::from_outside(agent)),
            }
        }
        timeline
    }

    fn add_lane(&mut self, agent: Option<u64>, source: &Source, cwd: Option<&str>) {
        let mut fold = LaneFold { lane: Lane { agent, ..Lane::default() }, cwd, ..LaneFold::default() };
        if let Err(error) = turn_events::read(source, |event| fold.take(&event)) {
            fold.lane.trouble = Some(format!("Its transcript cannot be read: {error}"));
        }
        if let (Some(activity), Some(last)) = (fold.under_way(), fold.last) {
            fold.lane.unfinished = Some(Stretch { activity, time: last..last });
        }
        self.lanes.push(fold.lane);
        self.slowest.extend(fold.ended);
        self.slowest.sort_by_key(|call| std::cmp::Reverse(length(&call.time)));
        self.slowest.truncate(SLOWEST_KEPT);
    }
}

/// The times in which any lane was at work, in order and apart from each other.
pub fn busy_times(lanes: &[Lane]) -> Vec<Range<Millis>> {
    let mut times: Vec<_> = lanes.iter().flat_map(|lane| &lane.stretches).map(|stretch| stretch.time.clone()).collect();
    times.sort_by_key(|time| time.start);
    let mut merged: Vec<Range<Millis>> = Vec::new();
    for time in times {
        match merged.last_mut() {
            Some(last) if time.start <= last.end => last.end = last.end.max(time.end),
            _ => merged.push(time),
        }
    }
    merged
}

#[derive(Default)]
struct LaneFold<'a> {
    lane: Lane,
    cwd: Option<&'a str>,
    last: Option<Millis>,
    is_resting: bool,
    open: Vec<TimedCall>,
    ended: Vec<TimedCall>,
    /// Results that came before their calls.
    early: Vec<String>,
}

impl LaneFold<'_> {
    fn take(&mut self, event: &Event<'_>) {
        let Some(time) = event.place.time() else { return };
        match &event.kind {
            Kind::Prompt(prompt) if prompt.queued && !self.is_resting => {}
            Kind::Prompt(_) | Kind::Message(_) => {
                let activity = if self.open.is_empty() { None } else { self.under_way() };
                self.pass(time, activity);
                self.is_resting = false;
            }
            Kind::Response(_) => {
                self.pass(time, if self.is_resting { None } else { Some(Activity::Model) });
                self.is_resting = false;
            }
            Kind::CallStarted(call) => self.start(call, time),
            Kind::CallEnded(result) => self.end(result, time),
            Kind::TurnEnded(_) => {
                self.pass(time, self.under_way());
                self.rest();
            }
            _ => {}
        }
    }

    fn rest(&mut self) {
        self.open.clear();
        self.is_resting = true;
    }

    fn under_way(&self) -> Option<Activity> {
        if self.is_resting {
            return None;
        }
        let is_open = |activity: &Activity| self.open.iter().any(|call| call.activity == *activity);
        [Activity::Person, Activity::Tool, Activity::Agents].into_iter().find(is_open).or(Some(Activity::Model))
    }

    /// Puts the time up to `now` down to an activity. Timestamps can go backwards, so only a later one counts.
    fn pass(&mut self, now: Millis, activity: Option<Activity>) {
        let since = self.last.unwrap_or(now);
        self.last = Some(since.max(now));
        let Some(activity) = activity else { return };
        match self.lane.stretches.last_mut() {
            _ if now <= since => {}
            Some(last) if last.activity == activity && last.time.end == since => last.time.end = now,
            _ => self.lane.stretches.push(Stretch { activity, time: since..now }),
        }
    }

    fn start(&mut self, call: &CallStarted<'_>, time: Millis) {
        if let Some(index) = self.early.iter().position(|id| id == call.id) {
            self.early.swap_remove(index);
            return;
        }
        let activity = match call.purpose {
            Purpose::Asking => Activity::Person,
            Purpose::Agent => Activity::Agents,
            _ => Activity::Tool,
        };
        self.open.push(TimedCall {
            id: call.id.to_owned(),
            agent: self.lane.agent,
            tool: call.input.label(),
            subject: excerpt(&call.input.subject(self.cwd).unwrap_or_default(), 400),
            activity,
            time: time..time,
            failed: false,
        });
    }

    fn end(&mut self, result: &CallEnded<'_>, time: Millis) {
        let Some(index) = self.open.iter().position(|call| call.id == result.id) else {
            return self.early.push(result.id.to_owned());
        };
        let was_refused = result.failed && !result.ends_turn && result.result.outcome().interrupted;
        if was_refused && self.open[index].activity == Activity::Tool {
            self.open[index].activity = Activity::Person;
        }
        self.pass(time, self.under_way());
        let mut call = self.open.remove(index);
        call.time.end = time.max(call.time.start);
        call.failed = result.failed;
        if call.activity != Activity::Agents {
            self.ended.push(call);
        }
        if result.ends_turn {
            self.rest();
        }
    }
}
