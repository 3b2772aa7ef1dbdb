//! The model's questions, opened: one at a time, each with its options and a place for an answer in the person's words.

use std::collections::BTreeSet;

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;

use ratatui::style::Style;
use ratatui::text::Line;

use super::permission::why_not_here;
use crate::api::socket::protocol::{Action, Offer};
use crate::api::socket::steering::Question;
use crate::panel::state::awaited::Awaited;
use crate::panel::state::request::{Attempt, Request};
use crate::panel::state::shared::Shared;
use crate::panel::widgets::canvas::{Canvas, Drawn, Spot, inner_columns, pager, take_bottom};
use crate::panel::widgets::cells::span;
use crate::panel::widgets::field::Field;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::keys::{self, character};
use crate::panel::widgets::scroll::{Scroll, distance};
use crate::panel::widgets::theme::Theme;
use crate::panel::widgets::wrap::{self, Margin};
use crate::sys::clock::Millis;

#[derive(Debug)]
pub struct Answers {
    request: Option<u64>,
    questions: Vec<Question>,
    drafts: Vec<Draft>,
    /// The question that is shown. After the last come all the answers, to confirm.
    page: usize,
    /// An option, or after them the person's own words.
    selected: usize,
    pub is_writing: bool,
    /// Set by paging. Without it the selection is kept in view.
    scroll: Option<Scroll>,
    /// Until then a key that picks was meant for something else.
    pub armed_at: Millis,
}

#[derive(Debug, Default)]
struct Draft {
    picked: BTreeSet<usize>,
    own_words: Field,
}

/// What a key means while no answer is being written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    Pick(usize),
    Tick(usize),
    Write,
    Send,
    Enter,
    Previous,
    Move(Verb),
    Close,
}

impl Draft {
    /// Several choices are joined as Claude Code's own dialog joins them.
    fn text(&self, question: &Question) -> String {
        let mut parts: Vec<String> = self.picked.iter().map(|index| question.options[*index].label.clone()).collect();
        parts.push(self.own_words.text().trim().to_owned());
        parts.retain(|part| !part.is_empty());
        parts.join(", ")
    }
}

impl Answers {
    pub fn new(request: Option<u64>, questions: Vec<Question>, now: Millis) -> Self {
        let drafts = questions.iter().map(|_| Draft::default()).collect();
        let armed_at = now + Offer::GUARD;
        Self { request, questions, drafts, page: 0, selected: 0, is_writing: false, scroll: None, armed_at }
    }

    fn awaited(&self) -> Awaited {
        Awaited::Questions { request: self.request, questions: self.questions.clone() }
    }

    /// Keeps up with the id of its questions. False once they no longer wait.
    pub fn keep_up(&mut self, shared: &Shared) -> bool {
        match Awaited::of(shared).filter(|open| open.reads_as(&self.awaited())) {
            Some(Awaited::Questions { request, .. }) => self.request = request,
            _ => return false,
        }
        true
    }

    pub fn meaning(&self, key: KeyEvent, shared: &Shared) -> Option<Key> {
        let verb = keys::lookup(&shared.settings.keymap.browse, key);
        let question = self.questions.get(self.page);
        let number = character(key).and_then(|typed| typed.to_digit(10)?.checked_sub(1));
        match (question, number, key.code) {
            (Some(_), Some(index), _) => self.meaning_of_row(index as usize),
            (Some(question), _, KeyCode::Char(' ')) if question.multi_select => self.meaning_of_row(self.selected),
            (None, _, KeyCode::Char('y')) => Some(Key::Send),
            (_, _, KeyCode::Enter) => Some(Key::Enter),
            (_, _, KeyCode::Left | KeyCode::BackTab) => Some(Key::Previous),
            _ => match verb? {
                Verb::Send if question.is_some() => Some(Key::Write),
                Verb::Back | Verb::Quit => Some(Key::Close),
                verb => distance(verb, 0).map(|_| Key::Move(verb)),
            },
        }
    }

    pub fn meaning_of_row(&self, index: usize) -> Option<Key> {
        let question = self.questions.get(self.page)?;
        match index.cmp(&question.options.len()) {
            std::cmp::Ordering::Less if question.multi_select => Some(Key::Tick(index)),
            std::cmp::Ordering::Less => Some(Key::Pick(index)),
            std::cmp::Ordering::Equal => Some(Key::Write),
            std::cmp::Ordering::Greater => None,
        }
    }

