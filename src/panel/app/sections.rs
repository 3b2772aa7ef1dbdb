//! The panel's lists: which there are, which has the focus, and what their rows are.

use std::collections::HashMap;
use std::ops::{Index, IndexMut};

use super::App;
use super::list::{Cursor, Row};
use crate::api::log::{Chooser, Entry, Payload, RunEntry};
use crate::api::socket::protocol::{Cell, RuleStatus};
use crate::session::fleet::Card;
use crate::session::fleet::attention::Need;
use crate::session::fleet::search::Hit;
use crate::session::{Agent, Turn, Work};
use crate::sys::provider::Capabilities;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Section {
    #[default]
    Turns,
    Agents,
    Decisions,
    Rules,
    Kernel,
    Runs,
    Providers,
    Sessions,
    Attention,
    Search,
}

impl Section {
    /// Those of the overview.
    pub const ALL: [Self; 4] = [Self::Turns, Self::Agents, Self::Decisions, Self::Rules];
    pub const COUNT: usize = Self::Search as usize + 1;

    pub fn spans_sessions(self) -> bool {
        matches!(self, Self::Sessions | Self::Attention | Self::Search)
    }

    /// The lists that are shown together with it, itself included.
    pub fn company(&self) -> &[Self] {
        match self {
            Self::Runs | Self::Providers => &[Self::Runs, Self::Providers],
            _ if self.is_screen() => std::slice::from_ref(self),
            _ => &Self::ALL,
        }
    }

    pub fn is_about_runs(self) -> bool {
        matches!(self, Self::Runs | Self::Providers)
    }

    /// It takes the overview's place.
    pub fn is_screen(self) -> bool {
        !Self::ALL.contains(&self)
    }
}

#[derive(Debug, Default)]
pub struct Sections {
    pub focus: Section,
    pub zoomed: bool,
    cursors: [Cursor; Section::COUNT],
}

impl Index<Section> for Sections {
    type Output = Cursor;

    fn index(&self, section: Section) -> &Cursor {
        &self.cursors[section as usize]
    }
}

impl IndexMut<Section> for Sections {
    fn index_mut(&mut self, section: Section) -> &mut Cursor {
        &mut self.cursors[section as usize]
    }
}

impl Sections {
    pub fn focused(&mut self) -> &mut Cursor {
        &mut self.cursors[self.focus as usize]
    }

    pub fn clear(&mut self) {
        self.cursors[..Section::ALL.len()].fill(Cursor::default());
    }
}

