//! Sends a turn's prompt again at another level. The lists hold only its beginning, so it is read from the transcript.

use crate::api::reply::Status;
use crate::api::socket::client;
use crate::api::socket::protocol::{Action, PinScope, Write};
use crate::panel::state::effect::{Messages, Msg, Rerun};
use crate::session::Source;
use crate::session::model::body::{BodyReader, Item};

/// In characters. A body holds a prompt of this length whole.
const LONGEST: usize = 100_000;

pub async fn run(rerun: Rerun, messages: Messages) {
    let _ = messages.send(Msg::Done(pin_and_send(rerun).await));
}

async fn pin_and_send(Rerun { socket, session_id, source, level }: Rerun) -> Result<String, String> {
    let text = prompt_of(source)?;
    let pin = Action::Pin { scope: PinScope::Next, level: Some(level) };
    for action in [pin, Action::Send { agent_id: None, text, now: false }] {
        let reply =
            client::write(&socket, &Write::new(&session_id, action)).await.map_err(|failure| failure.to_string())?;
        if reply.status == Status::Failed {
            return Err(reply.note.unwrap_or_default());
        }
    }
    Ok(format!("sent again at {level}"))
}

fn prompt_of(source: Source) -> Result<String, String> {
    let mut reader = BodyReader::new(source, None);
    reader.read().map_err(|error| format!("cannot read the transcript: {error}"))?;
    match reader.body.items.front().map(|item| &**item) {
        Some(Item::Prompt { text, .. }) if text.ends_with("\n[image]") => {
            Err("a prompt with images cannot be sent again".to_owned())
        }
        Some(Item::Prompt { text, .. }) if text.chars().count() <= LONGEST => Ok(text.clone()),
        Some(Item::Prompt { .. }) => Err("this prompt is too long to send again".to_owned()),
        _ => Err("this turn's prompt is not in the transcript".to_owned()),
    }
}
