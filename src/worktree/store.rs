//! A session's checkpoints, and the contents that they name, in an SQLite file of the session's own.
//!
//! Contents are cut into chunks at places that depend on the bytes, and each chunk is stored once. So a small edit of a
//! large file adds little. Apart from the store of state, it wakes no other session's panel, and goes with one removal.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};

use super::checkpoint::{Checkpoint, FileChange};
use super::version::ContentId;
use crate::sys::clock::Millis;
use crate::sys::paths::{self, Paths};

const FILE: &str = "checkpoints.db";
const FORMAT: u32 = 1;
const TABLES: &str = "
    CREATE TABLE checkpoints (id INTEGER PRIMARY KEY AUTOINCREMENT, facts TEXT NOT NULL, stage TEXT NOT NULL);
    CREATE TABLE files (checkpoint INTEGER NOT NULL, path TEXT NOT NULL, change TEXT NOT NULL, PRIMARY KEY (checkpoint, path));
    CREATE INDEX files_by_path ON files (path, checkpoint);
    CREATE TABLE contents (id BLOB PRIMARY KEY, chunks BLOB NOT NULL, last_used INTEGER NOT NULL);
    CREATE TABLE chunks (id INTEGER PRIMARY KEY AUTOINCREMENT, hash BLOB NOT NULL UNIQUE, bytes BLOB NOT NULL);
";
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    Done,
    /// An undo whose files are being written.
    Applying,
    /// An undo that the model has not heard of.
    Untold,
}

pub struct Store(Connection);

impl Store {
    pub fn folder(paths: &Paths, session_id: &str) -> PathBuf {
        paths.checkpoints().join(session_id.replace(['/', '.'], "_"))
    }

    pub fn file(folder: &Path) -> PathBuf {
        folder.join(FILE)
    }

    /// `None` where there is none.
    pub fn open(folder: &Path) -> anyhow::Result<Option<Self>> {
        if Self::file(folder).exists() { Self::create(folder).map(Some) } else { Ok(None) }
    }

    pub fn create(folder: &Path) -> anyhow::Result<Self> {
        let file = Self::file(folder);
        Self::connect(folder, &file).with_context(|| format!("cannot use {}", file.display()))
    }

