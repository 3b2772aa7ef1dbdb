//! Completes the path that is being typed after `@` in the send box.

use std::path::{Path, PathBuf};

use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::panel::state::composer::Composer;
use crate::panel::state::job::{Job, News};
use crate::panel::widgets::canvas::{Canvas, take_bottom};
use crate::panel::widgets::cells::Cells;
use crate::panel::widgets::list::best_matches;
use crate::sys::mentions;
use crate::sys::text::{tail, width};

const MOST_PATHS: usize = 50_000;
const MOST_OFFERED: usize = 6;

#[derive(Default)]
pub struct Completion {
    /// What has been typed of a name, while the cursor is at the end of one.
    query: Option<String>,
    /// Read anew for each name, and absent until then.
    listing: Option<Listing>,
    offered: Vec<String>,
    selected: usize,
}

struct Listing {
    /// The shallowest first. A folder ends with a slash.
    paths: Vec<String>,
    is_cut: bool,
}

impl Completion {
    /// It must follow every change to the box. `None` is a box that is closed.
    pub fn follow(&mut self, composer: Option<&Composer>) {
        let line = composer.filter(|composer| composer.takes_prompt()).map(Composer::line_to_cursor);
        let query = line.as_deref().and_then(mentions::unfinished).map(|name| name.query.to_owned());
        if query.is_none() {
            *self = Self::default();
        } else if query != self.query {
            self.query = query;
            self.offer();
        }
    }

    fn offer(&mut self) {
        let (Some(query), Some(listing)) = (&self.query, &self.listing) else { return };
        let best = best_matches(query, &listing.paths, String::clone).into_iter().map(|place| &listing.paths[place]);
        // A folder that has been completed offers what is in it.
        let is_entered = |path: &String| path == query && path.ends_with('/');
        self.offered = best.filter(|path| !is_entered(path)).take(MOST_OFFERED).cloned().collect();
        self.selected = 0;
    }

    /// Whether Tab and the arrows are meant for it.
    pub fn is_open(&self) -> bool {
        self.query.is_some() && (self.listing.is_none() || !self.offered.is_empty())
    }

    pub fn step(&mut self, by: isize) {
        self.selected = self.selected.saturating_add_signed(by).min(self.offered.len().saturating_sub(1));
    }

    pub fn accept(&self, composer: &mut Composer) {
        let line = composer.line_to_cursor();
        let (Some(name), Some(path)) = (mentions::unfinished(&line), self.offered.get(self.selected)) else { return };
        for _ in name.written.chars() {
            composer.editor.delete_char();
        }
        let written = mentions::written(path);
        if path.ends_with('/') && !written.ends_with('"') {
            composer.paste(&written);
        } else {
            composer.paste(&format!("{written} "));
        }
    }

    pub fn job(&self, folder: &str, agent_id: Option<&str>) -> Option<Job> {
        self.query.as_ref()?;
        let folder = PathBuf::from(folder);
        let agent_id = agent_id.map(str::to_owned);
        Some(Job::new((folder.clone(), agent_id.clone()), move |worker| {
            let folders = mentions::folders(&folder, agent_id.as_deref());
            let listing = list(&folders, || worker.is_wanted());
            worker.report(listing);
        }))
    }

    pub fn take_news(&mut self, news: News) {
        if let Ok(listing) = news.downcast::<Listing>() {
            self.listing = Some(*listing);
            self.offer();
        }
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, area: &mut Rect) {
        if self.query.is_none() {
            return;
        }
        let theme = canvas.theme;
        let columns = usize::from(area.width);
        let room = usize::from(area.height / 2).max(1);
        let first = (self.selected + 1).saturating_sub(room);
        let mut lines: Vec<Line<'static>> = Vec::new();
        for (place, path) in self.offered.iter().enumerate().skip(first).take(room) {
            let is_selected = place == self.selected;
            let line = Cells::new()
                .left(if is_selected { " ▌" } else { "  " }, theme.accent)
                .left(end_of(path, columns.saturating_sub(3)), theme.text)
                .line(columns);
            lines.push(if is_selected { line.style(theme.selection) } else { line });
        }
        let note = match &self.listing {
            None => Some("looking for files…".to_owned()),
            Some(listing) if listing.is_cut => Some(format!("among the first {MOST_PATHS} paths")),
            Some(_) if lines.is_empty() => Some("no file matches".to_owned()),
            Some(_) => None,
        };
        lines.extend(note.map(|note| Cells::new().left(format!("  {note}"), theme.muted).line(columns)));
        canvas.lines(take_bottom(area, lines.len()), &lines);
    }
}

/// A path's end tells more than its beginning.
fn end_of(path: &str, columns: usize) -> String {
    if width(path) <= columns { path.to_owned() } else { format!("…{}", tail(path, columns.saturating_sub(1))) }
}

/// The paths under the folders, without those that ignore files name.
fn list(folders: &[PathBuf], is_wanted: impl Fn() -> bool) -> Listing {
    let all = folders.iter().flat_map(|folder| paths_under(folder));
    let mut paths: Vec<String> = all.take_while(|_| is_wanted()).take(MOST_PATHS).collect();
    let is_cut = paths.len() == MOST_PATHS;
    paths.sort_by_cached_key(|path| {
        (path.starts_with('.'), path.trim_end_matches('/').matches('/').count(), path.clone())
    });
    paths.dedup();
    Listing { paths, is_cut }
}

fn paths_under(folder: &Path) -> impl Iterator<Item = String> {
    let walk = ignore::WalkBuilder::new(folder)
        .hidden(false)
        .require_git(false)
        .filter_entry(|entry| entry.file_name() != ".git" && !entry.path().ends_with(".claude/worktrees"))
        .build();
    walk.flatten().filter_map(move |entry| {
        let path = entry.path().strip_prefix(folder).ok()?.to_str()?;
        // A message has no way to spell these.
        if path.is_empty() || path.contains(|c: char| c.is_control() || c == '"') {
            return None;
        }
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        Some(if is_folder { format!("{path}/") } else { path.to_owned() })
    })
}
