//! The route that serves a session's live state, for the companion and for the demo.

use std::time::Duration;

use axum::Json;
use axum::extract::Query;
use axum::routing::{MethodRouter, get};
use serde::Deserialize;
use tokio::sync::watch;

use super::protocol::Live;

const WATCH_LIMIT: Duration = Duration::from_secs(3_600);

#[derive(Deserialize)]
struct Since {
    after: Option<u64>,
}

pub fn route<S: Clone + Send + Sync + 'static>(live: watch::Receiver<Live>) -> MethodRouter<S> {
    get(async move |Query(since): Query<Since>| {
        let mut live = live.clone();
        let _ = tokio::time::timeout(WATCH_LIMIT, live.wait_for(|live| Some(live.revision) != since.after)).await;
        Json(live.borrow().clone())
    })
}
