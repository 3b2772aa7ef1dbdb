//! From selected lines to a comment, and from a comment back to its place in a diff.

use std::collections::HashMap;

use ratatui::text::Line;

use super::opened::Opened;
use crate::panel::pane::View;
use crate::panel::panes::comment_words;
use crate::panel::state::comments::Comment;
use crate::panel::state::request::{Attempt, Request};
use crate::panel::state::shared::Shared;
use crate::panel::widgets::diff::{DiffLine, Kind};
use crate::session::changes::quote::{Fate, Quote, QuotedLine, Side};
use crate::session::changes::{Author, Edit};
use crate::sys::text::fingerprint;

const MOST_LINES: usize = 200;
const MOST_BYTES: usize = 64 << 10;

/// The selected lines, or else the line under the cursor.
pub fn quote(opened: &Opened) -> Result<Quote, String> {
    let selected: Vec<&DiffLine> = opened.view.selected().take(MOST_LINES + 1).collect();
    let first = selected.first().ok_or("this file has no lines to select")?;
    if selected.iter().any(|line| line.hunk != first.hunk) {
        return Err("select lines within one hunk".to_owned());
    }
    let bytes: usize = selected.iter().map(|line| opened.text_of(line).len()).sum();
    if selected.len() > MOST_LINES || bytes > MOST_BYTES {
        return Err(format!("select at most {MOST_LINES} lines, and {} KB", MOST_BYTES >> 10));
    }
    let quoted = |line: &&DiffLine| QuotedLine {
        side: side(line),
        number: line.is_numbered.then_some(number(line)),
        text: opened.text_of(line).to_owned(),
    };
    Ok(Quote {
        path: opened.file.path.to_string(),
        absolute: opened.file.absolute.to_string(),
        lines: selected.iter().map(quoted).collect(),
        after_call: opened.file.edits.last().map(|edit| edit.call_id.to_string()).unwrap_or_default(),
        is_exact: opened.is_exact(),
    })
}

fn side(line: &DiffLine) -> Side {
    match line.kind {
        Kind::Added => Side::Added,
        Kind::Removed => Side::Removed,
        Kind::Same | Kind::Heading => Side::Same,
    }
}

fn number(line: &DiffLine) -> u64 {
    if line.kind == Kind::Removed { line.old } else { line.new }
}

/// Lines that have an unsent comment already open that one.
pub fn begin(opened: &Opened, shared: &Shared) -> Attempt {
    shared.may_keep()?;
    let session = shared.session().ok_or("there is no session yet")?;
    let quote = quote(opened)?;
    let is_on_these =
        |comment: &&Comment| comment.quote.absolute == quote.absolute && comment.quote.lines == quote.lines;
    if let Some(unsent) = shared.comments.unsent().find(is_on_these) {
        return Ok(Request::Comment(Box::new(unsent.clone())));
    }
    let id = shared.comments.free_id(fingerprint((&quote.absolute, &quote.lines)));
    let edits: Vec<&Edit> = opened.view.selected().filter_map(|line| opened.edit_of(line)).collect();
    let mut shares: HashMap<Author, usize> = HashMap::new();
    for edit in &edits {
        *shares.entry(edit.author).or_default() += 1;
    }
    let foremost =
        edits.iter().max_by_key(|edit| (shares[&edit.author], edit.time)).and_then(|edit| edit.sure_author());
    let agent = session.agents.iter().find(|agent| Some(Author::Agent(agent.key)) == foremost);
    Ok(Request::Comment(Box::new(Comment {
        id,
        session_id: session.id.clone(),
        written: shared.now,
        quote,
        agent_id: agent.and_then(|agent| agent.id.as_deref()).map(str::to_owned),
        authors: shares.len(),
        text: String::new(),
        delivery: None,
        failures: 0,
        answer: None,
        is_settled: false,
        fate: Fate::Untouched,
        edits_seen: 0,
    })))
}

/// The file's comments that are not settled, each with the index of the line that it stands under.
pub fn placed<'a>(opened: &Opened, shared: &'a Shared) -> Vec<(usize, &'a Comment)> {
    let on_file =
        shared.comments.all().iter().filter(|it| it.quote.absolute == *opened.file.absolute && !it.is_settled);
    on_file.flat_map(|comment| places(comment, opened).into_iter().map(move |index| (index, comment))).collect()
}

/// The nearest line that reads as its last one did, which a diff in parts can show more than once. After that line has
/// changed, the one nearest by number.
fn places(comment: &Comment, opened: &Opened) -> Vec<usize> {
    let Some(last) = comment.quote.lines.last() else { return Vec::new() };
    let lines = opened.view.lines();
    let code = || (0..lines.len()).filter(|index| lines[*index].kind != Kind::Heading);
    let is_on_its_side = |index: &usize| (lines[*index].kind == Kind::Removed) == (last.side == Side::Removed);
    let distance = |index: &usize| number(&lines[*index]).abs_diff(last.number.unwrap_or(0));
    let mut alike: Vec<usize> =
        code().filter(is_on_its_side).filter(|index| opened.text_of(&lines[*index]) == last.text).collect();
    if alike.is_empty() && comment.fate != Fate::Untouched {
        return Vec::from_iter(code().rev().min_by_key(|index| (distance(index), !is_on_its_side(index))));
    }
    let least = alike.iter().map(distance).min();
    alike.retain(|index| Some(distance(index)) == least);
    alike
}

/// What stands under one line.
pub fn notes(placed: &[(usize, &Comment)], index: usize, view: View<'_>) -> Vec<Line<'static>> {
    let here = placed.iter().filter(|(place, _)| *place == index);
    here.flat_map(|(_, comment)| comment_words::note(comment, view)).collect()
}
