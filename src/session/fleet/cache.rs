//! What has been read of each session, so that only changed ones are read again.
//!
//! It is disposable: any fault in it is a miss, and a file that cannot be used is made anew.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, ErrorCode, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Summary;
use super::ledger::Ledger;
use crate::sys::paths;
use crate::sys::text::fingerprint;

const SCHEMA: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS summaries (path TEXT PRIMARY KEY, stamp INTEGER NOT NULL, value BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS ledgers (path TEXT PRIMARY KEY, stamp INTEGER NOT NULL, value BLOB NOT NULL);";
/// A transaction for each session would write the same pages again and again.
const ROWS_AT_ONCE: usize = 64;

pub struct Cache {
    path: PathBuf,
    connection: Option<Connection>,
    unwritten: Vec<Row>,
}

/// One session, packed.
struct Row {
    path: String,
    stamp: i64,
    summary: Vec<u8>,
    ledger: Vec<u8>,
}

/// With a checksum, since SQLite does not notice damage inside a value.
fn pack(value: &impl Serialize) -> Vec<u8> {
    let bytes = postcard::to_stdvec(value).unwrap_or_default();
    [&fingerprint(&bytes[..]).to_le_bytes()[..], &bytes].concat()
}

fn unpack<T: DeserializeOwned>(packed: &[u8]) -> Option<T> {
    let (sum, bytes) = packed.split_first_chunk()?;
    postcard::from_bytes(bytes).ok().filter(|_| *sum == fingerprint(bytes).to_le_bytes())
}

impl Cache {
    pub fn open(folder: &Path) -> Self {
        let mut cache = Self { path: folder.join("index.db"), connection: None, unwritten: Vec::new() };
        let _ = paths::create_private_dir(folder);
        match cache.connect() {
            Ok(connection) => cache.connection = Some(connection),
            Err(error) => cache.mend(&error),
        }
        cache
    }

    fn connect(&self) -> rusqlite::Result<Connection> {
        let _ = paths::create_database(&self.path);
        let connection = Connection::open(&self.path)?;
        connection.busy_timeout(std::time::Duration::from_millis(200))?;
        connection.execute_batch(SCHEMA).map(|()| connection)
    }

    fn mend(&mut self, error: &rusqlite::Error) {
        if !matches!(
            error.sqlite_error_code(),
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked | ErrorCode::DiskFull)
        ) {
            self.connection = None;
            for ending in ["db", "db-wal", "db-shm"] {
                let _ = std::fs::remove_file(self.path.with_extension(ending));
            }
            self.connection = self.connect().ok();
        }
    }

    fn with<T: Default>(&mut self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> T {
        let Some(connection) = &self.connection else { return T::default() };
        match work(connection) {
            Ok(value) => value,
            Err(error) => {
                self.mend(&error);
                T::default()
            }
        }
    }

    /// Each with the stamp of the files that it was read from.
    pub fn summaries(&mut self) -> HashMap<PathBuf, (i64, Summary)> {
        self.with(|connection| {
            let read = |row: &rusqlite::Row<'_>| {
                let (path, stamp): (String, i64) = (row.get(0)?, row.get(1)?);
                Ok(unpack(row.get_ref(2)?.as_bytes()?).map(|summary| (path.into(), (stamp, summary))))
            };
            connection
                .prepare("SELECT path, stamp, value FROM summaries")?
                .query_map([], read)?
                .filter_map(Result::transpose)
                .collect()
        })
    }

    pub fn ledger(&mut self, path: &Path, stamp: i64) -> Option<Ledger> {
        self.with(|connection| {
            let mut statement = connection.prepare_cached("SELECT value FROM ledgers WHERE path = ? AND stamp = ?")?;
            let mut rows = statement.query(params![path.to_string_lossy(), stamp])?;
            rows.next()?.map_or(Ok(None), |row| Ok(unpack(row.get_ref(0)?.as_bytes()?)))
        })
    }

    /// It reaches the file with the next `flush`, at the latest.
    pub fn store(&mut self, path: &Path, stamp: i64, summary: &Summary, ledger: &Ledger) {
        let path = path.to_string_lossy().into_owned();
        self.unwritten.push(Row { path, stamp, summary: pack(summary), ledger: pack(ledger) });
        if self.unwritten.len() >= ROWS_AT_ONCE {
            self.flush();
        }
    }

    pub fn flush(&mut self) {
        let rows = std::mem::take(&mut self.unwritten);
        self.with(|connection| {
            let transaction = connection.unchecked_transaction()?;
            for row in &rows {
                for (table, value) in [("ledgers", &row.ledger), ("summaries", &row.summary)] {
                    let mut replace = transaction.prepare_cached(&format!("REPLACE INTO {table} VALUES (?, ?, ?)"))?;
                    replace.execute(params![row.path, row.stamp, value])?;
                }
            }
            transaction.commit()
        });
    }

    pub fn forget(&mut self, path: &Path) {
        for table in ["summaries", "ledgers"] {
            self.with(|it| it.execute(&format!("DELETE FROM {table} WHERE path = ?"), [path.to_string_lossy()]));
        }
    }
}
