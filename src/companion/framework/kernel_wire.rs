//! What the eval mod and its kernel say to each other.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// To the kernel.
#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Order {
    Run { code: String },
    Result { id: u64, value: Value, error: Option<String> },
}

/// From the kernel.
#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Report {
    Printed { bytes: Vec<u8> },
    Call { id: u64, request: Value },
    Done { value: Option<String>, error: Option<String>, variables: Vec<(String, String)> },
    Gone { cause: String },
}
