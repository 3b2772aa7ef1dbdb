//! Appends entries to the log.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, TransactionBehavior, params};

use super::Entry;
use super::schema::{self, Cause, Error};

pub struct Writer {
    path: PathBuf,
    connection: Connection,
}

impl Writer {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let connection = schema::open_to_write(path).map_err(|cause| cause.at(path))?;
        Ok(Self { path: path.to_owned(), connection })
    }

    /// All of them or none.
    pub fn append(&mut self, entries: &[Entry]) -> Result<(), Error> {
        self.insert(entries).map_err(|cause| cause.at(&self.path))
    }

    fn insert(&mut self, entries: &[Entry]) -> Result<(), Cause> {
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for Entry { time, session_id, prompt_id, agent_id, payload, .. } in entries {
            transaction
                .prepare_cached(
                    "INSERT INTO entries (time, session_id, prompt_id, agent_id, kind, payload) VALUES (?, ?, ?, ?, ?, ?)",
                )?
                .execute(params![time, session_id, prompt_id, agent_id, payload.kind(), payload.json()?])?;
        }
        Ok(transaction.commit()?)
    }
}
