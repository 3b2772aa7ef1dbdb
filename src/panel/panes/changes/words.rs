//! How a changed file is put into words, in its row and above its diff.

use ratatui::style::Style;
use ratatui::text::Span;
use unicode_segmentation::UnicodeSegmentation;

use crate::panel::state::shared::Shared;
use crate::panel::widgets::cells::span;
use crate::panel::widgets::theme::Theme;
use crate::session::changes::{Author, Edit, FileStatus, Lines};
use crate::sys::text::format::dotted;
use crate::sys::text::{clean, width};

pub fn author(author: Author, shared: &Shared) -> String {
    let Author::Agent(key) = author else { return "main".to_owned() };
    let agent = shared.session().and_then(|session| session.agents.iter().find(|agent| agent.key == key));
    agent.map_or_else(|| "an agent".to_owned(), |agent| agent.description.to_string())
}

pub fn authors(authors: &[Author], shared: &Shared) -> String {
    authors.iter().map(|one| author(*one, shared)).collect::<Vec<_>>().join(", ")
}

/// No more of them than overfill a width: a file may have thousands.
pub fn first_authors(all: &[Author], columns: usize, shared: &Shared) -> String {
    // With its comma, each takes three columns at the least.
    authors(&all[..all.len().min(columns / 3 + 2)], shared)
}

/// From each turn's `at`, ascending. Of many, only the first and the last are named.
pub fn turns(turns: &[u64], shared: &Shared) -> Option<String> {
    let number = |at: &u64| Some(shared.session()?.turn_at(*at)?.number?.to_string());
    let numbers: Vec<String> = turns.iter().filter_map(number).collect();
    match &numbers[..] {
        [] => None,
        [only] => Some(format!("turn {only}")),
        [first, _, _, _, _, .., last] => Some(format!("{} turns from {first} to {last}", numbers.len())),
        _ => Some(format!("turns {}", numbers.join(", "))),
    }
}

/// Its author, or all who may be that.
fn maker(edit: &Edit, shared: &Shared) -> String {
    if let Some(sure) = edit.sure_author() {
        return author(sure, shared);
    }
    let candidates: std::collections::BTreeSet<Author> = edit.candidates().map(|candidate| candidate.author).collect();
    let mut names: Vec<String> = candidates.into_iter().map(|one| author(one, shared)).collect();
    names.extend(edit.may_be_outside().then(|| "someone outside".to_owned()));
    format!("one of: {}", names.join(", "))
}

/// Who made these edits, and in which turns.
pub fn credit<'a>(edits: impl IntoIterator<Item = &'a Edit>, shared: &Shared) -> String {
    let mut by = Vec::new();
    let mut during = Vec::new();
    for edit in edits {
        let name = maker(edit, shared);
        if !by.contains(&name) {
            by.push(name);
        }
        during.extend(edit.turn);
    }
    during.sort_unstable();
    during.dedup();
    dotted([Some(by.join(", ")), turns(&during, shared)])
}

pub fn status_style(status: FileStatus, theme: &Theme) -> Style {
    match status {
        FileStatus::Added => theme.good,
        FileStatus::Modified => theme.accent,
        FileStatus::Deleted => theme.bad,
    }
}

pub fn counts(lines: Lines, theme: &Theme) -> [Span<'static>; 2] {
    [span(format!("+{} ", lines.added), theme.good), span(format!("−{}", lines.removed), theme.bad)]
}

/// A path's end says most, so it gives way at its start.
pub fn path_end(path: &str, columns: usize) -> String {
    let path = clean(path).replace('\n', " ");
    if width(&path) <= columns {
        return path;
    }
    let mut start = path.len();
    let mut used = 1;
    for (at, grapheme) in path.grapheme_indices(true).rev() {
        used += width(grapheme);
        if used > columns {
            break;
        }
        start = at;
    }
    format!("…{}", &path[start..])
}
