//! `rules list`: whether each rule is sound, and how it has done in all sessions.

use std::path::Path;

use serde::Serialize;

use super::output::{print, print_json, warn};
use crate::api::log::{Concern, Reader, RuleRecord, Sequel};
use crate::rules::{Rule, RuleSet};
use crate::sys::clock;
use crate::sys::paths::{Paths, project_root};
use crate::sys::text::{format, pad};

#[derive(Serialize)]
struct Listed<'a> {
    name: &'a str,
    path: String,
    description: Option<&'a str>,
    enabled: bool,
    error: Option<String>,
    /// With an `error` too, some of its parts are left out and the others fire.
    can_fire: bool,
    hits: u32,
    last_hit: Option<jiff::Timestamp>,
    complied: u32,
    tried_again: u32,
    last_outcome: Option<Sequel>,
    sessions: u32,
    concern: Option<Concern>,
}

pub fn run(paths: &Paths, cwd: &Path, json: bool) -> anyhow::Result<()> {
    let set = RuleSet::load(paths, cwd);
    let records =
        Reader::new(&paths.log()).rule_records().map_err(|error| warn(&error.to_string())).unwrap_or_default();
    let record_of = |rule: &Rule| records.get(&rule.path.display().to_string()).copied().unwrap_or_default();
    if json {
        return print_json(&set.rules.iter().map(|rule| listed(rule, record_of(rule))).collect::<Vec<_>>());
    }
    for rule in &set.rules {
        print_rule(rule, record_of(rule))?;
    }
    if set.rules.is_empty() {
        let own = project_root(cwd).join(".claude/ttsr");
        warn(&format!("no rules in {}, nor in the other folders that are read", own.display()));
    }
    Ok(())
}

fn listed(rule: &Rule, record: RuleRecord) -> Listed<'_> {
    Listed {
        name: &rule.name,
        path: rule.path.display().to_string(),
        description: rule.description.as_deref(),
        enabled: rule.enabled,
        error: rule.fault(),
        can_fire: rule.logic.is_ok(),
        hits: record.hits,
        last_hit: record.last_hit.map(clock::timestamp),
        complied: record.complied,
        tried_again: record.tried_again,
        last_outcome: record.last_outcome,
        sessions: record.sessions,
        concern: record.concern().filter(|_| rule.enabled),
    }
}

fn print_rule(rule: &Rule, record: RuleRecord) -> anyhow::Result<()> {
    let fault = rule.fault();
    let mark = match &rule.logic {
        Err(_) => "✗",
        Ok(_) if !rule.enabled => "○",
        Ok(_) if fault.is_some() => "!",
        Ok(_) => "●",
    };
    let place = fault.unwrap_or_else(|| rule.path.display().to_string());
    print(format!("{mark} {} {:>8}  {place}", pad(&rule.name, 28), format::count(record.hits as usize, "hit")))?;
    let zone = jiff::tz::TimeZone::system();
    let last_hit = record.last_hit.map(|time| format::local(time, &zone, "last hit %Y-%m-%d %H:%M"));
    let concern = record.concern_in_words().filter(|_| rule.enabled);
    let notes: Vec<String> = [last_hit, record.outcomes_in_words(), concern].into_iter().flatten().collect();
    if !notes.is_empty() {
        print(format!("  {}", notes.join(" · ")))?;
    }
    Ok(())
}
