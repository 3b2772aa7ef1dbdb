//! A turn's or an agent's prompts, answers and calls as lines. Each item is wrapped once, not at every frame.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::cells::span;
use super::diff::{Diff, Kind, Look, NumberedHunk};
use super::markdown;
use super::theme::Theme;
use super::wrap::{self, Margin};
use crate::session::Origin;
use crate::session::call::{Field, Question, TaskStatus, TaskUpdate, ToolCall};
use crate::session::reading::body::{Body, Call, Change, Item};
use crate::sys::text::format::dotted;
use crate::sys::text::{excerpt, format};

/// A diff that is not opened ends after this many rows.
const DIFF_ROWS: usize = 14;
/// Of one that is opened. Changes colours them all.
const COLOURED_LINES: usize = 300;

type Lines = Rc<[Line<'static>]>;

#[derive(Default)]
pub struct Cache {
    /// The width and the theme.
    made_for: (usize, Theme),
    /// By the item's address, and whether it is shown whole. Holding the item keeps that address from being reused.
    items: HashMap<(*const Item, bool), Kept>,
}

struct Kept {
    item: Arc<Item>,
    lines: Lines,
    is_coloured: bool,
}

pub struct ItemLines {
    /// What parts it from the item before.
    pub before: Vec<Line<'static>>,
    pub lines: Lines,
    key: (*const Item, bool),
}

impl Cache {
    /// `is_opened` is asked with each item's number.
    pub fn lines(&mut self, body: &Body, pen: &Pen<'_>, is_opened: impl Fn(usize) -> bool) -> Vec<ItemLines> {
        let mut earlier = std::mem::take(&mut self.items);
        let made_for = (pen.columns, pen.theme.clone());
        if self.made_for != made_for {
            self.made_for = made_for;
            earlier.clear();
        }
        let mut all = Vec::with_capacity(body.items.len());
        let mut follows_call = false;
        for (index, item) in body.items.iter().enumerate() {
            let is_call = matches!(**item, Item::Call(_));
            let mut before = if is_call && follows_call { Vec::new() } else { vec![Line::default()] };
            follows_call = is_call;
            if index == 1 && body.dropped > 0 {
                before.push(Line::styled(
                    format!("… {} earlier items are in the transcript", body.dropped),
                    pen.theme.muted,
                ));
            }
            let expanded = pen.expanded || is_opened(index + body.dropped);
            let key = (Arc::as_ptr(item), expanded);
            let plain = || Pen { expanded, colours_code: false, ..*pen }.item(item).into();
            let kept =
                earlier.remove(&key).unwrap_or_else(|| Kept { item: item.clone(), lines: plain(), is_coloured: false });
            all.push(ItemLines { before, lines: kept.lines.clone(), key });
            self.items.insert(key, kept);
        }
        all
    }

    /// Gives an item's code its colours, which takes too long to do for all. Its lines stay as many.
    pub fn colour(&mut self, item: &mut ItemLines, pen: &Pen<'_>) {
        if let Some(kept) = self.items.get_mut(&item.key).filter(|kept| !kept.is_coloured) {
            kept.lines = Pen { expanded: item.key.1, colours_code: true, ..*pen }.item(&kept.item).into();
            kept.is_coloured = true;
            item.lines = kept.lines.clone();
        }
    }
}

pub struct Pen<'a> {
    pub theme: &'a Theme,
    pub columns: usize,
    pub expanded: bool,
    pub colours_code: bool,
}

