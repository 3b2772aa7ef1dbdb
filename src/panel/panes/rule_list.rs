//! A loaded rule as a row and as a detail: whether it is sound, and how it has done in all sessions.

use std::collections::HashMap;

use ratatui::style::Style;
use ratatui::text::Line;

use crate::api::log::{self, Entry, Payload, RuleEntry, RuleRecord, Sequel};
use crate::api::socket::protocol::RuleStatus;
use crate::panel::pane::View;
use crate::panel::state::job::{Job, News, Worker};
use crate::panel::state::shared::Shared;
use crate::panel::widgets::cells::Cells;
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::wrap::{self, Margin};
use crate::sys::clock::DAY;
use crate::sys::text::format::{self, dotted};

/// By the rule file's path.
type Records = HashMap<String, RuleRecord>;

#[derive(Default)]
pub struct RuleList {
    records: Records,
    trouble: Option<String>,
}

impl RuleList {
    /// The whole log is added up, so that is done anew only when this session has logged something about rules.
    pub fn job(shared: &Shared) -> Job {
        let is_about_rules = |entry: &&Entry| {
            matches!(entry.payload, Payload::Rule(_) | Payload::RuleOutcome(_) | Payload::RulesLoaded(_))
        };
        let newest = shared.history.entries.iter().rfind(is_about_rules).map(|entry| entry.id);
        Job::new(newest, |worker: &mut Worker| {
            let records = log::Reader::new(&worker.paths.log()).rule_records();
            worker.report(records);
        })
    }

    pub fn take_news(&mut self, news: News) {
        let Ok(read) = news.downcast::<Result<Records, log::Error>>() else { return };
        self.trouble = read.as_ref().as_ref().err().map(ToString::to_string);
        self.records = read.unwrap_or_default();
    }

    /// The companion's own count stands in while the log is behind, or cannot be read.
    fn record_of(&self, rule: &RuleStatus) -> RuleRecord {
        let logged = self.records.get(&rule.path).copied().unwrap_or_default();
        RuleRecord { hits: logged.hits.max(rule.hits), last_hit: logged.last_hit.max(rule.last_hit), ..logged }
    }

    pub fn row(&self, rule: &RuleStatus, View { shared, theme, columns, .. }: View<'_>) -> Vec<Line<'static>> {
        let record = self.record_of(rule);
        let (mark, style) = match rule.error {
            _ if !rule.enabled => ("○", theme.muted),
            Some(_) if rule.fires_in_part => ("!", theme.warn),
            Some(_) => ("✗", theme.bad),
            None => ("●", theme.good),
        };
        let hits = if rule.enabled { format::count(record.hits as usize, "hit") } else { "off".to_owned() };
        let last_hit = record
            .last_hit
            .map(|time| format::local(time, &shared.zone, if shared.now - time < DAY { "%H:%M" } else { "%b %-d" }));
        let first = Cells::new()
            .left(format!(" {mark} "), style)
            .left(&rule.name, Style::new())
            .column(true, hits, 9, theme.muted)
            .column(true, last_hit.unwrap_or_default(), 6, theme.muted);
        let mut lines = vec![first.line(columns)];
        let mut add = |text: &str, style: Style| {
            lines.extend(wrap::text(text, style, &Margin::each("   ", style), columns).into_iter().take(3));
        };
        if let Some(outcomes) = record.outcomes_in_words() {
            add(&outcomes, theme.text);
        }
        if let Some(concern) = record.concern_in_words().filter(|_| rule.enabled) {
            add(&concern, theme.warn);
        }
        match &rule.error {
            Some(error) => add(from_project(error, shared), if rule.fires_in_part { theme.warn } else { theme.bad }),
            None => add(from_project(&rule.path, shared), theme.muted),
        }
        lines
    }

    pub fn facts(&self, rule: &RuleStatus, View { shared, theme, .. }: View<'_>) -> Facts {
        let record = self.record_of(rule);
        let mut facts = Facts::titled(&rule.name);
        facts.add("about", rule.description.clone().unwrap_or_default(), theme.text);
        facts.add("state", if rule.enabled { "on" } else { "off" }, theme.text);
        facts.add("hits", format!("{} in all sessions · {} in this one", record.hits, rule.hits), theme.text);
        let last_hit = record.last_hit.map(|time| format::local(time, &shared.zone, "%b %-d %H:%M"));
        facts.add("last hit", last_hit.unwrap_or_default(), theme.text);
        let latest = record.last_outcome.map(|outcome| format!("last time it {}", outcome.words()));
        facts.add("the model", dotted([record.outcomes_in_words(), latest]), theme.text);
        if record.sessions > 0 {
            facts.add("in force", format::count(record.sessions as usize, "session"), theme.text);
        }
        facts.add("note", record.concern_in_words().unwrap_or_default(), theme.warn);
        facts.add("file", &rule.path, theme.text);
        facts.add("error", rule.error.clone().unwrap_or_default(), theme.bad);
        facts.add("log", self.trouble.clone().unwrap_or_default(), theme.bad);
        facts
    }
}

/// What the model did after this hit, once that is known.
pub fn sequel_of(entry: &Entry, hit: &RuleEntry, shared: &Shared) -> Option<Sequel> {
    shared.history.entries.iter().rev().take_while(|later| later.id > entry.id).find_map(|later| {
        let Payload::RuleOutcome(found) = &later.payload else { return None };
        let is_of_hit = found.hit_time_ms == entry.time && found.rule == hit.rule && later.agent_id == entry.agent_id;
        is_of_hit.then_some(found.outcome)
    })
}

fn from_project<'a>(text: &'a str, shared: &Shared) -> &'a str {
    let cwd = shared.followed.host.as_ref().and_then(|host| host.cwd.as_deref());
    cwd.and_then(|cwd| text.strip_prefix(cwd)?.strip_prefix('/')).unwrap_or(text)
}
