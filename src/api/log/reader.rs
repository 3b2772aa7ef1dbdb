//! Reads the log without ever changing it. The file may not exist yet, and may be replaced while it is read.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ToSql};

use super::schema::{self, Cause, Error};
use super::{Entry, Payload, Phase, Row, SessionEntry};
use crate::sys::watch::Hint;

/// A commit changes the `-wal` file before it becomes visible, so a tail looks again after each of these pauses.
pub const SETTLE: [Duration; 3] = [Duration::from_millis(5), Duration::from_millis(60), Duration::from_millis(600)];

/// Whether a change in the log's folder, or above it, can be a commit. A reader's own opening touches the `-shm` file.
pub fn may_have_changed(hint: &Hint) -> bool {
    match hint {
        Hint::Paths(paths) => {
            paths.iter().any(|path| path.is_dir() || path.extension().is_some_and(|it| it == "db" || it == "db-wal"))
        }
        Hint::Anything => true,
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Filter<'a> {
    pub session_id: Option<&'a str>,
    pub kind: Option<&'a str>,
    /// Only ids above this one.
    pub after: i64,
}

pub struct Reader {
    path: PathBuf,
    open: Option<(u64, Connection)>,
}

impl Reader {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), open: None }
    }

    /// Whether the file is another one than was read before, with ids of its own.
    pub fn was_replaced(&mut self) -> bool {
        let inode = schema::inode_of(&self.path);
        self.open.take_if(|(opened, _)| Some(*opened) != inode).is_some()
    }

    /// A log that can only be read hears of no new session, which a person should be told.
    pub fn check_writable(&self) -> Result<(), Error> {
        schema::check_writable(&self.path).map_err(|cause| cause.at(&self.path))
    }

    /// The first `limit` rows.
    pub fn oldest(&mut self, filter: Filter<'_>, limit: u32) -> Result<Vec<Row>, Error> {
        self.rows(filter, "ASC", limit).map_err(|cause| cause.at(&self.path))
    }

    /// The last `limit` entries, oldest first.
    pub fn newest(&mut self, filter: Filter<'_>, limit: u32) -> Result<Vec<Entry>, Error> {
        let rows = self.rows(filter, "DESC", limit).map_err(|cause| cause.at(&self.path))?;
        Ok(rows.into_iter().rev().map(Entry::from).collect())
    }

    /// What a list needs to know of a session: its newest entries, behind its last `context` entry, earlier holds
    /// and results.
    pub fn recent(&mut self, session_id: &str) -> Result<Vec<Entry>, Error> {
        let filter = Filter { session_id: Some(session_id), ..Filter::default() };
        let mut entries = self.newest(Filter { kind: Some("context"), ..filter }, 1)?;
        let newest = self.newest(filter, 100)?;
        // One agent can be held for long while others fill the log.
        let mut earlier = self.newest(Filter { kind: Some("hold"), ..filter }, 100)?;
        if !earlier.is_empty() {
            earlier.extend(self.newest(Filter { kind: Some("session"), ..filter }, 1)?);
        }
        for (kind, most) in [("verify", 1), ("ci", 1), ("wrong", 20)] {
            earlier.extend(self.newest(Filter { kind: Some(kind), ..filter }, most)?);
        }
        earlier.retain(|entry| newest.first().is_some_and(|first| entry.id < first.id));
        earlier.sort_by_key(|entry| entry.id);
        entries.extend(earlier);
        entries.extend(newest);
        Ok(entries)
    }

    /// Where companions have started and ended, newest first.
    pub fn sessions(&mut self, session_id: Option<&str>, limit: u32) -> Result<Vec<(String, SessionEntry)>, Error> {
        let entries = self.newest(Filter { session_id, kind: Some("session"), after: 0 }, limit)?;
        let session = |entry: Entry| match entry.payload {
            Payload::Session(session) => Some((entry.session_id?, session)),
            _ => None,
        };
        Ok(entries.into_iter().rev().filter_map(session).collect())
    }

    /// Where a session's companion listens, while it runs.
    pub fn socket_of(&mut self, session_id: &str) -> Option<std::path::PathBuf> {
        let session = self.companion_of(session_id).ok()??;
        (session.event == super::Phase::Started && session.host.is_running()).then_some(session.socket)
    }

    /// The newest companion that still serves the session, which several Claude Codes can have open. Else the last one.
    pub fn companion_of(&mut self, session_id: &str) -> Result<Option<SessionEntry>, Error> {
        let mut latest_of_each: Vec<SessionEntry> = Vec::new();
        for (_, entry) in self.sessions(Some(session_id), 100)? {
            if latest_of_each.iter().all(|later| later.host != entry.host) {
                latest_of_each.push(entry);
            }
        }
        let serving = latest_of_each.iter().find(|entry| entry.event == Phase::Started && entry.host.is_running());
        Ok(serving.or(latest_of_each.first()).cloned())
    }

    /// Runs any query. A log that does not exist yet has no rows.
    pub(super) fn select<T, C: FromIterator<T>>(
        &mut self,
        query: &str,
        values: impl rusqlite::Params,
        read: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<C, Error> {
        let select = |connection: Option<&Connection>| match connection {
            Some(connection) => Ok(connection.prepare(query)?.query_map(values, read)?.collect::<Result<_, _>>()?),
            None => Ok([].into_iter().collect()),
        };
        self.connection().and_then(select).map_err(|cause| cause.at(&self.path))
    }

    fn connection(&mut self) -> Result<Option<&Connection>, Cause> {
        if self.open.is_none() {
            let inode = schema::inode_of(&self.path).unwrap_or(0);
            self.open = schema::open_to_read(&self.path)?.map(|connection| (inode, connection));
        }
        Ok(self.open.as_ref().map(|(_, connection)| connection))
    }

    fn rows(&mut self, filter: Filter<'_>, order: &str, limit: u32) -> Result<Vec<Row>, Cause> {
        let Some(connection) = self.connection()? else { return Ok(Vec::new()) };
        let mut query =
            "SELECT id, time, session_id, prompt_id, agent_id, kind, payload FROM entries WHERE id > ?".to_owned();
        let mut values: Vec<&dyn ToSql> = vec![&filter.after];
        for (column, value) in [("session_id", &filter.session_id), ("kind", &filter.kind)] {
            if let Some(value) = value {
                query += &format!(" AND {column} = ?");
                values.push(value);
            }
        }
        let mut statement = connection.prepare_cached(&format!("{query} ORDER BY id {order} LIMIT {limit}"))?;
        let rows = statement.query_map(&*values, |row| {
            let text = |column| {
                let bytes = row.get_ref(column).ok()?.as_bytes().ok()?;
                Some(String::from_utf8_lossy(bytes).into_owned())
            };
            Ok(Row {
                id: row.get(0)?,
                time: row.get(1).unwrap_or_default(),
                session_id: text(2),
                prompt_id: text(3),
                agent_id: text(4),
                kind: text(5).unwrap_or_default(),
                payload: text(6).unwrap_or_default(),
            })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}
