//! Appends entries to the log.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, TransactionBehavior, params};

use super::Entry;
use super::schema::{self, Cause, Error};
use crate::sys::clock::Millis;

pub struct Writer {
    path: PathBuf,
    connection: Connection,
    inode: Option<u64>,
}

impl Writer {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let connection = schema::open_to_write(path).map_err(|cause| cause.at(path))?;
        Ok(Self { path: path.to_owned(), connection, inode: schema::inode_of(path) })
    }

    /// Whether the file was removed or replaced since it was opened.
    pub fn has_lost_its_file(&self) -> bool {
        schema::inode_of(&self.path) != self.inode
    }

    /// For a command that has one thing to log.
    pub fn append_one(path: &Path, entry: Entry) -> Result<(), Error> {
        Self::open(path)?.append(&[entry])
    }

    /// All of them or none.
    pub fn append(&mut self, entries: &[Entry]) -> Result<(), Error> {
        self.insert(entries).map_err(|cause| cause.at(&self.path))
    }

    /// Removes the entries before a time, but none of a running session. Returns how many there are.
    pub fn prune(&mut self, before: Millis, running: &[String], dry_run: bool) -> Result<usize, Error> {
        let mut prune = || {
            let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let query = "DELETE FROM entries WHERE time <= ? AND coalesce(session_id, '') NOT IN (SELECT value FROM json_each(?))";
            let count = transaction.execute(query, params![before, serde_json::to_string(running)?])?;
            if dry_run {
                transaction.rollback()?
            } else {
                transaction.commit()?
            }
            Ok(count)
        };
        prune().map_err(|cause: Cause| cause.at(&self.path))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::log::{Filter, NoticeEntry, Payload, Reader};

    #[test]
    fn a_full_log_says_so_keeps_what_it_has_and_goes_on_once_there_is_room() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("decisions.db");
        let entries = [Entry::outside_a_session(Payload::Notice(NoticeEntry { text: "x".repeat(9_000) }))];
        let mut writer = Writer::open(&path).unwrap();
        writer.append(&entries).unwrap();
        // SQLite gives the same error at this limit as on a full disk.
        writer.connection.pragma_update(None, "max_page_count", 1).unwrap();
        assert!(writer.append(&entries).unwrap_err().to_string().contains("the disk is full"));
        Writer::open(&path).unwrap().append(&entries).unwrap();
        assert_eq!(Reader::new(&path).newest(Filter::default(), 9).unwrap().len(), 2);
    }
}
