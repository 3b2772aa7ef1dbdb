//! Keeps a scan from taking a change that an edit tool is making.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::version::Sighting;

/// The files that edit tools are at, each with what it held before. The oldest claim comes first.
#[derive(Clone, Default)]
pub struct Claims(Arc<Mutex<Vec<Claim>>>);

struct Claim {
    call_id: String,
    path: String,
    before: Sighting,
}

impl Claims {
    /// Reads the file.
    pub fn stake(&self, call_id: &str, path: &str) {
        let claim = Claim { call_id: call_id.to_owned(), path: path.to_owned(), before: Sighting::take(path) };
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(claim);
    }

    /// Another edit of the file has ended, so those that still wait begin from this.
    pub fn renew(&self, ended_id: &str, waiting: &[&str], now: &Sighting) {
        let mut claims = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for claim in claims.iter_mut().filter(|claim| claim.call_id != ended_id && waiting.contains(&&*claim.call_id)) {
            claim.before = now.clone();
        }
    }

    pub(super) fn before_of(&self, call_id: &str) -> Option<(String, Sighting)> {
        let claims = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        claims.iter().find(|claim| claim.call_id == call_id).map(|claim| (claim.path.clone(), claim.before.clone()))
    }

    pub(super) fn give_up(&self, call_id: &str) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).retain(|claim| claim.call_id != call_id);
    }

    pub(super) fn by_path(&self) -> HashMap<String, Sighting> {
        let claims = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        claims.iter().rev().map(|claim| (claim.path.clone(), claim.before.clone())).collect()
    }
}
