//! Long reads over all sessions. Each runs on a thread of its own, reports as it goes, and ends when it is dropped.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Messages;
use crate::api::log::Reader;
use crate::panel::app::Msg;
use crate::panel::app::fleet::FleetUpdate;
use crate::session::fleet::catalog::Catalog;
use crate::session::fleet::{search, stats};
use crate::sys::paths::Paths;
use crate::sys::prices::Prices;

const REPORT_EVERY: Duration = Duration::from_millis(80);
const MOST_HITS: usize = 1_000;

pub struct Job {
    _alive: Arc<()>,
}

struct Reporter {
    messages: Messages,
    alive: std::sync::Weak<()>,
    last: Instant,
}

impl Reporter {
    fn send(&mut self, update: FleetUpdate) {
        self.last = Instant::now();
        let _ = self.messages.send(Msg::Fleet(update));
    }

    fn now_and_then(&mut self, update: impl FnOnce() -> FleetUpdate) -> ControlFlow<()> {
        if self.last.elapsed() > REPORT_EVERY {
            self.send(update());
        }
        if self.alive.strong_count() > 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}

fn start(messages: Messages, work: impl FnOnce(&mut Reporter) + Send + 'static) -> Job {
    let alive = Arc::new(());
    let mut reporter = Reporter { messages, alive: Arc::downgrade(&alive), last: Instant::now() };
    std::thread::spawn(move || work(&mut reporter));
    Job { _alive: alive }
}

pub fn catalog(paths: Paths, prices: Arc<Prices>, with_stats: bool, messages: Messages) -> Job {
    start(messages, move |reporter| {
        let update = |catalog: &Catalog| FleetUpdate::OnDisk { cards: catalog.cards.clone(), done: catalog.done };
        let mut catalog = Catalog::list(&paths, prices);
        reporter.send(update(&catalog));
        catalog.fill(|catalog| reporter.now_and_then(|| update(catalog)));
        if catalog.done == catalog.cards.len() {
            reporter.send(update(&catalog));
            if with_stats {
                let spend = Reader::new(&paths.log()).spend_by_prompt().unwrap_or_default();
                reporter.send(FleetUpdate::Stats(Box::new(stats::gather(
                    &mut catalog,
                    &spend,
                    &jiff::tz::TimeZone::system(),
                ))));
            }
        }
    })
}

pub fn search(paths: Paths, query: String, messages: Messages) -> Job {
    start(messages, move |reporter| {
        let (mut unsent, mut room) = (Vec::new(), MOST_HITS);
        search::search(&paths, &query, |mut hits, searched| {
            hits.truncate(room);
            room -= hits.len();
            unsent.extend(hits);
            reporter.now_and_then(|| FleetUpdate::Hits {
                query: query.clone(),
                hits: std::mem::take(&mut unsent),
                searched,
            })?;
            if room == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        if reporter.alive.strong_count() > 0 {
            reporter.send(FleetUpdate::Hits { query, hits: unsent, searched: 1.0 });
        }
    })
}

/// Brings the tmux pane in which a process runs to the front.
pub fn show_pane(pid: u32) -> Result<String, String> {
    let tmux = |args: &[&str]| {
        std::process::Command::new("tmux").args(args).output().ok().filter(|output| output.status.success())
    };
    let panes = tmux(&["list-panes", "-a", "-F", "#{pane_pid} #{pane_id}"]).ok_or("tmux is not running")?.stdout;
    let (panes, lineage) = (String::from_utf8_lossy(&panes), crate::sys::process::lineage(pid));
    let pane_of = |pid: u32| panes.lines().find_map(|line| line.strip_prefix(&format!("{pid} ")));
    let pane =
        lineage.iter().find_map(|process| pane_of(process.pid)).ok_or("it does not run in a pane of this tmux")?;
    tmux(&["select-window", "-t", pane, ";", "select-pane", "-t", pane]).ok_or("tmux could not select its pane")?;
    // This fails when no client is attached, and is needed only across tmux sessions.
    tmux(&["switch-client", "-t", pane]);
    Ok(format!("went to pane {pane}"))
}
