//! Who may do what on the control socket. `docs/security.md` gives the limits of these checks.

use axum::extract::connect_info::Connected;
use axum::serve::IncomingStream;
use tokio::net::UnixListener;

use crate::api::log::Reader;
use crate::session::claude::registry;
use crate::sys::paths::Paths;
use crate::sys::process::{self, ProcessId};

pub struct Guard {
    pub paths: Paths,
    pub host: ProcessId,
    /// Given to the bridge alone, on our stdout.
    pub token: String,
}

#[derive(Clone, Debug)]
pub struct Peer {
    pub is_same_user: bool,
    /// Taken as it connects: a process could hand the connection to a child and exit.
    lineage: Vec<ProcessId>,
}

impl Connected<IncomingStream<'_, UnixListener>> for Peer {
    fn connect_info(stream: IncomingStream<'_, UnixListener>) -> Self {
        let credentials = stream.io().peer_cred().ok();
        let pid = credentials.and_then(|peer| u32::try_from(peer.pid()?).ok());
        let host = std::os::unix::process::parent_id();
        Self {
            is_same_user: credentials.is_some_and(|peer| peer.uid() == rustix::process::geteuid().as_raw()),
            // The bridge connects for every event. It has its token, and needs no walk up the process tree.
            lineage: pid.filter(|pid| *pid != host).map(process::lineage).unwrap_or_default(),
        }
    }
}

impl Guard {
    /// An agent's shell runs as the same user, and must not speak as the person.
    pub fn may_write(&self, peer: &Peer) -> bool {
        let registered = registry::processes(&self.paths).into_iter();
        let logged = Reader::new(&self.paths.log()).sessions(None, 500).unwrap_or_default();
        let mut hosts =
            registered.chain(logged.into_iter().map(|(_, session)| session.host)).chain([self.host.clone()]);
        !peer.lineage.is_empty() && !hosts.any(|host| peer.lineage.iter().any(|ancestor| ancestor.is(&host)))
    }
}
