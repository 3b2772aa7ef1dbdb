//! Keeps up with sessions that run, for a card of each.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::Card;
use crate::api::log::Reader;
use crate::session::SessionReader;
use crate::session::claude::locate;
use crate::session::host::Host;
use crate::session::target::Found;
use crate::sys::config::Config;
use crate::sys::paths::Paths;
use crate::sys::prices::Prices;
use crate::sys::watch::{Hint, Watch};

pub struct Running {
    paths: Paths,
    pub config: Config,
    pub prices: Arc<Prices>,
    hosts: Vec<Host>,
    readers: HashMap<String, SessionReader>,
    log: Reader,
}

impl Running {
    pub fn new(paths: &Paths, config: &Config, prices: Arc<Prices>) -> Self {
        let log = Reader::new(&paths.log());
        Self { paths: paths.clone(), config: config.clone(), prices, hosts: Vec::new(), readers: HashMap::new(), log }
    }

    /// Reads what is new in these sessions, and has their files watched. True when it must look again at once.
    pub fn read(&mut self, hosts: Vec<Host>, hint: &Hint, watch: &mut Watch) -> bool {
        self.log.was_replaced();
        self.hosts = hosts;
        self.readers
            .retain(|id, reader| self.hosts.iter().any(|host| host.session_id == *id) && reader.path().exists());
        let mut folders: Vec<_> =
            self.paths.registries().chain((!self.hosts.is_empty()).then(|| self.paths.data.clone())).collect();
        for host in &self.hosts {
            if let Some(reader) = self.readers.get_mut(&host.session_id) {
                if reader.folders().any(|folder| hint.concerns(&folder)) {
                    reader.read(hint, &mut |_| ControlFlow::Continue(()));
                }
            } else if let Some(path) = Found::with_id(&self.paths, &host.session_id).path {
                let mut reader =
                    SessionReader::new(&path, self.prices.clone()).with_work(&self.paths, &self.config.checks);
                reader.read_all();
                self.readers.insert(host.session_id.clone(), reader);
            } else {
                folders.extend(host.cwd.iter().flat_map(|cwd| locate::folders_for(&self.paths, cwd.as_ref())));
            }
        }
        watch.set(folders.into_iter().chain(self.readers.values().flat_map(SessionReader::folders)))
    }

    pub fn cards(&mut self) -> Vec<Card> {
        let mut cards = Vec::new();
        for host in &self.hosts {
            let session = self.readers.get_mut(&host.session_id).map(|reader| reader.session(Some(host.started)));
            let log = self.log.recent(&host.session_id).unwrap_or_default();
            cards.push(Card::running(host, session.as_ref(), &log, &self.prices, self.config.ui.patience()));
        }
        cards
    }
}
