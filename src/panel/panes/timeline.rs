//! The timeline of one turn: its lanes, and below them its slowest calls.

use ratatui::text::{Line, Span};

use crate::panel::commands::Aim;
use crate::panel::pane::{About, Heading, Hint, Keys, Loads, Origin, Pane, Place, View, hints, reworded};
use crate::panel::state::job::{Job, News, Worker};
use crate::panel::state::request::{Attempt, Request};
use crate::panel::state::shared::Shared;
use crate::panel::widgets::canvas::Drawn;
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::list::Row;
use crate::panel::widgets::time_axis::{Axis, IDLE_MARK, mark};
use crate::panel::widgets::wrap::{self, Margin};
use crate::session::reading::timeline::{Activity, Lane, TimedCall, Timeline, length};
use crate::session::turns::state::State;
use crate::session::{Agent, AgentStatus, Source, Turn};
use crate::sys::clock::Millis;
use crate::sys::text::format::dotted;
use crate::sys::text::{fingerprint, fit, format, pad};

const CAVEAT: &str = "A permission prompt that you allowed counts as tool time.";
const TIME_COLUMNS: usize = 6;

#[derive(Default)]
pub struct TurnTimeline {
    /// The `at` of the turn that was picked. Otherwise it shows the newest.
    picked: Option<u64>,
    found: Option<Found>,
    /// The lanes that were found, with those that still run drawn out to the present.
    lanes: Vec<Lane>,
    axis: Axis,
}

struct Found {
    source: Source,
    timeline: Timeline,
}

impl Pane for TurnTimeline {
    fn about(&self) -> About {
        About { name: "Timeline", key: Verb::Timeline, place: Place::Screen(Verb::Timeline) }
    }

    fn rows(&mut self, view: View<'_>) -> Vec<Row> {
        let shared = view.shared;
        let source = shared.session().zip(self.turn(shared)).map(|(session, turn)| session.source_of(turn));
        let is_current = |found: &Found| {
            source.as_ref().is_some_and(|it| it.path == found.source.path && it.start == found.source.start)
        };
        self.found.take_if(|found| !is_current(found));
        let lanes = self.found.iter().flat_map(|found| &found.timeline.lanes);
        self.lanes = lanes.map(|lane| self.until_now(lane, shared)).collect();
        self.axis = Axis::of(&self.lanes);

        let mut rows: Vec<Row> =
            self.lanes.iter().enumerate().map(|(index, lane)| Row { key: lane.agent.unwrap_or(0), index }).collect();
        let calls = view.cursor.rows_of(
            self.calls(),
            |call| fingerprint(("call", &call.id)),
            |call| format!("{} {}", call.tool, call.subject),
        );
        rows.extend(calls.into_iter().map(|row| Row { index: row.index + self.lanes.len(), ..row }));
        rows
    }

    fn heading(&self, View { shared, theme, .. }: View<'_>) -> Heading {
        let Some(turn) = self.turn(shared) else {
            return Heading { advice: Some("There is no turn yet.".to_owned()), ..Heading::default() };
        };
        let number = turn.number.map(|number| format!("turn {number} ")).unwrap_or_default();
        Heading { summary: vec![span(number, theme.heading), span(&turn.prompt, theme.muted)], ..Heading::default() }
    }

    fn row(&self, index: usize, view: View<'_>) -> Vec<Line<'static>> {
        let mut lines = Vec::new();
        let first_call = view.cursor.rows.get(self.lanes.len()).map(|row| row.index);
        if index == 0 {
            lines = self.legend(view);
        } else if Some(index) == first_call {
            lines = vec![Line::default(), Line::from(span("Slowest calls", view.theme.heading))];
        }
        let mut lines: Vec<_> = lines.into_iter().map(Line::left_aligned).collect();
        match self.call(index) {
            Some(call) => lines.push(self.call_row(call, view)),
            None => lines.push(self.lane_row(&self.lanes[index], view)),
        }
        lines
    }

    fn detail(&self, index: usize, View { shared, theme, .. }: View<'_>) -> Facts {
        if let Some(call) = self.call(index) {
            let mut facts = Facts::titled(&call.tool);
            facts.add("call", &call.subject, theme.code);
            facts.add("by", name(call.agent, shared), theme.text);
            facts.add("started", format::local(call.time.start, &shared.zone, "%b %-d %H:%M:%S"), theme.text);
            facts.add("took", format::latency(length(&call.time)), theme.text);
            facts.add("outcome", if call.failed { "failed" } else { "" }, theme.bad);
            return facts;
        }
        let lane = &self.lanes[index];
        let mut facts = Facts::titled(name(lane.agent, shared));
        for activity in Activity::ALL.into_iter().filter(|activity| lane.total(*activity) > 0) {
            let time = lane.total(activity);
            let share = format!("{}%", (200 * time / lane.running_time() + 1) / 2);
            facts.add(word(activity), dotted([Some(format::duration(time)), Some(share)]), theme.text);
        }
        facts.add("note", lane.trouble.clone().unwrap_or_default(), theme.warn);
        facts
    }
}

impl Keys for TurnTimeline {
    fn hints(&self, _: View<'_>) -> Vec<Hint> {
        let shown = hints(&[Verb::Back, Verb::Open, Verb::PreviousRow, Verb::NextRow, Verb::Context, Verb::Help]);
        reworded(reworded(shown, Verb::PreviousRow, "earlier"), Verb::NextRow, "later")
    }

