//! The palette: every action, found by its name, by a plain word for it, or by what it does.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use crate::panel::widgets::canvas::{Canvas, frame, inner_columns, take_bottom, take_top};
use crate::panel::widgets::cells::Cells;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::keys::{Binding, Key, character};
use crate::panel::widgets::wrap::{self, Margin};
use crate::sys::text::pad;

/// What people call an action, where neither its name nor its help says so.
const PLAIN_WORDS: &[(Verb, &str)] = &[
    (Verb::Undo, "revert rollback discard restore"),
    (Verb::Verify, "test tests build lint check"),
    (Verb::UntilGreen, "fix retry"),
    (Verb::Changes, "diff files edits review"),
    (Verb::Reviewed, "accept approve viewed"),
    (Verb::Stop, "kill cancel abort interrupt"),
    (Verb::Pause, "resume continue hold"),
    (Verb::Send, "message prompt reply chat"),
    (Verb::SendAll, "broadcast"),
    (Verb::NewAgent, "spawn subagent"),
    (Verb::Permission, "allow deny answer"),
    (Verb::Limits, "budget quota cap"),
    (Verb::Stats, "cost usage spend"),
    (Verb::Mods, "settings config options"),
    (Verb::Journal, "log history"),
    (Verb::Search, "find grep"),
    (Verb::Sessions, "switch"),
    (Verb::Copy, "clipboard yank"),
    (Verb::Quit, "exit"),
];

/// An action, and why it can do nothing now, if it cannot.
pub struct Offered<'a> {
    pub binding: &'a Binding,
    pub off: Option<String>,
}

fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// Lower is better. Each typed word must begin a word: letters picked from all over would match nearly anything.
fn rank(typed: &[String], binding: &Binding) -> Option<usize> {
    let name = words(binding.action.name());
    let plain = PLAIN_WORDS.iter().find(|(verb, _)| *verb == binding.action).map_or("", |(_, plain)| plain);
    let (plain, help) = (words(plain), words(binding.help));
    let begin = |known: &[String]| typed.iter().all(|start| known.iter().any(|word| word.starts_with(start)));
    let ways = [
        typed.is_empty() || typed == name,
        typed.iter().all(|word| plain.contains(word)),
        name.join(" ").starts_with(&typed.join(" ")),
        begin(&name),
        begin(&[&name[..], &plain].concat()),
        begin(&[name.as_slice(), &plain, &help].concat()),
    ];
    ways.iter().position(|matches| *matches)
}

#[derive(Debug, Default)]
pub struct Palette {
    query: String,
    selected: usize,
}

impl Palette {
    /// The places of the bindings that match, the best first.
    fn matches(&self, bindings: &[Binding]) -> Vec<usize> {
        let typed = words(&self.query);
        let mut ranked: Vec<(usize, usize)> =
            bindings.iter().enumerate().filter_map(|(place, binding)| Some((rank(&typed, binding)?, place))).collect();
        ranked.sort_unstable();
        ranked.into_iter().map(|(_, place)| place).collect()
    }

    pub fn chosen(&self, bindings: &[Binding]) -> Option<Verb> {
        Some(bindings[*self.matches(bindings).get(self.selected)?].action)
    }

    pub fn key(&mut self, key: KeyEvent, bindings: &[Binding]) {
        match key.code {
            KeyCode::Up => self.selected = self.selected.saturating_sub(1),
            KeyCode::Down => self.selected = (self.selected + 1).min(self.matches(bindings).len().saturating_sub(1)),
            KeyCode::Backspace => {
                self.query.pop();
                self.selected = 0;
            }
            _ if let Some(typed) = character(key) => {
                self.query.push(typed);
                self.selected = 0;
            }
            _ => {}
        }
    }

    /// `actions` are `bindings`, in the same order.
    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, bindings: &[Binding], actions: &[Offered<'_>]) {
        let theme = canvas.theme;
        let columns = inner_columns(area);
        let mut inner = frame(canvas, area, "Commands", Line::default(), theme.accent);
        let typed = Cells::new().left(": ", theme.accent).left(&self.query, theme.text).left("▏", theme.accent);
        canvas.lines(take_top(&mut inner, 1), [&typed.line(columns)]);

        let matches = self.matches(bindings);
        let note = match matches.get(self.selected).map(|place| &actions[*place]) {
            Some(Offered { off: Some(cause), .. }) => format!("off: {cause}"),
            Some(action) => action.binding.help.to_owned(),
            None => return canvas.lines(inner, [&Line::styled("  no match", theme.muted)]),
        };
        let note = wrap::text(&note, theme.muted, &Margin::default(), columns);
        canvas.lines(take_bottom(&mut inner, 2), &note);

        let first = (self.selected + 1).saturating_sub(inner.height.into());
        for ((position, place), row) in matches.iter().enumerate().skip(first).zip(inner.rows()) {
            let Offered { binding, off } = &actions[*place];
            let is_selected = position == self.selected;
            let key = binding.keys.first().map(Key::label).unwrap_or_default();
            let line = Cells::new()
                .left(if is_selected { "▌" } else { " " }, theme.accent)
                .left(
                    pad(&binding.action.name().replace('_', " "), 17),
                    if off.is_some() { theme.muted } else { Style::new() },
                )
                .left(binding.help, theme.muted)
                .column(true, key, 6, theme.accent)
                .line(columns);
            canvas.lines(row, [&if is_selected { line.style(theme.selection) } else { line }]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::panel::widgets::keys::Keymap;

    fn chosen(query: &str) -> Option<Verb> {
        Palette { query: query.to_owned(), selected: 0 }.chosen(&Keymap::default().browse)
    }

    #[test]
    fn every_action_is_found_by_its_name() {
        for binding in Keymap::default().browse {
            assert_eq!(chosen(binding.action.name()), Some(binding.action));
        }
    }

    #[test]
    fn plain_words_find_an_action_and_others_find_none() {
        assert_eq!(
            ["revert", "test", "Run tests", "new ag"].map(chosen),
            [Verb::Undo, Verb::Verify, Verb::Verify, Verb::NewAgent].map(Some)
        );
        assert_eq!(["worktree", "push", "xyz"].map(chosen), [None; 3]);
    }
}
