//! `sessions`, `search` and `stats`.

use std::io::{IsTerminal, Write};
use std::ops::ControlFlow;
use std::sync::Arc;

use serde_json::json;

use super::{load_config, print, print_json, warn};
use crate::api::log::Reader;
use crate::session::SessionReader;
use crate::session::claude::registry;
use crate::session::fleet;
use crate::session::fleet::catalog::Catalog;
use crate::session::fleet::stats::{self, EffortRow};
use crate::session::fleet::{Card, search};
use crate::session::target::Found;
use crate::sys::clock;
use crate::sys::paths::Paths;
use crate::sys::prices::Prices;
use crate::sys::text::{fit, format, head};

fn catalog(paths: &Paths, prices: Arc<Prices>) -> Catalog {
    let (mut catalog, shows_progress) = (Catalog::list(paths, prices), std::io::stderr().is_terminal());
    let show = |text: String| _ = shows_progress.then(|| write!(std::io::stderr(), "\r{text:<24}\r"));
    catalog.fill(|catalog| {
        show(format!("reading {}/{}", catalog.done, catalog.cards.len()));
        ControlFlow::Continue(())
    });
    show(String::new());
    catalog
}

pub fn sessions(paths: &Paths, json: bool) -> anyhow::Result<()> {
    let (config, now) = (load_config(paths), clock::now());
    let prices = Arc::new(config.prices());
    let mut cards = catalog(paths, prices.clone()).cards;
    let mut log = Reader::new(&paths.log());
    for host in registry::hosts(paths) {
        let session = Found::with_id(paths, &host.session_id)
            .path
            .map(|path| SessionReader::snapshot_with_work(&path, paths, &config, Some(host.started)));
        let entries = log.recent(&host.session_id).unwrap_or_default();
        let mut card = Card::running(&host, session.as_ref(), &entries, &prices, config.ui.patience());
        card.needs.retain(|need| need.since <= now);
        card.verdict = cards.extract_if(.., |card| card.id == host.session_id).last().and_then(|card| card.verdict);
        cards.push(Arc::new(card));
    }
    fleet::arrange(&mut cards);
    if json {
        return print_json(&cards.iter().map(|card| card_json(card)).collect::<Vec<_>>());
    }
    for card in &cards {
        let (summary, age) = (&card.summary, card.since.map(|since| format::minutes(now - since)).unwrap_or_default());
        let (project, title) =
            (fit(summary.project().unwrap_or("-"), 20), fit(summary.title.as_deref().unwrap_or_default(), 60));
        print(format!(
            "{:<8}  {:<7} {age:>5} {:>7}  {project:<20}  {title}",
            head(&card.id, 8),
            card.state.name(),
            format::cost(&summary.total)
        ))?;
    }
    Ok(())
}

fn card_json(card: &Card) -> serde_json::Value {
    let summary = &card.summary;
    json!({
        "session_id": card.id, "title": summary.title, "state": card.state.name(), "since": card.since.map(clock::timestamp),
        "path": card.path.as_ref().map(|path| path.display().to_string()), "cwd": summary.cwd, "project": summary.project(),
        "branch": summary.branch, "model": summary.model, "effort": summary.effort, "context_tokens": summary.context,
        "prompts": summary.prompts, "usage": summary.total.known_usage(), "cost_usd": summary.total.dollars(),
        "running_agents": card.running_agents, "verdict": card.verdict, "needs": card.needs,
        "pid": card.host.as_ref().map(|host| host.process.pid), "resume": card.host.is_none().then(|| card.resume_command()),
    })
}

pub fn search(paths: &Paths, words: &[String], limit: usize, json: bool) -> anyhow::Result<()> {
    anyhow::ensure!(!words.concat().trim().is_empty(), "there is nothing to search for");
    let mut found = Vec::new();
    search::Search::new(paths, &words.join(" ")).run(|hits, _| {
        found.extend(hits);
        if found.len() > limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    if found.len() > limit {
        found.truncate(limit);
        warn(&format!("these are the newest {limit} hits; --limit gives more"));
    }
    if json {
        return print_json(&found);
    }
    if found.is_empty() {
        warn("no session has all these words in one text");
    }
    let line = |hit: &search::Hit| {
        format!("{:<8}  turn {:<4} {:<7} {}", head(&hit.session_id, 8), hit.turn.unwrap_or(0), hit.kind, hit.text)
    };
    // A write for each line would take as long as the search.
    for hits in found.chunks(500) {
        print(hits.iter().map(line).collect::<Vec<_>>().join("\n"))?;
    }
    Ok(())
}

pub fn stats(paths: &Paths, json: bool) -> anyhow::Result<()> {
    let spend =
        Reader::new(&paths.log()).spend_by_prompt().map_err(|error| warn(&error.to_string())).unwrap_or_default();
    let config = load_config(paths);
    let mut catalog = catalog(paths, Arc::new(config.prices()));
    let stats = stats::gather(&mut catalog, &spend, &jiff::tz::TimeZone::system()).with_suggestion(&config.effort);
    if json {
        return print_json(&stats);
    }
    let (sessions, usage) =
        (format::count(stats.sessions, "session"), format::usage(&stats.total.usage.unwrap_or_default()));
    print(format!("{sessions} · {usage} · {} · mods {}", stats.total.cost(), format::dollars(stats.mods_cost_usd)))?;
    for (title, rows) in
        [("day", &stats.by_day), ("project", &stats.by_project), ("model", &stats.by_model), ("agent", &stats.by_agent)]
    {
        print(format!("\nBy {title}"))?;
        rows.iter()
            .try_for_each(|row| print(format!("{:>9} {:>6}  {}", row.sum.cost(), row.sum.tokens(), row.name)))?;
    }
    print("\nBy effort: the median turn")?;
    for cells in [EffortRow::HEADS.map(String::from)].into_iter().chain(stats.by_effort.iter().map(EffortRow::cells)) {
        print(cells.map(|cell| format!("{cell:>12}")).concat())?;
    }
    for line in stats.marks_in_words() {
        print(line)?;
    }
    Ok(print(stats::CAVEAT)?)
}
