//! A version of a file, cut into what a diff compares: its lines, or the whole of a file that has none.

use std::ops::Range;
use std::sync::Arc;

use crate::sys::text::fingerprint;
use crate::worktree::{FileKind, Version, is_binary};

#[derive(Clone, Default)]
pub struct Pieces {
    pub version: Option<Version>,
    bytes: Option<Arc<[u8]>>,
    places: Vec<Range<usize>>,
    /// It is binary, or its contents were not kept.
    pub is_opaque: bool,
}

impl Pieces {
    pub fn new(version: Option<Version>, bytes: Option<Arc<[u8]>>) -> Self {
        let Some(known) = version else { return Self::default() };
        let is_opaque = bytes.as_deref().is_none_or(is_binary);
        let whole = bytes.as_deref().unwrap_or_default();
        let mut places = Vec::new();
        let mut start = 0;
        for newline in memchr::memchr_iter(b'\n', whole).filter(|_| !is_opaque && known.kind != FileKind::Link) {
            places.push(start..newline + 1);
            start = newline + 1;
        }
        if start < whole.len() || is_opaque {
            places.push(start..whole.len());
        }
        Self { version, bytes, places, is_opaque }
    }

    pub fn is_kept(&self) -> bool {
        self.version.is_none() || self.bytes.is_some()
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn get(&self, index: usize) -> Option<&[u8]> {
        self.bytes.as_ref()?.get(self.places.get(index)?.clone())
    }

    pub fn hashes(&self) -> Vec<u64> {
        match self.version {
            Some(version) if self.is_opaque => vec![fingerprint(version.content)],
            // A line that is UTF-8 must hash as it does when a transcript tells of it.
            _ => (0..self.len())
                .filter_map(|index| self.get(index))
                .map(|line| str::from_utf8(line).map_or_else(|_| fingerprint(line), fingerprint))
                .collect(),
        }
    }
}
