//! The form for a new agent. It keeps what was written, so that a start that fails can be mended.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::api::reply::{Reply, Status};
use crate::api::socket::protocol::{Action, Write};
use crate::api::socket::steering::NewAgent;
use crate::panel::state::effect::Effect;
use crate::panel::state::request::{Attempt, Request};
use crate::panel::state::shared::Shared;
use crate::panel::widgets::canvas::{Canvas, Spot, frame, inner_columns, take_bottom};
use crate::panel::widgets::cells::span;
use crate::panel::widgets::field::Field;
use crate::panel::widgets::wrap::{self, Margin};
use crate::sys::text::excerpt;

const NAMES: [&str; 4] = ["prompt", "type", "model", "effort"];
const PROMPT: usize = 0;
const NAME_COLUMNS: u16 = 9;
const PROMPT_ROWS: usize = 8;

#[derive(Debug, Default)]
pub struct Form {
    /// In the order of `NAMES`.
    fields: [Field; 4],
    focus: usize,
    /// The write that has no outcome yet. Sent again unchanged, it starts no second agent.
    unanswered: Option<Write>,
}

impl Form {
    pub fn open(&mut self) {
        self.focus = PROMPT;
    }

    pub fn edit(&mut self, key: KeyEvent) {
        match key.code {
            KeyCode::Tab => self.focus = (self.focus + 1) % NAMES.len(),
            KeyCode::BackTab => self.focus = (self.focus + NAMES.len() - 1) % NAMES.len(),
            _ => self.fields[self.focus].edit(key),
        }
    }

    pub fn paste(&mut self, text: &str) {
        let text = if self.focus == PROMPT { text.to_owned() } else { excerpt(text, 200) };
        self.fields[self.focus].paste(&text);
    }

    pub fn click(&mut self, field: usize) {
        self.focus = field.min(NAMES.len() - 1);
    }

    pub fn submit(&mut self, shared: &Shared) -> Attempt {
        shared.may_write()?;
        let socket = shared.history.socket().ok_or("not connected yet")?;
        let filled = |field: &Field| Some(field.text().trim().to_owned()).filter(|text| !text.is_empty());
        let [prompt, agent_type, model, effort] = self.fields.each_ref().map(filled);
        let prompt = prompt.ok_or("the agent needs a prompt")?;
        let effort = effort.map(|word| word.parse()).transpose()?;
        let action = Action::StartAgent(NewAgent { prompt, description: None, agent_type, model, effort });
        let earlier =
            self.unanswered.take().filter(|write| write.action == action && write.session_id == shared.followed.id);
        let write = earlier.unwrap_or_else(|| Write::new(&shared.main_conversation().session_id, action));
        self.unanswered = Some(write.clone());
        Ok(Request::Effect(Effect::Write(socket.into(), write)))
    }

    /// The type, model and effort stay for the next agent.
    pub fn replied(&mut self, write_id: &str, reply: &Reply) {
        if self.unanswered.take_if(|write| write.id == write_id).is_some() && reply.status != Status::Failed {
            self.fields[PROMPT] = Field::default();
        }
    }

    /// Takes its place off the bottom of an area.
    pub fn draw(&self, canvas: &mut Canvas<'_>, area: &mut Rect, shared: &Shared) {
        let theme = canvas.theme;
        let columns = inner_columns(*area);
        // The version that takes a prompt in mid-turn is also the first known to let the mods reach such an agent.
        let is_old = shared.live().is_some_and(|live| !live.can_send_now);
        let warning = if is_old {
            wrap::text(NewAgent::OUT_OF_REACH, theme.warn, &Margin::hanging("! ", theme.warn), columns)
        } else {
            Vec::new()
        };
        let text_columns = columns.saturating_sub(NAME_COLUMNS.into());
        let prompt_rows =
            wrap::text(&(self.fields[PROMPT].text() + "_"), theme.text, &Margin::default(), text_columns).len();
        let place = take_bottom(area, 1 + NAMES.len() + prompt_rows.clamp(2, PROMPT_ROWS) + warning.len());
        let foot = Line::from(span(" tab next field ", theme.muted));
        let mut inner = frame(canvas, place, "new agent", foot, theme.accent);
        let room = usize::from(inner.height).saturating_sub(NAMES.len());
        canvas.lines(take_bottom(&mut inner, warning.len().min(room)), &warning);
        let hints = Self::hints(shared, is_old);
        for (index, field) in self.fields.iter().enumerate().rev() {
            let row = if index == PROMPT { inner } else { take_bottom(&mut inner, 1) };
            let is_focused = index == self.focus;
            let name = if is_focused {
                span(format!("▌{}", NAMES[index]), theme.accent)
            } else {
                span(format!(" {}", NAMES[index]), theme.muted)
            };
            canvas.lines(row, [&Line::from(name)]);
            canvas.spot(row, Spot::Choice(index));
            let value = Rect { x: row.x + NAME_COLUMNS, width: row.width.saturating_sub(NAME_COLUMNS), ..row };
            if field.text().is_empty() {
                let hint = format!("{}{}", if is_focused { " " } else { "" }, hints[index]);
                canvas.lines(value, [&Line::from(span(hint, theme.muted))]);
            }
            if is_focused {
                field.draw(canvas, value);
            } else {
                canvas.lines(value, &wrap::text(&field.text(), theme.text, &Margin::default(), text_columns));
            }
        }
    }

    /// What each field shows while it is empty.
    fn hints(shared: &Shared, is_old: bool) -> [String; 4] {
        let pins = shared.live().map(|live| live.pins.clone()).unwrap_or_default();
        let model = if is_old { "its own, or haiku, sonnet, opus, fable" } else { "its own, or any id" };
        let effort = match pins.agents {
            _ if is_old => "its own".to_owned(),
            Some(level) => format!("{level}, as pinned"),
            None => "its own, or low to max".to_owned(),
        };
        let model = pins.agent_model.map_or_else(|| model.to_owned(), |pinned| format!("{pinned}, as pinned"));
        ["what it is to do".to_owned(), NewAgent::USUAL_TYPE.to_owned(), model, effort]
    }
}
