//! The rows of the Agents section that are background commands and workflows, and their latest output.

use std::collections::HashMap;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ratatui::style::Style;
use ratatui::text::Line;

use crate::api::socket::protocol::Action;
use crate::panel::pane::View;
use crate::panel::state::job::{Job, Worker};
use crate::panel::state::request::{Attempt, Dialog, Request};
use crate::panel::state::shared::Shared;
use crate::panel::widgets::cells::Cells;
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::theme::Theme;
use crate::panel::widgets::wrap::{self, Margin};
use crate::session::{AgentStatus, Background, BackgroundKind};
use crate::sys::text::format::dotted;
use crate::sys::text::{self, clean, excerpt, format};

/// How much of the end of a command's output is read, in bytes.
const TAIL: u64 = 4_096;
/// The output of older commands that have ended is not read.
const ENDED_READ: usize = 50;
const LOOK_EVERY: Duration = Duration::from_secs(1);

/// The end of each command's output, by its task's id.
#[derive(Clone, Default, PartialEq)]
pub struct Outputs(HashMap<Arc<str>, String>);

#[derive(Hash)]
struct Watched {
    id: Arc<str>,
    path: Arc<Path>,
    is_running: bool,
}

pub fn all(shared: &Shared) -> &[Background] {
    shared.session().map_or(&[], |session| &session.background)
}

pub fn is_running(task: &Background) -> bool {
    task.status == AgentStatus::Running
}

pub fn kind_of(task: &Background) -> &'static str {
    match task.kind {
        BackgroundKind::Shell { .. } => "shell",
        BackgroundKind::Workflow { .. } => "workflow",
    }
}

/// Reads the outputs, and goes on looking at those of the commands that run.
pub fn job(shared: &Shared) -> Option<Job> {
    let mut watched = Vec::new();
    for (age, task) in all(shared).iter().rev().enumerate() {
        if let BackgroundKind::Shell { output_path: Some(path) } = &task.kind
            && (is_running(task) || age < ENDED_READ)
        {
            watched.push(Watched { id: task.id.clone(), path: path.clone(), is_running: is_running(task) });
        }
    }
    if watched.is_empty() {
        return None;
    }
    Some(Job::new(text::fingerprint(&watched), move |worker| watch(watched, worker)))
}

fn watch(mut watched: Vec<Watched>, worker: &mut Worker) {
    let mut outputs = Outputs::default();
    while worker.is_wanted() && !watched.is_empty() {
        let before = outputs.clone();
        for Watched { id, path, .. } in &watched {
            let text = tail(path).unwrap_or_else(|error| format!("its output cannot be read: {error}"));
            outputs.0.insert(id.clone(), text);
        }
        if outputs != before {
            worker.report(outputs.clone());
        }
        watched.retain(|task| task.is_running);
        std::thread::sleep(LOOK_EVERY);
    }
}

fn tail(path: &Path) -> std::io::Result<String> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(std::io::Error::other("it is not a file"));
    }
    let mut file = std::fs::File::open(path)?;
    file.seek(SeekFrom::Start(metadata.len().saturating_sub(TAIL)))?;
    let mut bytes = Vec::new();
    file.take(TAIL).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    // A progress bar draws its line anew after each carriage return.
    let lines: Vec<_> = text.lines().map(|line| clean(line.trim_end().rsplit('\r').next().unwrap_or(line))).collect();
    Ok(lines.join("\n"))
}

impl Outputs {
    /// A command's last lines, or a line for what each of a workflow's agents did last.
    fn of(&self, task: &Background, shared: &Shared) -> String {
        let BackgroundKind::Workflow { run_id } = &task.kind else {
            return self.0.get(&task.id).cloned().unwrap_or_default();
        };
        let mut agents: Vec<_> = shared.session().iter().flat_map(|session| &session.agents).collect();
        agents.retain(|agent| agent.workflow_run.as_ref() == Some(run_id));
        agents.sort_by_key(|agent| agent.work.last);
        let mut lines = Vec::new();
        for agent in agents {
            let latest = agent.work.activity.as_deref().or(agent.work.answer.as_deref());
            lines.push(format!("{}: {}", excerpt(&agent.description, 30), latest.unwrap_or(agent.status.name())));
        }
        lines.join("\n")
    }

