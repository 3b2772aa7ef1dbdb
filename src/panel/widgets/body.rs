//! A turn's or an agent's prompts, answers and calls as lines. Each item is wrapped once, not at every frame.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use ratatui::style::Style;
use ratatui::text::Line;

use super::cells::span;
use super::markdown;
use super::theme::Theme;
use super::wrap::{self, Margin};
use crate::session::Origin;
use crate::session::model::body::{Body, Call, DiffLine, Item};
use crate::sys::text::format;

type Lines = Rc<[Line<'static>]>;

#[derive(Default)]
pub struct Cache {
    made_for: (usize, bool, Theme),
    /// By the item's address. Holding the item keeps that address from being reused.
    items: HashMap<*const Item, (Arc<Item>, Lines)>,
}

impl Cache {
    pub fn lines(&mut self, body: &Body, pen: &Pen<'_>) -> Vec<Lines> {
        let Pen { theme, columns, expanded } = *pen;
        let mut earlier = std::mem::take(&mut self.items);
        if std::mem::replace(&mut self.made_for, (columns, expanded, theme.clone())) != self.made_for {
            earlier.clear();
        }

        let mut parts: Vec<Lines> = Vec::with_capacity(body.items.len() * 2);
        let gap: Lines = Rc::new([Line::default()]);
        let mut follows_call = false;
        for (index, item) in body.items.iter().enumerate() {
            let is_call = matches!(**item, Item::Call(_));
            if !(std::mem::replace(&mut follows_call, is_call) && is_call) {
                parts.push(gap.clone());
            }
            if index == 1 && body.dropped > 0 {
                parts.push(Rc::new([Line::styled(
                    format!("… {} earlier items are in the transcript", body.dropped),
                    theme.muted,
                )]));
            }
            let kept = earlier.remove(&Arc::as_ptr(item)).unwrap_or_else(|| (item.clone(), pen.item(item).into()));
            parts.push(kept.1.clone());
            self.items.insert(Arc::as_ptr(item), kept);
        }
        parts
    }
}

pub struct Pen<'a> {
    pub theme: &'a Theme,
    pub columns: usize,
    pub expanded: bool,
}

impl Pen<'_> {
    fn item(&self, item: &Item) -> Vec<Line<'static>> {
        let theme = self.theme;
        match item {
            Item::Prompt { origin: Origin::Notification, text } => {
                self.text(text, theme.muted, &Margin::hanging("↩ ", theme.muted), 6)
            }
            Item::Prompt { text, .. } => self.text(text, theme.heading, &Margin::hanging("❯ ", theme.accent), 16),
            Item::Answer(text) => markdown::render(text, theme, self.columns),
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
            ratatui::text::Span::raw(&call.subject),
            span(took.unwrap_or_default(), theme.muted),
        ];
        let mut lines = self.shorten(wrap::spans(&head, &Margin::hanging(mark, style), self.columns), 6);
        lines.extend(self.diff(&call.diff));
        // An edit's result only says that the edit was made.
        if let Some(result) =
            call.result.as_ref().filter(|it| !it.output.is_empty() && (it.failed || call.diff.is_empty()))
        {
            let (style, most) = if result.failed { (theme.bad, 8) } else { (theme.muted, 3) };
            lines.extend(self.text(&result.output, style, &Margin::each("  │ ", theme.border), most));
        }
        lines
    }

    pub fn diff(&self, diff: &[DiffLine]) -> Vec<Line<'static>> {
        let line = |line: &DiffLine| {
            let (mark, text, style) = match line {
                DiffLine::Same(text) => ("    ", text.as_str(), self.theme.muted),
                DiffLine::Removed(text) => ("  - ", text.as_str(), self.theme.bad),
                DiffLine::Added(text) => ("  + ", text.as_str(), self.theme.good),
                DiffLine::Gap => ("  ⋮ ", "", self.theme.muted),
            };
            wrap::text(text, style, &Margin::hanging(mark, style), self.columns)
        };
        self.shorten(diff.iter().flat_map(line).collect(), 14)
    }

    fn text(&self, text: &str, style: Style, margin: &Margin, most: usize) -> Vec<Line<'static>> {
        self.shorten(wrap::text(text, style, margin, self.columns), most)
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