    fn connect(folder: &Path, file: &Path) -> anyhow::Result<Self> {
        if !file.exists() {
            paths::create_private_dir(folder)?;
            // Another process may have been quicker.
            let _ = paths::create_database(file);
        }
        let mut connection = Connection::open(file)?;
        connection.busy_timeout(PATIENCE)?;
        let format =
            |connection: &Connection| connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0));
        if format(&connection)? == 0 {
            connection.pragma_update(None, "auto_vacuum", "FULL")?;
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            if format(&transaction)? == 0 {
                transaction.execute_batch(TABLES)?;
                transaction.pragma_update(None, "user_version", FORMAT)?;
            }
            transaction.commit()?;
        }
        ensure!(format(&connection)? <= FORMAT, "it is from a newer claude-mods-tui; upgrade");
        Ok(Self(connection))
    }

    /// `contents` are those of its files' versions that are at hand. Returns its id.
    pub fn append(&mut self, checkpoint: &Checkpoint, contents: &[&[u8]], stage: Stage) -> anyhow::Result<i64> {
        let transaction = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let facts = params![serde_json::to_string(checkpoint)?, <&str>::from(stage)];
        transaction.execute("INSERT INTO checkpoints (facts, stage) VALUES (?, ?)", facts)?;
        let id = transaction.last_insert_rowid();
        for bytes in contents {
            keep(&transaction, bytes)?;
        }
        for change in &checkpoint.files {
            let row = params![id, change.path, serde_json::to_string(change)?];
            transaction.prepare_cached("INSERT INTO files VALUES (?, ?, ?)")?.execute(row)?;
            for version in [change.before, change.after].into_iter().flatten() {
                let mut touch = transaction.prepare_cached("UPDATE contents SET last_used = ? WHERE id = ?")?;
                touch.execute(params![id, version.content.0.to_le_bytes()])?;
            }
        }
        transaction.commit()?;
        Ok(id)
    }

    pub fn note_change_elsewhere(&mut self, time: Millis) -> anyhow::Result<()> {
        self.append(&Checkpoint { time, is_elsewhere: true, ..Checkpoint::default() }, &[], Stage::Done).map(drop)
    }

    /// Keeps a content that no checkpoint need name.
    pub fn keep(&mut self, bytes: &[u8]) -> anyhow::Result<()> {
        let transaction = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        keep(&transaction, bytes)?;
        let touch = "UPDATE contents SET last_used = (SELECT coalesce(max(id), 0) FROM checkpoints) WHERE id = ?";
        transaction.execute(touch, [ContentId::of(bytes).0.to_le_bytes()])?;
        Ok(transaction.commit()?)
    }

    /// Oldest first. It ends before an undo that is being applied.
    pub fn after(&self, id: i64) -> anyhow::Result<Vec<Checkpoint>> {
        let applying = "SELECT coalesce(min(id), 9e18) FROM checkpoints WHERE id > ?1 AND stage = 'applying'";
        self.select(&format!("id > ?1 AND id < ({applying})"), &id)
    }

    /// Among the latest, since it is asked as a call ends.
    pub fn of_call(&self, call_id: &str) -> anyhow::Result<Vec<Checkpoint>> {
        let is_recent = "id > (SELECT max(id) - 1000 FROM checkpoints)";
        let names_it = "EXISTS (SELECT 1 FROM json_each(facts, '$.calls') WHERE value ->> 'id' = ?1)";
        self.select(&format!("{is_recent} AND {names_it}"), &call_id)
    }

    pub fn in_stage(&self, stage: Stage) -> anyhow::Result<Vec<Checkpoint>> {
        self.select("stage = ?1", &<&str>::from(stage))
    }

    fn select(&self, condition: &str, value: &dyn rusqlite::ToSql) -> anyhow::Result<Vec<Checkpoint>> {
        let join = "checkpoints LEFT JOIN files ON checkpoint = id";
        let mut query =
            self.0.prepare(&format!("SELECT id, facts, change FROM {join} WHERE {condition} ORDER BY id, path"))?;
        let mut rows = query.query([value])?;
        let mut all: Vec<Checkpoint> = Vec::new();
        while let Some(row) = rows.next()? {
            let id = row.get(0)?;
            if all.last().is_none_or(|last| last.id != id) {
                all.push(Checkpoint { id, ..serde_json::from_str(row.get_ref(1)?.as_str()?)? });
            }
            if let (Some(last), Some(change)) = (all.last_mut(), row.get_ref(2)?.as_str_or_null()?) {
                last.files.push(serde_json::from_str::<FileChange>(change)?);
            }
        }
        Ok(all)
    }

    /// Oldest first, each with that file alone.
    pub fn history_of(&self, path: &str) -> anyhow::Result<Vec<Checkpoint>> {
        self.select("path = ?1 AND stage != 'applying'", &path)
    }

    pub fn set_stage(&self, id: i64, stage: Stage) -> anyhow::Result<()> {
        self.0.execute("UPDATE checkpoints SET stage = ? WHERE id = ?", params![<&str>::from(stage), id])?;
        Ok(())
    }

    pub fn remove(&mut self, id: i64) -> anyhow::Result<()> {
        let transaction = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.execute("DELETE FROM files WHERE checkpoint = ?", [id])?;
        transaction.execute("DELETE FROM checkpoints WHERE id = ?", [id])?;
        Ok(transaction.commit()?)
    }

    /// `None` for one that was not kept, or is no longer.
    pub fn content(&self, id: ContentId) -> anyhow::Result<Option<Vec<u8>>> {
        let mut listing = self.0.prepare_cached("SELECT chunks FROM contents WHERE id = ?")?;
        let Some(list) = listing.query_row([id.0.to_le_bytes()], |row| row.get::<_, Vec<u8>>(0)).optional()? else {
            return Ok(None);
        };
        let mut reading = self.0.prepare_cached("SELECT bytes FROM chunks WHERE id = ?")?;
        let mut bytes = Vec::new();
        for chunk in postcard::from_bytes::<Vec<i64>>(&list)? {
            bytes.extend(reading.query_row([chunk], |row| row.get::<_, Vec<u8>>(0)).optional()?.unwrap_or_default());
        }
        // What is written back to the person's files must be right to the byte.
        Ok(Some(bytes).filter(|bytes| ContentId::of(bytes) == id))
    }

    /// Forgets the older half of the contents. False if there were none.
    pub fn shed(&mut self) -> anyhow::Result<bool> {
        let transaction = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let older = "SELECT id FROM contents ORDER BY last_used LIMIT (SELECT (count(*) + 1) / 2 FROM contents)";
        let forgotten = transaction.execute(&format!("DELETE FROM contents WHERE id IN ({older})"), [])?;
        let mut needed = HashSet::new();
        for list in transaction.prepare("SELECT chunks FROM contents")?.query_map([], |row| row.get::<_, Vec<u8>>(0))? {
            needed.extend(postcard::from_bytes::<Vec<i64>>(&list?)?);
        }
        let unneeded = "DELETE FROM chunks WHERE id NOT IN (SELECT value FROM json_each(?))";
        transaction.execute(unneeded, [serde_json::to_string(&needed)?])?;
        transaction.commit()?;
        Ok(forgotten > 0)
    }
}

fn keep(connection: &Connection, bytes: &[u8]) -> anyhow::Result<()> {
    let id = ContentId::of(bytes).0.to_le_bytes();
    if connection.prepare_cached("SELECT 1 FROM contents WHERE id = ?")?.exists([id])? {
        return Ok(());
    }
    let mut chunks: Vec<i64> = Vec::new();
    for chunk in fastcdc::v2020::FastCDC::new(bytes, 512, 2048, 8192) {
        let piece = &bytes[chunk.offset..][..chunk.length];
        let hash = ContentId::of(piece).0.to_le_bytes();
        connection
            .prepare_cached("INSERT OR IGNORE INTO chunks (hash, bytes) VALUES (?, ?)")?
            .execute(params![hash, piece])?;
        chunks.push(
            connection.prepare_cached("SELECT id FROM chunks WHERE hash = ?")?.query_row([hash], |row| row.get(0))?,
        );
    }
    connection
        .prepare_cached("INSERT INTO contents VALUES (?, ?, 0)")?
        .execute(params![id, postcard::to_stdvec(&chunks)?])?;
    Ok(())
}
