//! An entry as it is stored, and as the program uses it.

use serde::Serialize;
use serde_json::value::RawValue;

use super::Payload;
use crate::sys::clock::{self, Millis};

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Given by the log; 0 before.
    pub id: i64,
    pub time: Millis,
    pub session_id: Option<String>,
    pub prompt_id: Option<String>,
    pub agent_id: Option<String>,
    pub payload: Payload,
}

/// The payload stays text, so that `log --json` also passes on what a newer version wrote.
#[derive(Debug, Serialize)]
pub struct Row {
    pub id: i64,
    #[serde(serialize_with = "clock::serialize")]
    pub time: Millis,
    pub session_id: Option<String>,
    pub prompt_id: Option<String>,
    pub agent_id: Option<String>,
    pub kind: String,
    #[serde(serialize_with = "as_json")]
    pub payload: String,
}

fn as_json<S: serde::Serializer>(payload: &str, serializer: S) -> Result<S::Ok, S::Error> {
    match serde_json::from_str::<&RawValue>(payload) {
        Ok(json) if !payload.contains('\n') => json.serialize(serializer),
        _ => serializer.serialize_str(payload),
    }
}

impl From<Row> for Entry {
    fn from(row: Row) -> Self {
        let tagged = format!(r#"{{"kind":{},"payload":{}}}"#, serde_json::Value::from(&*row.kind), row.payload);
        let payload = serde_json::from_str(&tagged).unwrap_or(Payload::Unknown { kind: row.kind, json: row.payload });
        let Row { id, time, session_id, prompt_id, agent_id, .. } = row;
        Self { id, time, session_id, prompt_id, agent_id, payload }
    }
}

impl Entry {
    pub fn outside_a_session(payload: Payload) -> Self {
        Self { id: 0, time: clock::now(), session_id: None, prompt_id: None, agent_id: None, payload }
    }
}
