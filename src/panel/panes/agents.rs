//! The hub: the tree of subagents, and after it the commands and workflows in the background.

use ratatui::style::Style;
use ratatui::text::Line;

use super::background::{self, Outputs, end_mark, status_in_words};
use crate::api::log::HoldCause;
use crate::panel::commands::Aim;
use crate::panel::pane::{About, Heading, Hint, Keys, Loads, Pane, Place, View};
use crate::panel::parts::work::{self, badge, tokens, words_of, work_facts};
use crate::panel::state::job::{Job, News};
use crate::panel::state::request::Attempt;
use crate::panel::state::shared::Shared;
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::list::Row;
use crate::panel::widgets::theme::Theme;
use crate::session::changes::Scope;
use crate::session::turns::recent::share_in_words;
use crate::session::turns::state::Flag;
use crate::session::{Agent, AgentStatus, Background};
use crate::sys::prices::short_name;
use crate::sys::text::format::dotted;
use crate::sys::text::{fingerprint, format};
use crate::sys::usage::Tally;
use crate::worktree::branch::{Branch, Stage};

/// While the section lacks the focus, so many of the agents and of the tasks that have ended stay in view.
const RECENT: usize = 3;

#[derive(Default)]
pub struct Agents {
    outputs: Outputs,
    columns: Columns,
}

/// Which columns have something to say.
#[derive(Clone, Copy, Default)]
struct Columns {
    model: bool,
    effort: bool,
    cost: bool,
}

impl Columns {
    fn of(agents: &[Agent], shared: &Shared) -> Self {
        let own = shared.model().map(short_name);
        Self {
            model: agents.iter().filter_map(|agent| agent.work.model.as_deref()).any(|it| Some(short_name(it)) != own),
            effort: agents.iter().any(|agent| agent.work.effort.is_some()),
            cost: agents.iter().any(|agent| agent.work.usage().is_some()),
        }
    }
}

impl Pane for Agents {
    fn about(&self) -> About {
        About { name: "Agents", key: Verb::Agents, place: Place::Overview { weight: 3 } }
    }

    fn rows(&mut self, view: View<'_>) -> Vec<Row> {
        let words = |agent: &Agent| {
            let [id, kind] = [&agent.id, &agent.kind].map(|word| word.as_deref().unwrap_or_default());
            format!("{} {} {id} {kind} {}", agent.description, agent.status.name(), words_of(&agent.work))
        };
        let mut rows = view.cursor.rows_of(agents(view.shared), |agent| agent.key, words);
        self.columns = Columns::of(agents(view.shared), view.shared);
        let is_folded = !view.is_focused && view.cursor.filter.is_empty();
        let recent = if view.shared.followed.host.is_some() { RECENT } else { 0 };
        if is_folded {
            fold_ended(&mut rows, recent, view.shared);
        }
        let tasks = background::all(view.shared);
        for (place, task) in tasks.iter().enumerate() {
            let is_shown = !is_folded || background::is_running(task) || place + recent >= tasks.len();
            let words =
                || format!("{} {} {} {}", task.description, task.status.name(), task.id, background::kind_of(task));
            if is_shown && view.cursor.admits(words) {
                rows.push(Row { key: fingerprint(&task.id), index: agents(view.shared).len() + place });
            }
        }
        rows
    }

    fn heading(&self, view: View<'_>) -> Heading {
        let View { shared, theme, .. } = view;
        let agents = agents(shared);
        let running = shared.session().map_or(0, |session| session.running_agents());
        let paused = agents.iter().filter(|agent| is_paused(agent, shared)).count();
        let flagged = agents.iter().filter(|agent| shared.flag(agent).is_some()).count();
        let tasks = background::all(shared);
        let running_tasks = tasks.iter().filter(|task| background::is_running(task)).count();
        let ended_tasks = format::count(tasks.len(), "background task") + " ended";
        let summary = [
            (agents.is_empty() && tasks.is_empty(), shared.none_yet().to_owned(), theme.muted),
            (running > paused, format!("{} running", running.saturating_sub(paused)), theme.good),
            (paused > 0, format!("{paused} paused"), theme.warn),
            (flagged > 0, format!("⚑ {flagged} may be stuck"), theme.warn),
            (running_tasks > 0, format!("{running_tasks} in the background"), theme.good),
            (agents.len() > running, format!("{} ended", agents.len() - running), theme.muted),
            (agents.is_empty() && running_tasks == 0 && !tasks.is_empty(), ended_tasks, theme.muted),
        ];
        let pins =
            shared.live().map(|live| [live.pins.agent_model.as_deref(), live.pins.agents.map(|level| level.name())]);
        let pinned = pins
            .filter(|pins| *pins != [None, None])
            .map(|pins| format!("new ones: {}", pins.into_iter().flatten().collect::<Vec<_>>().join(" ")));
        let mut total = Tally::default();
        agents.iter().for_each(|agent| total += agent.work.tally);
        let parts = summary.into_iter().filter(|part| part.0);
        let summary =
            parts.flat_map(|(_, text, style)| [span(" · ", theme.muted), span(text, style)]).skip(1).collect();
        let cost = if shared.is_subscriber() && !view.cursor.rows.is_empty() {
            "share of recent use".to_owned()
        } else {
            format::cost(&total)
        };
        Heading { summary, aside: dotted([pinned, Some(cost)]), ..Heading::default() }
    }

