//! Picks the terminal's answer about its background out of the keys.
//!
//! The libraries that ask also wait for the answer, and lose the keys that come meanwhile. Here nothing waits. crossterm
//! knows no such answer, and reads it as Alt-`]`, its characters, and then Ctrl-G or Alt-`\`.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};

use crate::panel::widgets::tint::Rgb;

pub const QUESTION: &str = "\x1b]11;?\x07";
const START: &str = "11;";
const LONGEST: usize = 40;

#[derive(Default)]
pub struct Answer {
    /// What has come of it so far.
    heard: Option<String>,
}

impl Answer {
    pub fn take_from(&mut self, events: &mut Vec<Event>) -> Option<Rgb> {
        let mut colour = None;
        for event in std::mem::take(events) {
            let Event::Key(KeyEvent { code: KeyCode::Char(character), modifiers, .. }) = event else {
                events.push(event);
                continue;
            };
            match (self.heard.take(), character, modifiers) {
                (_, ']', KeyModifiers::ALT) => self.heard = Some(String::new()),
                (Some(heard), 'g', KeyModifiers::CONTROL) | (Some(heard), '\\', KeyModifiers::ALT) => {
                    colour = parse(&heard)
                }
                (Some(heard), ..) if can_follow(&heard, character) => self.heard = Some(format!("{heard}{character}")),
                _ => events.push(event),
            }
        }
        colour
    }
}

fn can_follow(heard: &str, character: char) -> bool {
    heard.len() < LONGEST && START.chars().nth(heard.len()).is_none_or(|expected| expected == character)
}

fn parse(answer: &str) -> Option<Rgb> {
    let colour = xterm_color::Color::parse(answer.strip_prefix(START)?.as_bytes()).ok()?;
    Some([colour.red, colour.green, colour.blue].map(|channel| (channel >> 8) as u8))
}