    /// `Request::Nothing` leaves it open.
    pub fn act(&mut self, key: Key, shared: &Shared, drawn: &Drawn) -> Attempt {
        let answerable = self.awaited().answerable(shared);
        if let Key::Move(verb) = key {
            self.travel(verb, answerable.is_ok(), drawn);
            return Ok(Request::Nothing);
        }
        let request = answerable?;
        let options = self.questions.get(self.page).map(|question| question.options.len());
        match (key, options) {
            (Key::Previous, _) => self.turn_to(self.page.saturating_sub(1)),
            (Key::Write, Some(options)) => {
                self.selected = options;
                self.scroll = None;
                self.is_writing = true;
            }
            _ if shared.now < self.armed_at => {}
            (Key::Send | Key::Enter, None) => return Ok(self.write(request)),
            (Key::Pick(index), Some(_)) => {
                self.drafts[self.page] = Draft { picked: BTreeSet::from([index]), ..Draft::default() };
                return self.go_on(request);
            }
            (Key::Tick(index), Some(_)) => {
                self.selected = index;
                let picked = &mut self.drafts[self.page].picked;
                if !picked.remove(&index) {
                    picked.insert(index);
                }
            }
            (Key::Enter, Some(_)) => {
                return match self.meaning_of_row(self.selected) {
                    Some(key @ (Key::Pick(_) | Key::Write)) => self.act(key, shared, drawn),
                    _ => self.go_on(request),
                };
            }
            _ => {}
        }
        Ok(Request::Nothing)
    }

    /// A key while an answer is being written.
    pub fn edit(&mut self, key: KeyEvent, shared: &Shared) -> Attempt {
        let awaited = self.awaited();
        let draft = &mut self.drafts[self.page];
        match keys::lookup(&shared.settings.keymap.compose, key) {
            Some(Verb::Close) => self.is_writing = false,
            Some(Verb::Newline) => draft.own_words.paste("\n"),
            Some(Verb::Submit) => {
                let request = awaited.answerable(shared)?;
                if !self.questions[self.page].multi_select {
                    draft.picked.clear();
                }
                return self.go_on(request);
            }
            _ => draft.own_words.edit(key),
        }
        Ok(Request::Nothing)
    }

    pub fn paste(&mut self, text: &str) {
        if self.is_writing {
            self.drafts[self.page].own_words.paste(text);
        }
    }

    fn travel(&mut self, verb: Verb, can_choose: bool, drawn: &Drawn) {
        let by = distance(verb, drawn.pager.height).unwrap_or(0);
        match self.questions.get(self.page) {
            Some(question) if can_choose && matches!(verb, Verb::Up | Verb::Down) => {
                self.selected = self.selected.saturating_add_signed(by).min(question.options.len());
                self.scroll = None;
            }
            _ => self.scroll.insert(Scroll::From(drawn.top)).step(by, drawn.pager),
        }
    }

    fn turn_to(&mut self, page: usize) {
        self.page = page;
        self.selected = 0;
        self.is_writing = false;
        self.scroll = None;
    }

    /// One choice for one question needs no second look.
    fn go_on(&mut self, request: u64) -> Attempt {
        let question = &self.questions[self.page];
        if self.drafts[self.page].text(question).is_empty() {
            return Err("choose an option, or write an answer".to_owned());
        }
        if self.questions.len() == 1 && !question.multi_select {
            return Ok(self.write(request));
        }
        self.turn_to(self.page + 1);
        Ok(Request::Nothing)
    }

    fn write(&self, request: u64) -> Request {
        let answered = self.questions.iter().zip(&self.drafts);
        let answers = answered.map(|(question, draft)| (question.question.clone(), draft.text(question))).collect();
        Request::Write(Action::Answer { request, answers })
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, mut area: Rect, shared: &Shared) {
        let theme = canvas.theme;
        let columns = inner_columns(area);
        if let Err(cause) = self.awaited().answerable(shared) {
            why_not_here(canvas, &mut area, &cause);
            let lines = self.all_questions(theme, columns);
            return pager(canvas, area, "Question", &[&lines], self.scroll.unwrap_or_default(), true);
        }
        let key_style = if shared.now >= self.armed_at { theme.good.bold() } else { theme.good.dim() };
        canvas.lines(take_bottom(&mut area, 1), [&self.keys(key_style, shared)]);
        let Some(question) = self.questions.get(self.page) else {
            let lines = self.all_answers(theme, columns);
            return pager(canvas, area, "Send these answers?", &[&lines], self.scroll.unwrap_or_default(), true);
        };
        if self.is_writing {
            self.drafts[self.page].own_words.draw_below(canvas, &mut area, "your answer");
        }
        self.draw_question(canvas, area, question);
    }