impl Pen<'_> {
    fn item(&self, item: &Item) -> Vec<Line<'static>> {
        let theme = self.theme;
        match item {
            Item::Prompt { origin: Origin::Notification, text } => {
                self.text(text, theme.muted, &Margin::hanging("Report: ", theme.muted), 6)
            }
            Item::Prompt { text, .. } => self.text(text, theme.heading, &Margin::hanging("❯ ", theme.accent), 16),
            Item::Answer(text) => self.markdown(text, self.columns),
            Item::Thinking(text) => self.text(text, theme.muted.italic(), &Margin::hanging("∴ ", theme.muted), 3),
            Item::Output(text) => self.text(text, theme.muted, &Margin::each("│ ", theme.border), 12),
            Item::Notice(text) => self.text(text, theme.warn, &Margin::hanging("■ ", theme.warn), 3),
            Item::Error(text) => self.text(text, theme.bad, &Margin::hanging("✗ ", theme.bad), 12),
            Item::Call(call) => self.call(call),
        }
    }

    fn call(&self, call: &Call) -> Vec<Line<'static>> {
        let theme = self.theme;
        let (mark, style) = match &call.result {
            Some(result) if result.failed => ("✗ ", theme.bad),
            Some(_) => ("✓ ", theme.good),
            None => ("▸ ", theme.accent),
        };
        let took =
            call.result.as_ref().and_then(|result| Some(format!(" {}", format::latency(result.time? - call.started?))));
        let head = [
            span(format!("{} ", call.tool), theme.heading),
            Span::raw(if is_drawn_below(&call.typed) { "" } else { &call.subject }),
            span(took.unwrap_or_default(), theme.muted),
        ];
        let mut lines = self.shorten(wrap::spans(&head, &Margin::hanging(mark, style), self.columns), 6);
        for change in &call.changes {
            lines.extend(self.change(change, matches!(call.typed, ToolCall::Shell { .. })));
        }
        lines.extend(self.input(&call.typed));
        // These results only say that the call was made.
        let is_silent = matches!(call.typed, ToolCall::Tasks(_) | ToolCall::Edit { .. } | ToolCall::Write { .. });

        if let Some(result) = call.result.as_ref().filter(|it| !it.output.is_empty() && (it.failed || !is_silent)) {
            let (style, most) = if result.failed { (theme.bad, 8) } else { (theme.muted, 3) };
            let output = wrap::text(&result.output, style, &Margin::each("  │ ", theme.border), self.columns);
            // A command's result is at its end.
            let is_command = matches!(call.typed, ToolCall::Shell { .. });
            lines.extend(if is_command { self.keep_end(output, most) } else { self.shorten(output, most) });
        }
        lines
    }

    /// The inputs that a line beside the tool's name cannot hold.
    fn input(&self, call: &ToolCall) -> Vec<Line<'static>> {
        let theme = self.theme;
        match call {
            ToolCall::Plan { text } => {
                let mut lines = self.markdown(text, self.columns.saturating_sub(4));
                for line in &mut lines {
                    line.spans.insert(0, span("  │ ", theme.border));
                }
                self.shorten(lines, 24)
            }
            ToolCall::Tasks(TaskUpdate::List(todos)) => {
                todos.iter().flat_map(|todo| self.task(&todo.text, todo.status)).collect()
            }
            ToolCall::Tasks(TaskUpdate::Create { subject, .. }) => self.task(subject, TaskStatus::Pending),
            ToolCall::Tasks(TaskUpdate::Change { id, subject, status }) => {
                let state = status.map_or("changed", |status| task_look(status, theme).2);
                let words = dotted([Some(format!("task {id} {state}")), subject.clone()]);
                self.task(&words, status.unwrap_or(TaskStatus::Pending))
            }
            ToolCall::Questions(questions) => questions.iter().flat_map(|question| self.question(question)).collect(),
            ToolCall::Other { subject: None, fields, .. } => {
                let field = |field: &Field| {
                    self.text(
                        &field.value,
                        theme.text,
                        &Margin::hanging(format!("  {} ", excerpt(&field.name, 16)), theme.muted),
                        3,
                    )
                };
                self.shorten(fields.iter().flat_map(field).collect(), 8)
            }
            _ => Vec::new(),
        }
    }

    fn markdown(&self, text: &str, columns: usize) -> Vec<Line<'static>> {
        let render = if self.colours_code { markdown::render_with_syntax } else { markdown::render };
        render(text, self.theme, columns)
    }

    fn task(&self, text: &str, status: TaskStatus) -> Vec<Line<'static>> {
        let (mark, style, _) = task_look(status, self.theme);
        wrap::text(text, style, &Margin::hanging(format!("  {mark} "), style), self.columns)
    }

    fn question(&self, question: &Question) -> Vec<Line<'static>> {
        let theme = self.theme;
        let mut lines = wrap::text(&question.text, theme.text, &Margin::hanging("  ? ", theme.accent), self.columns);
        let bullet = if question.multi_select { "    □ " } else { "    ○ " };
        for option in &question.options {
            let words = [
                span(format!("{}  ", option.label), theme.text),
                span(option.description.as_deref().unwrap_or_default(), theme.muted),
            ];
            lines.extend(wrap::spans(&words, &Margin::hanging(bullet, theme.muted), self.columns));
        }
        lines
    }

    /// `is_named` puts the file's path above it.
    pub fn change(&self, change: &Change, is_named: bool) -> Vec<Line<'static>> {
        let mut lines = Vec::new();
        if is_named {
            lines.push(Line::from(span(format!("  {}", change.path), self.theme.muted)));
        }
        let hunks = change.hunks.iter().map(|hunk| NumberedHunk { hunk, is_numbered: change.is_numbered });
        let mut diff = Diff::new(&change.path, hunks);
        if self.colours_code
            && let Some(colouring) = diff.colouring()
        {
            diff.add_colours(colouring.take(if self.expanded { COLOURED_LINES } else { 2 * DIFF_ROWS }));
        }
        let columns = self.columns.saturating_sub(2);
        let most_rows = if self.expanded { usize::MAX } else { DIFF_ROWS / 2 };
        let look = Look { theme: self.theme, columns, most_rows };
        // The first hunk needs no mark above it.
        let mut rows = diff.rows(1..diff.lines.len(), columns);
        while let Some(row) = rows.next() {
            if diff.lines[row].kind == Kind::Heading {
                lines.push(Line::styled("  ⋮", self.theme.muted));
                continue;
            }
            for mut line in diff.draw_row(row, look) {
                line.spans.insert(0, Span::raw("  "));
                lines.push(line);
            }
            if !self.expanded && lines.len() >= DIFF_ROWS && row + 2 < diff.lines.len() {
                let more = rows.by_ref().count();
                if more > 0 {
                    lines.push(Line::styled(format!("  … {more} more lines"), self.theme.muted));
                }
            }
        }
        lines
    }

    fn text(&self, text: &str, style: Style, margin: &Margin, most: usize) -> Vec<Line<'static>> {
        self.shorten(wrap::text(text, style, margin, self.columns), most)
    }

    fn keep_end(&self, mut lines: Vec<Line<'static>>, most: usize) -> Vec<Line<'static>> {
        if !self.expanded && lines.len() > most + 1 {
            let earlier = lines.len() - most;
            lines.splice(..earlier, [Line::styled(format!("  … {earlier} earlier lines"), self.theme.muted)]);
            lines.shrink_to_fit();
        }
        lines
    }

    fn shorten(&self, mut lines: Vec<Line<'static>>, most: usize) -> Vec<Line<'static>> {
        if !self.expanded && lines.len() > most + 1 {
            let more = lines.len() - most;
            lines.truncate(most);
            lines.shrink_to(most + 1);
            lines.push(Line::styled(format!("  … {more} more lines"), self.theme.muted));
        }
        lines
    }
}

fn is_drawn_below(call: &ToolCall) -> bool {
    matches!(
        call,
        ToolCall::Plan { .. }
            | ToolCall::Questions(_)
            | ToolCall::Other { subject: None, .. }
            | ToolCall::Tasks(TaskUpdate::Create { .. } | TaskUpdate::Change { .. })
    )
}

/// A mark, a style and a word.
fn task_look(status: TaskStatus, theme: &Theme) -> (&'static str, Style, &'static str) {
    match status {
        TaskStatus::Pending => ("○", theme.text, "to do"),
        TaskStatus::InProgress => ("▸", theme.accent, "begun"),
        TaskStatus::Completed => ("✓", theme.muted, "done"),
        TaskStatus::Deleted => ("–", theme.muted, "dropped"),
    }
}