    fn row(&self, index: usize, view: View<'_>) -> Vec<Line<'static>> {
        match task_at(index, view.shared) {
            Some(task) => self.outputs.row(task, view),
            None => row(&agents(view.shared)[index], self.columns, view),
        }
    }

    fn detail(&self, index: usize, view: View<'_>) -> Facts {
        match task_at(index, view.shared) {
            Some(task) => self.outputs.facts(task, view),
            None => facts(&agents(view.shared)[index], view.shared, view.theme),
        }
    }

    /// A new agent must never slip under a key that was meant for the selected one.
    fn holds_selection(&self, view: View<'_>) -> bool {
        view.is_focused
    }

    /// The one that started last among those that run, wherever it stands in the tree. An agent goes before a task.
    fn newest(&self, view: View<'_>) -> Option<usize> {
        let rank = |position: &usize| {
            let index = view.cursor.rows[*position].index;
            match agents(view.shared).get(index) {
                Some(agent) => (agent.status == AgentStatus::Running, true, agent.work.started),
                None => (task_at(index, view.shared).is_some_and(background::is_running), false, None),
            }
        };
        (0..view.cursor.rows.len()).max_by_key(rank)
    }
}

impl Keys for Agents {
    fn hints(&self, view: View<'_>) -> Vec<Hint> {
        work::hints(view)
    }

    fn act(&self, verb: Verb, view: View<'_>) -> Option<Attempt> {
        let task = task_at(view.selected()?, view.shared)?;
        if verb == Verb::Stop { Some(background::stop(task, view.shared)) } else { None }
    }

    fn aim<'a>(&self, index: usize, View { shared, .. }: View<'a>) -> Aim<'a> {
        let Some(agent) = agents(shared).get(index) else {
            return Aim { is_growing: task_at(index, shared).is_some_and(background::is_running), ..Aim::default() };
        };
        let turn = shared.session().zip(agent.turn).and_then(|(session, at)| session.turn_at(session.leading_turn(at)));
        Aim {
            turn,
            agent: Some(agent),
            body: agent.source.clone(),
            is_growing: agent.status == AgentStatus::Running,
            ..Aim::default()
        }
    }
}

impl Loads for Agents {
    fn job(&self, view: View<'_>) -> Option<Job> {
        if view.is_in_view { background::job(view.shared) } else { None }
    }

    fn take_news(&mut self, news: News) {
        if let Ok(outputs) = news.downcast() {
            self.outputs = *outputs;
        }
    }
}

/// Keeps those that run, those whose work still waits in a worktree, and the `recent` that ended last.
fn fold_ended(rows: &mut Vec<Row>, recent: usize, shared: &Shared) {
    let agents = agents(shared);
    let mut ended: Vec<&Agent> = agents.iter().filter(|agent| agent.status != AgentStatus::Running).collect();
    ended.sort_by_key(|agent| std::cmp::Reverse(agent.work.last));
    ended.truncate(recent);
    rows.retain(|row| {
        let agent = &agents[row.index];
        agent.status == AgentStatus::Running
            || ended.iter().any(|kept| kept.key == agent.key)
            || branch(agent, shared).is_some_and(|branch| branch.stage != Stage::Merged)
    });
}

fn is_paused(agent: &Agent, shared: &Shared) -> bool {
    agent.status == AgentStatus::Running && agent.id.is_some() && shared.is_paused(agent.id.as_deref())
}

fn pause_in_words(agent: &Agent, shared: &Shared) -> String {
    let cause = shared.history.holds.on(agent.id.as_deref(), shared.session()).map(|wait| wait.cause);
    match cause {
        Some(HoldCause::Pause) => "‖ paused".to_owned(),
        Some(HoldCause::Limit) => "‖ paused at a limit".to_owned(),
        None => format!("‖ paused after this step: {}", agent.work.activity.as_deref().unwrap_or("thinking")),
    }
}

fn warning(flag: &Flag, shared: &Shared) -> String {
    match flag {
        Flag::Quiet(since) => format!("quiet {}", format::duration(shared.now - since)),
        Flag::Repeating(times) => format!("same call failed {times}×"),
        Flag::Looping(looping) if looping.is_edit => "edits back and forth".to_owned(),
        Flag::Looping(looping) => format!("same result {}×", looping.times),
    }
}

