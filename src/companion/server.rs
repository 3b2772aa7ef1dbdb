//! The routes of the control socket. Each turns a request into an input for the event loop.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{ConnectInfo, DefaultBodyLimit, Path, Request, State};
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde::de::DeserializeOwned;
use tokio::sync::{Mutex, oneshot, watch};

use super::bridge::protocol as bridge;
use super::bridge::protocol::Ticket;
use super::guard::{Guard, Peer};
use super::input::{Input, Inputs};
use crate::api::question::{Decided, Query};
use crate::api::reply::Reply;
use crate::api::socket::protocol::{self, Live, Refusal, Write};
use crate::api::socket::state;
use crate::sys::text;

const FROM_A_SESSION: &str = "refused: it comes from inside a Claude Code session, and only the person may steer";
/// Claude Code ends a plugin's request after 30 s.
const ROUND: Duration = Duration::from_secs(20);
const WRITE_PATIENCE: Duration = Duration::from_secs(5);
/// Thousands of files, each made durable.
const UNDO_PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone)]
struct Shared {
    guard: Arc<Guard>,
    inputs: Inputs,
    /// The start of a batch that is too large for one request.
    parts: Arc<Mutex<Vec<u8>>>,
}

struct Refused(StatusCode, String);

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        (self.0, Json(Refusal { error: self.1 })).into_response()
    }
}

type Answered<T> = Result<Json<T>, Refused>;
type Body = Result<Bytes, BytesRejection>;

pub async fn serve(listener: tokio::net::UnixListener, guard: Arc<Guard>, inputs: Inputs, live: watch::Receiver<Live>) {
    let shared = Shared { guard, inputs, parts: Arc::default() };
    let router = Router::new()
        .route("/bridge/events", post(events).layer(DefaultBodyLimit::max(8 << 20)))
        .route("/bridge/answers/{ticket}", post(collect))
        .route("/bridge/part", post(part).layer(DefaultBodyLimit::max(8 << 20)))
        .route(protocol::DECIDE, post(decide))
        .route(protocol::STATE, state::route(live))
        .route(protocol::WRITES, post(write))
        .fallback(async || Refused(StatusCode::NOT_FOUND, "no such route".to_owned()))
        .layer(DefaultBodyLimit::max(protocol::BODY_LIMIT))
        .layer(middleware::from_fn_with_state(shared.clone(), admit))
        .with_state(shared);
    let _ = axum::serve(listener, router.into_make_service_with_connect_info::<Peer>()).await;
}

async fn admit(
    State(shared): State<Shared>,
    ConnectInfo(peer): ConnectInfo<Peer>,
    request: Request,
    next: Next,
) -> Response {
    let token = request.headers().get("x-bridge-token").and_then(|token| token.to_str().ok());
    if !peer.is_same_user {
        Refused(StatusCode::FORBIDDEN, "this socket belongs to another user".to_owned()).into_response()
    } else if request.uri().path().starts_with("/bridge") && token != Some(&shared.guard.token) {
        Refused(StatusCode::FORBIDDEN, "this route needs the bridge's token".to_owned()).into_response()
    } else {
        next.run(request).await
    }
}

/// Whatever the content type says, so that a plain `curl -d` works.
fn parse<T: DeserializeOwned>(body: Body) -> Result<T, Refused> {
    let bytes = body.map_err(|rejection| Refused(rejection.status(), rejection.body_text()))?;
    serde_json::from_str(&text::repaired_json(&bytes))
        .map_err(|error| Refused(StatusCode::BAD_REQUEST, format!("bad request: {error}")))
}

impl Shared {
    async fn ask<T>(&self, patience: Duration, input: impl FnOnce(oneshot::Sender<T>) -> Input) -> Answered<T> {
        let (respond, response) = oneshot::channel();
        let _ = self.inputs.send(input(respond));
        let answer = tokio::time::timeout(patience, response).await.ok().and_then(Result::ok);
        answer.map(Json).ok_or_else(|| Refused(StatusCode::GATEWAY_TIMEOUT, "no answer yet; ask again".to_owned()))
    }
}

async fn part(State(shared): State<Shared>, body: Bytes) {
    shared.parts.lock().await.extend_from_slice(&body);
}

async fn decide(State(shared): State<Shared>, body: Body) -> Answered<Decided> {
    let query: Query = parse(body)?;
    let query = query.check().and_then(|()| serde_json::to_string(&query).map_err(|error| error.to_string()));
    let query = query.map_err(|cause| Refused(StatusCode::BAD_REQUEST, format!("bad request: {cause}")))?;
    let event = bridge::HostEvent::Decide(bridge::DecideRequest { query });
    let Json(answer) = shared.ask(ROUND, |respond| Input::Ask(event, respond)).await?;
    let answer: bridge::DecideAnswer = serde_json::from_value(answer.0).unwrap_or_default();
    let decided = answer.text.as_ref().and_then(|json| serde_json::from_str(json).ok());
    decided.map(Json).ok_or_else(|| Refused(StatusCode::BAD_GATEWAY, answer.deny.unwrap_or_default()))
}

async fn events(State(shared): State<Shared>, body: Body) -> Answered<bridge::Response> {
    let parts = std::mem::take(&mut *shared.parts.lock().await);
    let batch = parse(body.map(|last| if parts.is_empty() { last } else { [&parts[..], &last[..]].concat().into() }))?;
    shared.ask(ROUND, |respond| Input::Batch(batch, respond)).await
}

async fn collect(State(shared): State<Shared>, Path(ticket): Path<Ticket>) -> Answered<bridge::Answer> {
    shared.ask(ROUND, |respond| Input::Collect(ticket, respond)).await
}

async fn write(State(shared): State<Shared>, ConnectInfo(peer): ConnectInfo<Peer>, body: Body) -> Answered<Reply> {
    let write: Write = parse(body)?;
    if !(1..=128).contains(&write.id.len()) {
        return Err(Refused(StatusCode::BAD_REQUEST, "bad request: `id` must have 1 to 128 bytes".to_owned()));
    }
    let guard = shared.guard.clone();
    if !tokio::task::spawn_blocking(move || guard.may_write(&peer)).await.unwrap_or(false) {
        let _ = shared.inputs.send(Input::Refused(write, FROM_A_SESSION));
        return Err(Refused(StatusCode::FORBIDDEN, FROM_A_SESSION.to_owned()));
    }
    let patience = if write.action.changes_files() { UNDO_PATIENCE } else { WRITE_PATIENCE };
    shared.ask(patience, |respond| Input::Write(write, respond)).await
}
