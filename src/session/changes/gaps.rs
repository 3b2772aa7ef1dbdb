//! What a list of changed files leaves out.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::sys::text::format;

/// So many of a kind are named.
const NAMED: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    /// A command that plainly writes, of which nothing was recorded. Safe to print, as are the others.
    Command(Arc<str>),
    /// Files that commands changed, and that Claude Code does not even name.
    Unnamed(u64),
    /// Why a call has no checkpoint.
    Unscanned(Arc<str>),
    HeadMove(Arc<str>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Gaps {
    commands: BTreeSet<Arc<str>>,
    pub unlisted_files: u64,
    causes: BTreeSet<Arc<str>>,
    head_moves: Vec<Arc<str>>,
}

impl Gaps {
    pub fn add(&mut self, gap: &Gap) {
        match gap {
            Gap::Command(name) => self.commands.extend([name.clone()]),
            Gap::Unnamed(count) => self.unlisted_files = self.unlisted_files.saturating_add(*count),
            Gap::Unscanned(cause) => self.causes.extend([cause.clone()]),
            Gap::HeadMove(words) => self.head_moves.push(words.clone()),
        }
    }

    /// One sentence for the person. `None` when nothing is known to be missing.
    pub fn note(&self) -> Option<String> {
        let mut reasons: Vec<String> = self.causes.iter().take(NAMED).map(|cause| cause.to_string()).collect();
        if !self.commands.is_empty() {
            let names: Vec<String> = self.commands.iter().take(NAMED).map(|name| format!("`{name}`")).collect();
            let more = if self.commands.len() > NAMED { " and others" } else { "" };
            reasons.push(format!("what {}{more} wrote is not recorded", names.join(", ")));
        }
        if self.unlisted_files > 0 {
            reasons
                .push(format!("Claude Code left out {}", format::count(self.unlisted_files as usize, "changed file")));
        }
        (!reasons.is_empty()).then(|| format!("May be incomplete: {}", reasons.join("; ")))
    }

    /// A checkout or a pull is told as that, and its files are not listed.
    pub fn head_moves(&self) -> Option<String> {
        let last = self.head_moves.last()?;
        Some(match self.head_moves.len() {
            1 => format!("HEAD moved ({last}); the files that came with that are not listed"),
            count => format!("HEAD moved {count} times (last: {last}); the files that came with that are not listed"),
        })
    }
}