    fn aim<'a>(&self, index: usize, View { shared, .. }: View<'a>) -> Aim<'a> {
        let turn = self.turn(shared);
        let Some(lane) = self.lanes.get(index) else { return Aim { turn, ..Aim::default() } };
        let agent = agent(lane.agent, shared);
        let body = match agent {
            Some(agent) => agent.source.clone(),
            None => shared.session().zip(turn).map(|(session, turn)| session.source_of(turn)),
        };
        Aim { turn, agent, body, ..Aim::default() }
    }

    fn act(&self, verb: Verb, view: View<'_>) -> Option<Attempt> {
        if verb != Verb::Open {
            return None;
        }
        let index = view.selected()?;
        let turn = self.turn(view.shared)?.at;
        if let Some(call) = self.call(index) {
            return Some(Ok(Request::ShowCall { turn: Some(turn), agent: call.agent, call_id: call.id.clone() }));
        }
        Some(Ok(match self.lanes.get(index)?.agent {
            Some(key) => Request::Show { pane: Verb::Agents, row: key, opened: true },
            None => Request::Show { pane: Verb::Turns, row: turn, opened: true },
        }))
    }

    fn steer(&mut self, verb: Verb, View { shared, .. }: View<'_>, _: &Drawn) -> Option<Attempt> {
        let here = self.turn(shared)?.at;
        let session = shared.session()?;
        let mut turns = session.turns.iter().filter(|turn| turn.compaction.is_none()).map(|turn| turn.at);
        let neighbour = match verb {
            Verb::PreviousRow => turns.rfind(|at| *at < here).ok_or("this is the first turn"),
            Verb::NextRow => turns.find(|at| *at > here).ok_or("this is the newest turn"),
            _ => return None,
        };
        let at = match neighbour {
            Ok(at) => at,
            Err(cause) => return Some(Err(cause.to_owned())),
        };
        self.picked = if session.last_turn()?.at == at { None } else { Some(at) };
        Some(Ok(Request::Nothing))
    }

    fn opened_from(&mut self, origin: Origin) {
        if origin.pane != Verb::Timeline {
            self.picked = if origin.is_chosen { origin.turn } else { None };
        }
    }
}

impl Loads for TurnTimeline {
    fn job(&self, view: View<'_>) -> Option<Job> {
        if !view.is_in_view {
            return None;
        }
        let session = view.shared.followed.session.clone()?;
        let turn = self.turn(view.shared)?.clone();
        let agents = session.agents.iter().filter(|agent| agent.turn == Some(turn.at));
        let works = agents.map(|agent| &agent.work).chain([&turn.work]);
        let progress: Vec<_> = works.map(|work| (work.last, work.tools, work.outcome as u8)).collect();
        let key = (session.path.clone(), turn.at, progress);
        Some(Job::new(key, move |worker: &mut Worker| {
            worker.report(Found { source: session.source_of(&turn), timeline: Timeline::of(&session, &turn) });
        }))
    }

    fn take_news(&mut self, news: News) {
        if let Ok(found) = news.downcast() {
            self.found = Some(*found);
        }
    }
}