/// What a row stands for.
#[derive(Clone, Copy, Debug)]
pub enum Subject<'a> {
    Turn(&'a Turn),
    Agent(&'a Agent),
    Entry(&'a Entry),
    Rule(&'a RuleStatus),
    Cell(&'a Cell),
    Variables(&'a [(String, String)]),
    Card(&'a Card),
    Need(&'a Card, &'a Need),
    Hit(&'a Hit),
    Run(&'a RunEntry),
    Provider(&'a Capabilities),
}

impl App {
    pub fn subject(&self, section: Section, row: Row) -> Option<Subject<'_>> {
        match section {
            Section::Turns => self.session()?.turns.get(row.index).map(|turn| Subject::Turn(turn)),
            Section::Agents => self.session()?.agents.get(row.index).map(Subject::Agent),
            Section::Kernel => self
                .cells()
                .get(row.index)
                .map(|cell| Subject::Cell(cell))
                .or(Some(Subject::Variables(&self.live()?.variables))),
            Section::Runs => self.runs.list.get(row.index).map(Subject::Run),
            Section::Providers => self.runs.providers.get(row.index).map(Subject::Provider),
            Section::Sessions => self.fleet.cards.get(row.index).map(|card| Subject::Card(card)),
            Section::Attention => self.fleet.queue.get(row.index).map(|(card, need)| Subject::Need(card, need)),
            Section::Search => self.fleet.hits.get(row.index).map(Subject::Hit),
            Section::Rules if self.lists_rules() => self.rules().get(row.index).map(Subject::Rule),
            Section::Decisions | Section::Rules => self.history.entries.get(row.index).map(Subject::Entry),
        }
    }

    pub fn cells(&self) -> &[std::sync::Arc<Cell>] {
        self.live().map_or(&[], |live| &live.cells)
    }

    pub fn selection(&self) -> Option<Subject<'_>> {
        self.subject(self.sections.focus, self.sections[self.sections.focus].selected()?)
    }

    pub fn turn_of<'a>(&'a self, subject: Subject<'a>) -> Option<&'a Turn> {
        match subject {
            Subject::Turn(turn) => Some(turn),
            Subject::Agent(agent) => {
                self.session()?.turns.iter().map(AsRef::as_ref).find(|turn| Some(turn.at) == agent.turn)
            }
            Subject::Entry(entry) => self.session()?.turn_of_prompt(entry.prompt_id.as_deref()?),
            _ => None,
        }
    }

    /// Works a list's rows out anew, after its data or its filter has changed.
    pub(super) fn refresh(&mut self, section: Section) {
        let cursor = &self.sections[section];
        let (turns, agents) =
            self.session().map_or((&[][..], &[][..]), |session| (&session.turns[..], &session.agents[..]));
        let mut rows = match section {
            Section::Turns => rows(
                cursor,
                turns,
                |turn| turn.at,
                |turn| {
                    format!(
                        "turn:{} {} {} {}",
                        turn.number.unwrap_or(0),
                        turn.prompt,
                        words_of(&turn.work),
                        self.compaction_words(turn)
                    )
                },
            ),
            Section::Agents => rows(
                cursor,
                agents,
                |agent| agent.key,
                |agent| {
                    let [id, kind] = [&agent.id, &agent.kind].map(|word| word.as_deref().unwrap_or_default());
                    format!("{} {} {id} {kind} {}", agent.description, agent.status.name(), words_of(&agent.work))
                },
            ),
            Section::Rules if self.lists_rules() => rows(
                cursor,
                self.rules(),
                |rule| crate::sys::text::fingerprint(&rule.name),
                |rule| format!("{} {}", rule.name, rule.path),
            ),
            Section::Kernel => {
                let variables = (!self.cells().is_empty()).then_some(Row { key: 0, index: usize::MAX });
                rows(cursor, self.cells(), |cell| cell.id, |cell| format!("{} {}", cell.code, cell.output))
                    .into_iter()
                    .chain(variables)
                    .collect()
            }
            Section::Runs => rows(
                cursor,
                &self.runs.list,
                |run| crate::sys::text::fingerprint(&run.run_id),
                |run| format!("{} {} {} {} {}", run.run_id, run.provider, run.status.name(), run.cwd, run.ladder()),
            ),
            Section::Providers => rows(
                cursor,
                &self.runs.providers,
                |found| found.provider as u64,
                |found| found.provider.title().to_owned(),
            ),
            Section::Sessions => self.session_rows(),
            Section::Attention => rows(
                cursor,
                &self.fleet.queue,
                |(_, need)| need.key,
                |(_, need)| format!("{} {}", need.kind.words(), need.detail),
            ),
            Section::Search => (0..self.fleet.hits.len()).map(|index| Row { key: index as u64, index }).collect(),
            Section::Decisions | Section::Rules => {
                let filtered = turns.iter().filter(|_| !cursor.filter.is_empty());
                let numbers: HashMap<&str, u32> =
                    filtered.filter_map(|turn| turn.prompt_id.as_deref().zip(turn.number)).collect();
                rows(
                    cursor,
                    &self.history.entries,
                    |entry| entry.id as u64,
                    |entry| {
                        let turn = entry.prompt_id.as_deref().and_then(|id| numbers.get(id)).unwrap_or(&0);
                        let payload = &entry.payload;
                        let asked = if let Payload::Decision(decision) = payload { &decision.excerpt } else { "" };
                        format!("turn:{turn} mod:{} {} {} {asked}", payload.author(), payload.kind(), payload.summary())
                    },
                )
            }
        };
        if section == Section::Decisions || (section == Section::Rules && !self.lists_rules()) {
            rows.retain(|row| match &self.history.entries[row.index].payload {
                Payload::Rule(_) => section == Section::Rules,
                // The rating's own entry, just before, says the same and more.
                Payload::Effort(effort) if effort.chosen_by == Chooser::Rating && effort.asked.is_none() => false,
                Payload::Context(_) => false,
                _ => section == Section::Decisions,
            });
        }
        // A new agent must never slip under a key that was meant for the selected one.
        let pinned =
            self.sections.focus == section && (section == Section::Agents || self.detail.reading || self.lists_rules());
        self.sections[section].top_first = section.spans_sessions() || section.is_about_runs();
        self.sections[section].set_rows(rows, pinned);
        if section == Section::Agents && self.sections.focus != section && !self.sections[section].paused {
            self.select_newest(section);
        }
    }

    /// For agents, the one that started last among those that run, wherever it stands in the tree.
    pub(super) fn select_newest(&mut self, section: Section) {
        let cursor = &self.sections[section];
        let rank = |position: &usize| match self.subject(section, cursor.rows[*position]) {
            Some(Subject::Agent(agent)) => (agent.status == crate::session::AgentStatus::Running, agent.work.started),
            _ => (false, None),
        };
        let newest = if section == Section::Agents { (0..cursor.rows.len()).max_by_key(rank) } else { None };
        let cursor = &mut self.sections[section];
        cursor.follow_from(newest.unwrap_or(cursor.last()));
    }
}

fn rows<T>(cursor: &Cursor, items: &[T], key: impl Fn(&T) -> u64, text: impl Fn(&T) -> String) -> Vec<Row> {
    let admitted = items.iter().enumerate().filter(|(_, item)| cursor.admits(|| text(item)));
    admitted.map(|(index, item)| Row { key: key(item), index }).collect()
}

fn words_of(work: &Work) -> String {
    let words = [
        work.effort.as_ref().map(|effort| effort.name()),
        work.model.as_deref(),
        work.activity.as_deref(),
        work.answer.as_deref(),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
