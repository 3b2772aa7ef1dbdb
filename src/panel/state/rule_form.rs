//! The form in which a rule is drafted: a few fields, of which one has the cursor.

use std::path::PathBuf;

use crossterm::event::KeyEvent;
use ratatui::style::Style;
use ratatui_textarea::{TextArea, WrapMode};

use crate::rules::draft::{Deed, Draft, Mistake};
use crate::session::call::{HunkLine, ToolCall};
use crate::session::reading::body::Call;
use crate::sys::text::clean;

#[derive(Debug)]
pub struct RuleForm {
    pub project: PathBuf,
    /// In the order of `LABELS`.
    pub fields: [TextArea<'static>; 5],
    pub current: usize,
    /// It has the keyboard.
    pub is_editing: bool,
}

pub const LABELS: [&str; 5] = ["Pattern", "Scope", "Globs", "Name", "Tell it"];
const BODY: usize = LABELS.len() - 1;

impl RuleForm {
    pub fn new(draft: Draft, project: PathBuf) -> Self {
        let editor = |text: String| {
            let mut editor = TextArea::default();
            editor.set_wrap_mode(WrapMode::Glyph);
            editor.set_cursor_line_style(Style::new());
            editor.insert_str(text);
            editor
        };
        let mut fields = [draft.pattern, draft.scope, draft.globs, draft.name, draft.body].map(editor);
        fields[BODY].set_wrap_mode(WrapMode::WordOrGlyph);
        Self { project, fields, current: 0, is_editing: true }
    }

    pub fn draft(&self) -> Draft {
        let [pattern, scope, globs, name, body] = self.fields.each_ref().map(|field| field.lines().join("\n"));
        Draft { name, pattern, scope, globs, body }
    }

    pub fn is_at_body(&self) -> bool {
        self.current == BODY
    }

    pub fn step(&mut self, by: isize) {
        self.current = (self.current as isize + by).rem_euclid(LABELS.len() as isize) as usize;
    }

    /// Only the body has more than one line.
    pub fn paste(&mut self, text: &str) {
        let text = if self.is_at_body() { clean(text).into_owned() } else { clean(text).replace('\n', "") };
        self.fields[self.current].insert_str(text);
    }

    pub fn edit(&mut self, key: KeyEvent) {
        let is_at_body = self.is_at_body();
        let field = &mut self.fields[self.current];
        field.input(key);
        if field.lines().len() > 1 && !is_at_body {
            field.undo();
        }
    }
}

/// What a call would be faulted for: the text that was looked for if the call has it, or else the file's line with this
/// number, or else the first thing that it wrote.
pub fn mistake_in(call: &Call, sought: &str, line: Option<u64>) -> Result<Mistake, String> {
    let (deed, lines) = match &call.typed {
        ToolCall::Edit { path: Some(path), .. } | ToolCall::Write { path: Some(path), .. } => {
            (Deed::Wrote(path.clone()), added_lines(call))
        }
        ToolCall::Shell { command, .. } => (Deed::Called(call.tool.clone()), vec![(None, command.as_str())]),
        typed => (Deed::Called(call.tool.clone()), vec![(None, typed.path().unwrap_or(&call.subject))]),
    };
    let is_sought = !sought.is_empty() && lines.iter().any(|(_, text)| text.contains(sought));
    let numbered = lines.iter().find(|(number, _)| line.is_some() && *number == line);
    let chosen = numbered.into_iter().chain(&lines).map(|(_, text)| *text).find(|text| !text.trim().is_empty());
    let text = if is_sought { sought } else { chosen.ok_or("this call wrote no text that a rule could match")? };
    Ok(Mistake { deed, text: text.to_owned() })
}

/// Each with its number in the file, where that is known.
fn added_lines(call: &Call) -> Vec<(Option<u64>, &str)> {
    let mut added = Vec::new();
    for change in &call.changes {
        for hunk in &change.hunks {
            let kept = hunk.lines.iter().filter(|line| matches!(line, HunkLine::Same(_) | HunkLine::Added(_)));
            for (number, line) in (hunk.new_start..).zip(kept) {
                if let HunkLine::Added(text) = line {
                    added.push((change.is_numbered.then_some(number), text.as_str()));
                }
            }
        }
    }
    added
}