impl TurnTimeline {
    fn turn<'a>(&self, shared: &'a Shared) -> Option<&'a Turn> {
        let session = shared.session()?;
        self.picked.and_then(|at| session.turn_at(at)).or(session.last_turn())
    }

    fn calls(&self) -> &[TimedCall] {
        self.found.as_ref().map_or(&[], |found| &found.timeline.slowest)
    }

    fn call(&self, index: usize) -> Option<&TimedCall> {
        self.calls().get(index.checked_sub(self.lanes.len())?)
    }

    fn until_now(&self, lane: &Lane, shared: &Shared) -> Lane {
        let mut lane = lane.clone();
        let is_running = match agent(lane.agent, shared) {
            Some(agent) => agent.status == AgentStatus::Running,
            None => self.turn(shared).is_some_and(|turn| shared.is_running(turn)),
        };
        if let Some(mut stretch) = lane.unfinished.take()
            && is_running
            && shared.now > stretch.time.start
        {
            // Claude Code says that it waits, but not for which agent.
            let is_asked = lane.agent.is_none() && matches!(shared.state().0, State::Waiting(_));
            if is_asked && stretch.activity == Activity::Tool {
                stretch.activity = Activity::Person;
            }
            stretch.time.end = shared.now;
            lane.stretches.push(stretch);
        }
        lane
    }

    /// The totals of all lanes, what cannot be told, and the scale.
    fn legend(&self, View { theme, columns, .. }: View<'_>) -> Vec<Line<'static>> {
        let mut spans = Vec::new();
        // Spaces that do not break keep a mark with its figure.
        let mut entry = |shape: Span<'static>, word: &str, time: Millis| {
            spans.push(shape);
            spans.push(span(format!("\u{a0}{word}\u{a0}"), theme.muted));
            spans.push(span(format!("{}  ", format::duration(time)), theme.text));
        };
        for activity in Activity::ALL {
            // The time of an agent without a transcript is in the lane that waited for it.
            let total: Millis =
                self.lanes.iter().filter(|lane| lane.trouble.is_none()).map(|lane| lane.total(activity)).sum();
            let (shape, style) = mark(activity, theme);
            if total > 0 {
                entry(span(shape, style), word(activity), total);
            }
        }
        if self.axis.has_idle_marks() {
            entry(span(IDLE_MARK, theme.muted), "idle", self.axis.idle_time);
        }
        let mut lines = vec![Line::default()];
        lines.extend(wrap::spans(&spans, &Margin::default(), columns));
        lines.extend(wrap::text(CAVEAT, theme.muted, &Margin::default(), columns));
        let end = format::duration(self.axis.running_time);
        let rule = "─".repeat(self.track_columns(columns).saturating_sub(end.len() + 3));
        let scale = format!("{}0 {rule} {end}", " ".repeat(self.name_columns(columns) + 1));
        lines.extend([Line::default(), Line::from(span(scale, theme.muted))]);
        lines
    }

    fn name_columns(&self, columns: usize) -> usize {
        if self.lanes.len() > 1 { (columns / 4).min(24) } else { "main".len() }
    }

    fn track_columns(&self, columns: usize) -> usize {
        columns.saturating_sub(self.name_columns(columns) + TIME_COLUMNS + 2)
    }

    fn lane_row(&self, lane: &Lane, View { shared, theme, columns, .. }: View<'_>) -> Line<'static> {
        let room = self.name_columns(columns);
        let indent = " ".repeat(agent(lane.agent, shared).map_or(0, |agent| agent.depth.min(4)));
        let label = pad(&fit(&format!("{indent}{}", name(lane.agent, shared)), room), room + 1);
        let cells = Cells::new().left(label, theme.text);
        if let Some(trouble) = &lane.trouble
            && lane.stretches.is_empty()
        {
            return cells.left(trouble, theme.muted).line(columns);
        }
        cells
            .spans(self.axis.draw(&lane.stretches, self.track_columns(columns), theme))
            .column(true, format::duration(lane.running_time()), TIME_COLUMNS, theme.text)
            .line(columns)
    }

    fn call_row(&self, call: &TimedCall, View { shared, theme, columns, .. }: View<'_>) -> Line<'static> {
        let (shape, style) = mark(call.activity, theme);
        let by = if call.agent.is_some() { name(call.agent, shared) } else { "" };
        Cells::new()
            .left(format!("{shape} "), style)
            .left(format!("{} ", call.tool), theme.text)
            .left(if call.failed { "✗ " } else { "" }, theme.bad)
            .left(&call.subject, theme.muted)
            .right(format!(" {}", fit(by, columns / 5)), theme.accent)
            .column(true, format::latency(length(&call.time)), TIME_COLUMNS, theme.text)
            .line(columns)
    }
}

fn agent(key: Option<u64>, shared: &Shared) -> Option<&Agent> {
    let key = key?;
    shared.session()?.agents.iter().find(|agent| agent.key == key)
}

fn name(key: Option<u64>, shared: &Shared) -> &str {
    agent(key, shared).map_or("main", |agent| &agent.description)
}

fn word(activity: Activity) -> &'static str {
    match activity {
        Activity::Model => "model",
        Activity::Tool => "tools",
        Activity::Person => "you",
        Activity::Agents => "agents",
    }
}
