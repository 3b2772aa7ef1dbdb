//! Every session on disk: known at once by its file, and filled in from the cache or by reading it.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use super::cache::Cache;
use super::ledger::Ledger;
use super::parallel::in_parallel;
use super::surroundings::Surroundings;
use super::{Card, Summary};
use crate::api::log::Reader;
use crate::session::claude::locate;
use crate::session::reading::detached_commit;
use crate::session::{SessionReader, target};
use crate::sys::paths::{Paths, children};
use crate::sys::prices::Prices;
use crate::sys::text::fingerprint;

/// Raised whenever what is cached, or how it is counted, changes.
const FORMAT: u32 = 5;

pub struct Catalog {
    /// The most recently written first.
    pub cards: Vec<Arc<Card>>,
    /// How many cards are known to be exact.
    pub done: usize,
    stamps: Vec<i64>,
    project_folders: Vec<PathBuf>,
    cache: Cache,
    prices: Arc<Prices>,
}

fn read(reader: SessionReader) -> (Summary, Ledger) {
    let mut reader = reader.without_words();
    reader.read_among_many();
    let session = reader.session(None);
    (Summary::of(&session), Ledger::of(&session, reader.responses()))
}

impl Catalog {
    /// Quick: it reads no transcript, and takes the cache's word.
    pub fn list(paths: &Paths, prices: Arc<Prices>) -> Self {
        let mut cache = Cache::open(&paths.cache);
        let (mut known, verdicts) = (cache.summaries(), Reader::new(&paths.log()).last_verdicts().unwrap_or_default());
        let card = |path: PathBuf| {
            let id = target::id_of(&path);
            let (stamp, mut summary) = known.remove(&path).unwrap_or_default();
            summary.commit = detached_commit(summary.branch.as_deref(), summary.cwd.as_deref());
            let since = summary.last_active.or_else(|| Some(locate::modified(&path)));
            (
                stamp,
                Arc::new(Card {
                    verdict: verdicts.get(&id).copied(),
                    id,
                    path: Some(path),
                    summary,
                    since,
                    ..Card::default()
                }),
            )
        };
        let mut cards: Vec<_> = locate::transcripts(paths).map(card).collect();
        cards.sort_by_cached_key(|(_, card)| (card.rank(), card.path.clone()));
        for path in known.keys().filter(|path| !path.exists()) {
            cache.forget(path);
        }
        let (stamps, cards) = cards.into_iter().unzip();
        Self { cards, done: 0, stamps, project_folders: locate::project_folders(paths).collect(), cache, prices }
    }

    /// Reads the sessions that have changed. `progress` is called after each, and may break.
    pub fn fill(&mut self, mut progress: impl FnMut(&Self) -> ControlFlow<()>) {
        let paths: Vec<PathBuf> = self.cards.iter().filter_map(|card| card.path.clone()).collect();
        let salt = fingerprint((FORMAT, env!("CARGO_PKG_VERSION"), format!("{:?}", self.prices)));
        let surroundings = Surroundings::of(self.project_folders.iter().cloned());
        let mut stamps_beside = HashMap::new();
        let mut stale = Vec::new();
        for (index, path) in paths.iter().enumerate() {
            let beside = surroundings.agents_beside(path);
            let stamp_beside = *stamps_beside.entry(path.parent()).or_insert_with(|| stamp_of(beside.iter().cloned()));
            let folders = surroundings.homes_of(path).iter().flat_map(|home| locate::agent_folders(home));
            let own = folders.flat_map(|folder| children(&folder)).chain([path.clone()]);
            let stamp = fingerprint((salt, stamp_beside, stamp_of(own))) as i64;
            if self.stamps[index] != stamp {
                self.stamps[index] = stamp;
                stale.push(index);
            }
        }
        self.done = paths.len() - stale.len();
        let prices = self.prices.clone();
        in_parallel(
            &stale,
            |&index| read(surroundings.reader(&paths[index], &prices)),
            |&index, (summary, ledger)| {
                self.cache.store(&paths[index], self.stamps[index], &summary, &ledger);
                let card = Arc::make_mut(&mut self.cards[index]);
                card.since = summary.last_active.or(card.since);
                card.summary = summary;
                self.done += 1;
                progress(self)
            },
        );
        self.cache.flush();
    }

    /// Each session's responses, the oldest session first, so that history counts where it was made.
    pub fn ledgers(&mut self, mut take: impl FnMut(&Card, &Ledger)) {
        let mut order: Vec<usize> = (0..self.cards.len()).collect();
        order.sort_by_key(|index| (self.cards[*index].since, &self.cards[*index].path));
        for index in order {
            let Some(path) = &self.cards[index].path else { continue };
            let ledger = self.cache.ledger(path, self.stamps[index]).unwrap_or_else(|| {
                let (summary, ledger) = read(SessionReader::new(path, self.prices.clone()));
                self.cache.store(path, self.stamps[index], &summary, &ledger);
                ledger
            });
            take(&self.cards[index], &ledger);
        }
        self.cache.flush();
    }
}

fn stamp_of(files: impl Iterator<Item = PathBuf>) -> u64 {
    let stamp =
        |path: PathBuf| fingerprint((&path, path.metadata().ok().map(|facts| (facts.len(), facts.modified().ok()))));
    files.map(stamp).fold(0, u64::wrapping_add)
}
