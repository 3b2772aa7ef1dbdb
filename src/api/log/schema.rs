//! The log's tables, their migrations, and the checks that keep us from harming a file that is not ours to change.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};
use rustix::fs::{Access, access};
use rustix::io::Errno;

use crate::sys::paths;

/// Step N takes a file from version N to N + 1. Released steps never change.
const MIGRATIONS: [&str; 1] = ["
    CREATE TABLE entries (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        time INTEGER NOT NULL,
        session_id TEXT,
        prompt_id TEXT,
        agent_id TEXT,
        kind TEXT NOT NULL,
        payload TEXT NOT NULL
    );
    CREATE INDEX entries_by_session ON entries (session_id, id);
    CREATE INDEX entries_by_kind ON entries (kind, id);
"];

const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
#[error("the decision log {} {cause}", .path.display())]
pub struct Error {
    path: PathBuf,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("has format {0}, from a newer claude-mods-tui; upgrade to use it")]
    Newer(usize),
    #[error("is another program's database; move it away")]
    Foreign,
    #[error("{}", explain(.0))]
    Sqlite(#[from] rusqlite::Error),
    #[error("is read-only; run `chmod 600` on it")]
    ReadOnly,
    #[error("needs to write in the folder {}, which is read-only; run `chmod u+rwx` on that, or make it yours", .0.display())]
    ReadOnlyFolder(PathBuf),
    #[error("is on a read-only file system; point XDG_DATA_HOME or CLAUDE_MODS_HOME to another")]
    ReadOnlyDisk,
    #[error("cannot be made: {0}")]
    Io(#[from] std::io::Error),
    #[error("cannot take an entry: {0}")]
    Json(#[from] serde_json::Error),
}

impl Cause {
    pub fn at(self, path: &Path) -> Error {
        Error { path: path.to_owned(), cause: self }
    }
}

fn explain(error: &rusqlite::Error) -> String {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => "is locked by another program".to_owned(),
        Some(ErrorCode::ReadOnly) => "is read-only".to_owned(),
        Some(ErrorCode::DiskFull) => "cannot grow: the disk is full".to_owned(),
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
            "is damaged; move it away to start anew".to_owned()
        }
        _ => format!("cannot be used: {error}"),
    }
}

fn version(connection: &Connection) -> Result<usize, Cause> {
    let query = "SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version";
    match connection.query_row(query, [], |row| Ok((row.get::<_, u32>(0)? as usize, row.get::<_, u32>(1)?)))? {
        (version, _) if version > MIGRATIONS.len() => Err(Cause::Newer(version)),
        (0, 1..) => Err(Cause::Foreign),
        (version, _) => Ok(version),
    }
}

fn open(path: &Path, flags: OpenFlags) -> Result<Connection, Cause> {
    let connection = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(PATIENCE)?;
    Ok(connection)
}

/// `None` while nothing has been logged.
pub fn open_to_read(path: &Path) -> Result<Option<Connection>, Cause> {
    if !path.exists() {
        return Ok(None);
    }
    let connection = open(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    // A tail reads each page once, so a large cache would only hold memory.
    connection.pragma_update(None, "cache_size", 64)?;
    Ok((version(&connection)? > 0).then_some(connection))
}

/// SQLite keeps side files beside the log, so it needs the folder too.
pub fn check_writable(path: &Path) -> Result<(), Cause> {
    let folder = path.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(path);
    match (access(folder, Access::WRITE_OK | Access::EXEC_OK), access(path, Access::WRITE_OK)) {
        (Err(Errno::ROFS), _) | (_, Err(Errno::ROFS)) => Err(Cause::ReadOnlyDisk),
        (Err(Errno::ACCESS | Errno::PERM), _) if folder.is_dir() => Err(Cause::ReadOnlyFolder(folder.to_owned())),
        (_, Err(Errno::ACCESS | Errno::PERM)) => Err(Cause::ReadOnly),
        _ => Ok(()),
    }
}

pub fn inode_of(path: &Path) -> Option<u64> {
    path.metadata().ok().map(|facts| facts.ino())
}

fn create(path: &Path) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    paths::create_private_dir(folder)?;
    // Every companion notices a removal at the same moment. Not every file system can lock a folder.
    let turnstile = std::fs::File::open(folder)?;
    let _ = turnstile.lock();
    if path.exists() {
        return Ok(());
    }
    // The side files of a removed log would corrupt the new one.
    for ending in ["db-wal", "db-shm"] {
        let _ = std::fs::remove_file(path.with_extension(ending));
    }
    // SQLite gives its side files the main file's mode.
    paths::create_database(path)
}

pub fn open_to_write(path: &Path) -> Result<Connection, Cause> {
    check_writable(path)?;
    if !path.exists() {
        create(path)?;
    }
    let mut connection = open(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    let is_current = version(&connection)? == MIGRATIONS.len();
    enter_wal_mode(&connection)?;
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    if !is_current {
        // Several companions can start at once, so the version is read again under the write lock.
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for step in &MIGRATIONS[version(&transaction)?..] {
            transaction.execute_batch(step)?;
        }
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
        transaction.commit()?;
    }
    Ok(connection)
}

/// SQLite does not wait for this lock by itself.
fn enter_wal_mode(connection: &Connection) -> rusqlite::Result<()> {
    let began = std::time::Instant::now();
    loop {
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && began.elapsed() < PATIENCE => {
                std::thread::sleep(Duration::from_millis(10));
            }
            result => return result,
        }
    }
}
