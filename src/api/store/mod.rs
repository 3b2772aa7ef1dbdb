//! The one store of sessions' state: an SQLite file beside the log, which every panel and companion reads and changes.
//!
//! The log says what happened, and only grows. This says what holds now: queues, comments, the person's limits and
//! pins, and how far they have read. Each is a `Record`, kept as JSON under its session and a key. A change is one
//! transaction, so a process can look and act without another coming between.
//!
//! It has a rollback journal rather than a write-ahead log. A reader that is woken by a change to the file then waits
//! for the commit, and never has to look again.

mod choices;
mod import;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, TransactionBehavior, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::choices::{Choices, SetLimits};
use crate::sys::clock::{self, Millis};
use crate::sys::paths::{self, Paths};

/// Step N takes a file from version N to N + 1. Released steps never change.
const MIGRATIONS: [&str; 1] = ["
    CREATE TABLE records (
        kind TEXT NOT NULL,
        session_id TEXT NOT NULL,
        key TEXT NOT NULL,
        value BLOB NOT NULL,
        changed INTEGER NOT NULL,
        PRIMARY KEY (kind, session_id, key)
    );
    CREATE TABLE imported (file TEXT NOT NULL, modified INTEGER NOT NULL, PRIMARY KEY (file, modified));
"];

/// A reader may have a hook or a key waiting behind it.
const READ_PATIENCE: Duration = Duration::from_millis(500);
const WRITE_PATIENCE: Duration = Duration::from_secs(5);

/// It is stored, so a field may be added with a default, and never changed.
pub trait Record: Serialize + DeserializeOwned {
    const KIND: &'static str;
}

pub struct Row<T> {
    pub key: String,
    pub value: T,
}

pub struct Rows<T> {
    pub readable: Vec<Row<T>>,
    /// These stay in the store as they are.
    pub unreadable: usize,
}

impl<T> Rows<T> {
    pub fn values(self) -> impl Iterator<Item = T> {
        self.readable.into_iter().map(|row| row.value)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the store {} cannot be used: {cause}", .path.display())]
pub struct Error {
    path: PathBuf,
    cause: String,
}

/// It holds no connection, so a file that is removed or replaced needs no care.
#[derive(Clone)]
pub struct Store {
    path: PathBuf,
}

/// One transaction.
pub struct Change<'a>(&'a Connection);

impl Store {
    /// Stands for the session of a record that outlives sessions. It is never pruned.
    pub const NO_SESSION: &str = "";

    pub fn of(paths: &Paths) -> Self {
        Self { path: paths.store() }
    }

    /// The records of one session, or of all. It makes no file where there is nothing to read.
    pub fn read<T: Record>(&self, session_id: Option<&str>) -> Result<Rows<T>, Error> {
        if !self.exists() {
            return Ok(Rows { readable: Vec::new(), unreadable: 0 });
        }
        self.attempt(READ_PATIENCE, |connection| Change(connection).read(session_id))
    }

    pub fn change<R>(&self, work: impl FnOnce(&Change<'_>) -> anyhow::Result<R>) -> Result<R, Error> {
        self.attempt(WRITE_PATIENCE, |connection| in_transaction(connection, |connection| work(&Change(connection))))
    }

    /// The kinds and sessions in which nothing has changed since `before`. Unless `is_dry`, they are removed.
    pub fn prune(&self, before: Millis, spared: &[String], is_dry: bool) -> Result<Vec<(String, String)>, Error> {
        if !self.exists() {
            return Ok(Vec::new());
        }
        self.change(|Change(connection)| {
            let query = "SELECT kind, session_id FROM records GROUP BY kind, session_id HAVING max(changed) <= ?";
            let mut statement = connection.prepare(query)?;
            let old = statement.query_map([before], |row| Ok((row.get(0)?, row.get(1)?)))?;
            let mut old: Vec<(String, String)> = old.collect::<Result<_, _>>()?;
            old.retain(|(_, session_id)| !spared.contains(session_id) && session_id != Self::NO_SESSION);
            for (kind, session_id) in old.iter().filter(|_| !is_dry) {
                connection.execute("DELETE FROM records WHERE kind = ? AND session_id = ?", [kind, session_id])?;
            }
            Ok(old)
        })
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new("."))
    }

    fn exists(&self) -> bool {
        self.path.exists() || !import::files(self.folder()).is_empty()
    }

    fn attempt<R>(
        &self,
        patience: Duration,
        work: impl FnOnce(&mut Connection) -> anyhow::Result<R>,
    ) -> Result<R, Error> {
        let outcome = self.open(patience).and_then(|mut connection| work(&mut connection));
        outcome.map_err(|error| Error { path: self.path.clone(), cause: error.to_string() })
    }

    fn open(&self, patience: Duration) -> anyhow::Result<Connection> {
        if !self.path.exists() {
            paths::create_private_dir(self.folder())?;
            // Another process may have been quicker.
            let _ = paths::create_database(&self.path);
        }
        let mut connection = Connection::open(&self.path)?;
        connection.busy_timeout(patience)?;
        // A cancelled prompt or a dropped comment must not linger in a free page.
        connection.pragma_update(None, "secure_delete", true)?;
        if version(&connection)? < MIGRATIONS.len() {
            in_transaction(&mut connection, migrate)?;
        }
        let files = import::files(self.folder());
        if !files.is_empty() {
            in_transaction(&mut connection, |connection| import::copy(&files, connection))?;
            import::remove(&files);
        }
        Ok(connection)
    }
}

fn version(connection: &Connection) -> anyhow::Result<usize> {
    let version = connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
    anyhow::ensure!(version <= MIGRATIONS.len(), "it has format {version}, from a newer claude-mods-tui; upgrade");
    Ok(version)
}

/// Several processes can start at once, so the version is read again under the write lock.
fn migrate(connection: &Connection) -> anyhow::Result<()> {
    for step in &MIGRATIONS[version(connection)?..] {
        connection.execute_batch(step)?;
    }
    Ok(connection.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?)
}

fn in_transaction<R>(
    connection: &mut Connection,
    work: impl FnOnce(&Connection) -> anyhow::Result<R>,
) -> anyhow::Result<R> {
    connection.busy_timeout(WRITE_PATIENCE)?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let outcome = work(&transaction)?;
    transaction.commit()?;
    Ok(outcome)
}

impl Change<'_> {
    /// Oldest change first.
    pub fn read<T: Record>(&self, session_id: Option<&str>) -> anyhow::Result<Rows<T>> {
        let of_session = if session_id.is_some() { "session_id = ?2" } else { "?2 IS NULL" };
        let query = format!("SELECT key, value FROM records WHERE kind = ?1 AND {of_session} ORDER BY changed, key");
        let mut statement = self.0.prepare(&query)?;
        let mut found = statement.query(params![T::KIND, session_id])?;
        let mut rows = Rows { readable: Vec::new(), unreadable: 0 };
        while let Some(row) = found.next()? {
            match serde_json::from_slice(row.get_ref(1)?.as_bytes()?) {
                Ok(value) => rows.readable.push(Row { key: row.get(0)?, value }),
                Err(_) => rows.unreadable += 1,
            }
        }
        Ok(rows)
    }

    pub fn put<T: Record>(&self, session_id: &str, key: &str, value: &T) -> anyhow::Result<()> {
        let values = params![T::KIND, session_id, key, serde_json::to_string(value)?, clock::now()];
        self.0.execute("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?)", values)?;
        Ok(())
    }

    pub fn remove<T: Record>(&self, session_id: &str, key: &str) -> anyhow::Result<()> {
        self.0
            .execute("DELETE FROM records WHERE kind = ? AND session_id = ? AND key = ?", [T::KIND, session_id, key])?;
        Ok(())
    }
}
