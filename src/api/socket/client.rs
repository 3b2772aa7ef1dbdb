//! Talks to a companion. Every request has a deadline.

use std::path::Path;
use std::time::Duration;

use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::protocol::{self, Live, Refusal, Write};
use crate::api::reply::Reply;

const PATIENCE: Duration = Duration::from_secs(6);
/// Longer than the companion waits for one.
const UNDO_PATIENCE: Duration = Duration::from_secs(125);
/// Longer than the companion holds a request for state.
const WATCH_PATIENCE: Duration = Duration::from_secs(3_700);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The request did not take effect.
    #[error("{0}")]
    Refused(String),
    #[error("the companion is not running; the bridge restarts it by itself")]
    Absent,
    /// The request may yet take effect, so a retry must carry the same id.
    #[error("the companion did not answer")]
    Unanswered,
}

pub async fn write(socket: &Path, write: &Write) -> Result<Reply, Failure> {
    post(socket, protocol::WRITES, write, if write.action.changes_files() { UNDO_PATIENCE } else { PATIENCE }).await
}

pub async fn post<T: DeserializeOwned>(
    socket: &Path,
    route: &str,
    body: &impl Serialize,
    patience: Duration,
) -> Result<T, Failure> {
    let body = serde_json::to_vec(body).map_err(|error| Failure::Refused(error.to_string()))?;
    if body.len() > protocol::BODY_LIMIT {
        return Err(Failure::Refused("the message is over 1 MiB".to_owned()));
    }
    request(socket, hyper::Request::post(route), body, patience).await
}

/// With `after`, waits until the state is no longer at that revision.
pub async fn state(socket: &Path, after: Option<u64>) -> Result<Live, Failure> {
    let route = after.map_or_else(|| protocol::STATE.to_owned(), |after| format!("{}?after={after}", protocol::STATE));
    request(socket, hyper::Request::get(route), Vec::new(), if after.is_some() { WATCH_PATIENCE } else { PATIENCE })
        .await
}

async fn request<T: DeserializeOwned>(
    socket: &Path,
    head: hyper::http::request::Builder,
    body: Vec<u8>,
    patience: Duration,
) -> Result<T, Failure> {
    let folder = socket.parent().filter(|folder| folder.exists()).ok_or(Failure::Absent)?;
    super::place::check_folder(folder).map_err(|error| Failure::Refused(error.to_string()))?;
    let stream = tokio::net::UnixStream::connect(socket).await.map_err(|_| Failure::Absent)?;
    let exchange = async {
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(hyper_util::rt::TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        let head = head.header("host", "localhost").header("content-type", "application/json");
        let response = sender.send_request(head.body(Full::new(Bytes::from(body)))?).await?;
        anyhow::Ok((response.status(), response.into_body().collect().await?.to_bytes()))
    };
    let Ok(Ok((status, bytes))) = tokio::time::timeout(patience, exchange).await else {
        return Err(Failure::Unanswered);
    };
    match serde_json::from_slice::<Refusal>(&bytes) {
        _ if status == hyper::StatusCode::GATEWAY_TIMEOUT => Err(Failure::Unanswered),
        Ok(refusal) if !status.is_success() => Err(Failure::Refused(refusal.error)),
        _ => serde_json::from_slice(&bytes).map_err(|_| {
            Failure::Refused(format!("the companion is of another version ({status}); restart Claude Code"))
        }),
    }
}
