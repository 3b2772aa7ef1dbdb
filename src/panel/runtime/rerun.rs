//! Sends a turn's prompt again at another level. The lists hold only its beginning, so it is read from the transcript.

use crate::api::reply::Status;
use crate::api::socket::client;
use crate::api::socket::protocol::{Action, PinScope, Write};
use crate::panel::state::effect::{Messages, Msg, Rerun};
use crate::session::Source;
use crate::session::reading::body::{BodyReader, Item};

/// In characters. A body holds a prompt of this length whole.
const LONGEST: usize = 100_000;

pub async fn run(rerun: Rerun, messages: Messages) {
    let _ = messages.send(Msg::Done(pin_and_send(rerun).await));
}

async fn pin_and_send(Rerun { socket, session_id, source, level }: Rerun) -> Result<String, String> {
    let text = prompt_of(source)?;
    let write = async |action| match client::write(&socket, &Write::new(&session_id, action)).await {
        Ok(reply) if reply.status == Status::Failed => Err(reply.note.unwrap_or_default()),
        Ok(_) => Ok(()),
        Err(failure) => Err(failure.to_string()),
    };
    let pin = |level| Action::Pin { scope: PinScope::Next, level };
    let earlier = client::state(&socket, None).await.map_err(|failure| failure.to_string())?.pins.next;
    write(pin(Some(level))).await?;
    let Err(cause) = write(Action::Send { agent_id: None, text, now: false }).await else {
        return Ok(format!("sent again at {level}"));
    };
    // Else the pin would fall on whatever the person sends next.
    match write(pin(earlier)).await {
        Ok(()) => Err(cause),
        Err(_) => Err(format!("{cause}; the next turn is still pinned at {level}")),
    }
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