    pub fn row(&self, task: &Background, View { shared, theme, columns, roomy, .. }: View<'_>) -> Vec<Line<'static>> {
        let (mark, style) = match (task.status, &task.kind) {
            (AgentStatus::Running, BackgroundKind::Shell { .. }) => ("$", theme.good),
            (AgentStatus::Running, BackgroundKind::Workflow { .. }) => ("≡", theme.good),
            (status, _) => end_mark(status, theme),
        };
        let first = Cells::new()
            .left(format!(" {mark} "), style)
            .left(&task.description, Style::new())
            .right(format!(" {}", kind_of(task)), theme.muted)
            .column(true, elapsed(task, shared).unwrap_or_default(), 6, theme.muted);
        if !is_running(task) && !roomy {
            return vec![first.line(columns)];
        }
        let output = self.of(task, shared);
        let latest = output.lines().rfind(|line| !line.trim().is_empty()).map(|line| excerpt(line, 200));
        let second = if is_running(task) {
            Cells::new().left(format!("   ▸ {}", latest.as_deref().unwrap_or("no output yet")), theme.accent)
        } else {
            Cells::new().left(
                format!("   {}", dotted([Some(status_in_words(task.status, task.stopped_by_person)), latest])),
                theme.muted,
            )
        };
        vec![first.line(columns), second.line(columns)]
    }

    pub fn facts(&self, task: &Background, View { shared, theme, columns, .. }: View<'_>) -> Facts {
        let mut facts = Facts::titled(&*task.description);
        let starter = task
            .agent_id
            .as_deref()
            .map(|id| shared.session().and_then(|it| it.agent(id)).map_or(id, |it| &it.description));
        facts.add(
            "status",
            dotted([Some(status_in_words(task.status, task.stopped_by_person)), elapsed(task, shared)]),
            theme.text,
        );
        facts.add("started by", starter.unwrap_or("main"), theme.text);
        facts.add(kind_of(task), &*task.id, theme.muted);
        if let BackgroundKind::Shell { output_path: Some(path) } = &task.kind {
            facts.add("output", path.to_string_lossy(), theme.muted);
        }
        facts.more.push(Line::default());
        facts.more.extend(wrap::text(&self.of(task, shared), theme.text, &Margin::default(), columns));
        facts
    }
}

pub fn end_mark(status: AgentStatus, theme: &Theme) -> (&'static str, Style) {
    match status {
        AgentStatus::Completed => ("✓", theme.muted),
        AgentStatus::Failed => ("✗", theme.bad),
        AgentStatus::Stopped => ("■", theme.warn),
        AgentStatus::Running | AgentStatus::Unknown => ("?", theme.muted),
    }
}

pub fn status_in_words(status: AgentStatus, stopped_by_person: bool) -> String {
    if stopped_by_person { "stopped by you" } else { status.name() }.to_owned()
}

/// To the minute while it runs, so that a server that runs all day needs no faster clock.
fn elapsed(task: &Background, shared: &Shared) -> Option<String> {
    let started = task.started?;
    Some(if is_running(task) { format::minutes(shared.now - started) } else { format::duration(task.ended? - started) })
}

pub fn stop(task: &Background, shared: &Shared) -> Attempt {
    shared.may_write()?;
    let kind = kind_of(task);
    if !is_running(task) {
        return Err(format!("this {kind} is not running"));
    }
    let action = Action::Stop { agent_id: task.id.to_string() };
    Ok(Request::Ask(Dialog::confirm(&format!("Stop this {kind}?"), &task.description, "Stop it", action)))
}
