//! The panel's requests to a companion. None is ever awaited in the input path.

use std::path::PathBuf;
use std::time::Duration;

use crate::api::socket::client::{self, Failure};
use crate::api::socket::protocol::Write;
use crate::panel::state::effect::{Messages, Msg};
use crate::panel::state::shared::Link;

/// Keeps the live state up until the companion goes. Its successor is found through the log.
pub async fn watch(socket: PathBuf, messages: Messages) {
    let mut revision = None;
    loop {
        let state = client::state(&socket, revision).await;
        revision = state.as_ref().ok().map(|live| live.revision);
        let failure = state.as_ref().err().cloned();
        let _ =
            messages.send(Msg::Link(socket.clone(), state.map_or_else(Link::Down, |live| Link::Up(Box::new(live)))));
        match failure {
            None => {}
            Some(Failure::Unanswered) => tokio::time::sleep(Duration::from_millis(300)).await,
            Some(_) => return,
        }
    }
}

pub async fn write(socket: PathBuf, write: Write, messages: Messages) {
    let reply = client::write(&socket, &write).await;
    let _ = messages.send(Msg::Replied(write.id, reply));
}