    fn keys(&self, style: Style, shared: &Shared) -> Line<'static> {
        let muted = shared.settings.theme.muted;
        let write = format!(" [{}] Write", shared.settings.keymap.label(Verb::Send));
        let (first, rest) = match self.questions.get(self.page) {
            _ if self.is_writing => (" [⏎] Answer ".to_owned(), String::new()),
            None => (" [y] Send ".to_owned(), " [←] Change them".to_owned()),
            Some(it) if it.multi_select => (format!(" [1-{}] Tick ", it.options.len()), format!(" [⏎] Go on {write}")),
            Some(it) => (format!(" [1-{}] Choose ", it.options.len()), write),
        };
        Line::from(vec![span(first, style), span(rest, muted)])
    }

    fn draw_question(&self, canvas: &mut Canvas<'_>, area: Rect, question: &Question) {
        let theme = canvas.theme;
        let columns = inner_columns(area);
        let mut lines = wrap::text(&question.question, theme.text.bold(), &Margin::default(), columns);
        lines.push(Line::default());
        let mut rows = Vec::new();
        for index in 0..=question.options.len() {
            let start = lines.len();
            lines.extend(self.row(question, index, theme, columns));
            rows.push(start..lines.len());
        }
        let height = usize::from(area.height).saturating_sub(2);
        let selected = &rows[self.selected];
        let scroll = self.scroll.unwrap_or(Scroll::From(selected.end.saturating_sub(height).min(selected.start)));
        let mut title = question.header.clone().unwrap_or_else(|| "Question".to_owned());
        if self.questions.len() > 1 {
            title += &format!(" · {} of {}", self.page + 1, self.questions.len());
        }
        pager(canvas, area, &title, &[&lines], scroll, !self.is_writing);
        for (place, line) in area.rows().skip(1).take(height).zip(canvas.drawn.top..) {
            if let Some(index) = rows.iter().position(|row| row.contains(&line)) {
                canvas.spot(place, Spot::Choice(index));
            }
        }
    }

    fn row(&self, question: &Question, index: usize, theme: &Theme, columns: usize) -> Vec<Line<'static>> {
        let draft = &self.drafts[self.page];
        let own_words = draft.own_words.text();
        let (label, note, is_picked) = match question.options.get(index) {
            Some(option) => (&*option.label, option.description.as_deref(), draft.picked.contains(&index)),
            None => ("In my own words", Some(&*own_words).filter(|_| !self.is_writing), !own_words.is_empty()),
        };
        let mark = match (question.multi_select, is_picked) {
            (true, true) => "[x]",
            (true, false) => "[ ]",
            (false, true) => "(•)",
            (false, false) => "( )",
        };
        let cursor = if index == self.selected { "▌" } else { " " };
        let margin = Margin::hanging(format!("{cursor}{} {mark} ", index + 1), theme.accent);
        let mut lines = wrap::text(label, theme.text, &margin, columns);
        if let Some(note) = note.filter(|note| !note.is_empty()) {
            lines.extend(wrap::text(note, theme.muted, &Margin::each("       ", theme.muted), columns));
        }
        lines
    }

    fn all_questions(&self, theme: &Theme, columns: usize) -> Vec<Line<'static>> {
        let mut lines = Vec::new();
        for question in &self.questions {
            lines.extend(wrap::text(&question.question, theme.text.bold(), &Margin::default(), columns));
            for option in &question.options {
                lines.extend(wrap::text(&option.label, theme.text, &Margin::hanging(" • ", theme.muted), columns));
                if let Some(note) = &option.description {
                    lines.extend(wrap::text(note, theme.muted, &Margin::each("   ", theme.muted), columns));
                }
            }
            lines.push(Line::default());
        }
        lines
    }

    fn all_answers(&self, theme: &Theme, columns: usize) -> Vec<Line<'static>> {
        let mut lines = Vec::new();
        for (question, draft) in self.questions.iter().zip(&self.drafts) {
            lines.extend(wrap::text(&question.question, theme.muted, &Margin::default(), columns));
            lines.extend(wrap::text(&draft.text(question), theme.text, &Margin::hanging(" → ", theme.accent), columns));
        }
        lines
    }
}