fn row(agent: &Agent, shown: Columns, View { shared, theme, columns, roomy, .. }: View<'_>) -> Vec<Line<'static>> {
    let (work, flag, running) = (&agent.work, shared.flag(agent), agent.status == AgentStatus::Running);
    let (mark, mark_style) = match agent.status {
        _ if is_paused(agent, shared) => ("‖", theme.warn),
        _ if flag.is_some() => ("⚑", theme.warn),
        AgentStatus::Running => ("●", theme.good),
        status => end_mark(status, theme),
    };
    let depth = agent.depth.min(4);
    let twig = if depth > 0 { format!("{}└ ", "  ".repeat(depth - 1)) } else { String::new() };
    let model = work.model.as_deref().map(short_name).unwrap_or_default();
    let model = if columns >= 72 { model } else { model.split('-').find(|part| part.len() > 1).unwrap_or(model) };
    let (effort, effort_style) = badge(work.effort.as_ref(), theme);
    let steps = work.usage().map(|_| format::count(work.tally.responses as usize, "step")).unwrap_or_default();
    let first = Cells::new()
        .left(format!(" {twig}"), theme.border)
        .left(format!("{mark} "), mark_style)
        .left(&agent.description, Style::new())
        .column(shown.model && columns >= 46, model, if columns >= 72 { 10 } else { 6 }, theme.muted)
        .right(if shown.effort { format!(" {effort:<6}") } else { String::new() }, effort_style)
        .column(shown.cost && columns >= 72, &steps, 9, theme.muted)
        .column(shown.cost && columns >= 96, tokens(&work.tally) + " tokens", 11, theme.muted)
        .column(shown.cost, cost(agent, shared), 6, Style::new());
    let worktree = worktree(agent, shared).filter(|_| !running);
    if !running && !roomy && worktree.is_none() {
        return vec![first.line(columns)];
    }
    let (doing, style) = match (&work.activity, &work.answer) {
        _ if is_paused(agent, shared) => (pause_in_words(agent, shared), theme.warn),
        (Some(activity), _) => (format!("▸ {activity}"), theme.accent),
        _ if running => ("▸ thinking".to_owned(), theme.accent),
        _ if let Some(worktree) = worktree => (format!("worktree {worktree}"), theme.text),
        (_, Some(answer)) if agent.status == AgentStatus::Completed => (answer.to_string(), theme.muted),
        _ => (
            dotted([
                Some(status_in_words(agent.status, agent.stopped_by_person)),
                work.answer.as_deref().map(str::to_owned),
            ]),
            theme.muted,
        ),
    };
    let second = Cells::new()
        .left(" ".repeat(3 + 2 * depth), theme.muted)
        .spans(flag.map(|flag| span(warning(&flag, shared) + " ", theme.warn)))
        .left(doing, style)
        .right(if columns < 72 { format!(" {steps}") } else { String::new() }, theme.muted);
    vec![first.line(columns), second.line(columns)]
}

/// For a subscriber, its share of what the session has used of late.
fn cost(agent: &Agent, shared: &Shared) -> String {
    match (shared.session().filter(|_| shared.is_subscriber()), &agent.id) {
        (Some(session), Some(id)) => {
            share_in_words(session.recent.of_agent(id, shared.now), session.recent.total(shared.now))
        }
        _ => format::cost(&agent.work.tally),
    }
}

fn facts(agent: &Agent, shared: &Shared, theme: &Theme) -> Facts {
    let mut facts = Facts::titled(&*agent.description);
    let id = agent.id.as_deref().unwrap_or_default();
    let elapsed = match agent.work.started {
        Some(started) if agent.status == AgentStatus::Running => {
            Some(format::stopwatch(shared.worked_since(Some(id), started) - agent.work.idle))
        }
        _ => shared.history.holds.working_time(Some(id), &agent.work).map(format::duration),
    };
    let status = if is_paused(agent, shared) {
        "paused".to_owned()
    } else {
        status_in_words(agent.status, agent.stopped_by_person)
    };
    facts.add("status", dotted([Some(status), elapsed]), theme.text);
    facts.add("flag", shared.flag(agent).map(|flag| warning(&flag, shared)).unwrap_or_default(), theme.warn);
    facts.add("worktree", worktree(agent, shared).unwrap_or_default(), theme.text);
    work_facts(&mut facts, &agent.work, theme);
    facts.add("agent", dotted([&agent.kind, &agent.id].map(|word| word.as_deref().map(str::to_owned))), theme.muted);
    if agent.source.is_none() {
        facts.add("report", agent.work.answer.as_deref().unwrap_or_default(), theme.text);
        facts.add("note", "its own transcript is not on disk", theme.muted);
    }
    facts
}

/// Its branch, and whether that has been merged.
fn worktree(agent: &Agent, shared: &Shared) -> Option<String> {
    let branch = branch(agent, shared)?;
    Some(dotted([Some(branch.stage.words()), branch.name.as_deref()]))
}

fn branch<'a>(agent: &Agent, shared: &'a Shared) -> Option<&'a Branch> {
    shared.review.branch_of(shared.session()?.changes.files(Scope::Agent(agent.key)))
}

fn agents(shared: &Shared) -> &[Agent] {
    shared.session().map_or(&[], |session| &session.agents)
}

/// The rows of the background tasks are counted on from the agents'.
fn task_at(index: usize, shared: &Shared) -> Option<&Background> {
    background::all(shared).get(index.checked_sub(agents(shared).len())?)
}
