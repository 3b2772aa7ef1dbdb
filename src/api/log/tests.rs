use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use serde_json::Value;

use super::*;
use crate::sys::{clock, paths, text};

fn entry(session: &str, payload: Payload) -> Entry {
    Entry { id: 0, time: 5, session_id: Some(session.into()), prompt_id: None, agent_id: None, payload }
}

fn notice(text: &str) -> Payload {
    Payload::Notice(NoticeEntry { text: text.into() })
}

#[test]
fn entries_come_back_typed_and_unknown_kinds_are_kept() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/decisions.db");
    let mut reader = Reader::new(&path);
    assert!(reader.newest(Filter::default(), 9).unwrap().is_empty());

    let future = Payload::Unknown { kind: "weather".into(), json: r#"{"rain":1}"#.into() };
    let quoted = notice("'); DROP TABLE entries; --");
    let written = [entry("a", quoted.clone()), entry("b", notice("other")), entry("a", future.clone())];
    Writer::open(&path).unwrap().append(&written).unwrap();

    let read = reader.newest(Filter { session_id: Some("a"), ..Filter::default() }, 9).unwrap();
    assert_eq!(read.into_iter().map(|entry| entry.payload).collect::<Vec<_>>(), [quoted, future]);
    assert_eq!(reader.oldest(Filter { after: 2, ..Filter::default() }, 9).unwrap()[0].kind, "weather");
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&path), mode(path.parent().unwrap())), (0o600, 0o700));
}

#[test]
fn a_file_that_is_not_ours_to_change_is_named_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    for (name, sql, cause) in [
        ("newer", Some("PRAGMA user_version = 99"), "format 99, from a newer"),
        ("foreign", Some("CREATE TABLE recipes (name)"), "another program's"),
        ("damaged", None, "is damaged"),
    ] {
        let path = folder.path().join(name);
        match sql {
            Some(sql) => rusqlite::Connection::open(&path).unwrap().execute_batch(sql).unwrap(),
            None => std::fs::write(&path, "not a database, though long enough to be taken for one").unwrap(),
        }
        let before = std::fs::read(&path).unwrap();
        for error in [Writer::open(&path).err(), Reader::new(&path).newest(Filter::default(), 1).err()] {
            let message = error.unwrap().to_string();
            assert!(message.contains(cause) && message.contains(name), "{message}");
        }
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }
}

#[test]
fn writers_that_start_together_all_get_in() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("decisions.db");
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| Writer::open(&path).unwrap().append(&[entry("a", notice("here"))]).unwrap());
        }
    });
    assert_eq!(Reader::new(&path).newest(Filter::default(), 99).unwrap().len(), 8);
}

/// In a process of its own: appends for ever, and prints each entry's text once it is acknowledged.
fn write_until_killed(path: &std::path::Path) -> ! {
    let mut writer = Writer::open(path).unwrap();
    loop {
        let text = format!("entry {}", uuid::Uuid::new_v4());
        if writer.append(&[entry("a", notice(&text))]).is_ok() {
            println!("\n{text}.");
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// In a process of its own: tails for ever. Ids have no gaps, so a gap is an entry that a tail would miss.
fn read_until_killed(path: &std::path::Path) -> ! {
    let (mut reader, mut after) = (Reader::new(path), 0);
    loop {
        for row in reader.oldest(Filter { after, ..Filter::default() }, 500).unwrap() {
            after += 1;
            assert_eq!(row.id, after);
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}

#[test]
fn twenty_writers_and_five_readers_lose_nothing_under_kill_9() {
    match ["WRITE_LOG", "READ_LOG"].map(std::env::var_os) {
        [Some(path), _] => write_until_killed(path.as_ref()),
        [_, Some(path)] => read_until_killed(path.as_ref()),
        _ => {}
    }
    let folder = tempfile::tempdir().unwrap();
    let (path, said) = (folder.path().join("decisions.db"), folder.path().join("said"));
    let start = |slot: usize| {
        let output = || std::fs::File::options().create(true).append(true).open(&said).unwrap();
        let mut command = std::process::Command::new(std::env::current_exe().unwrap());
        command
            .args(["twenty_writers_and_five_readers", "--nocapture"])
            .env(if slot < 20 { "WRITE_LOG" } else { "READ_LOG" }, &path);
        command.stdout(output()).stderr(output()).spawn().unwrap()
    };
    let mut children: Vec<_> = (0..25).map(start).collect();
    let stop = |child: &mut std::process::Child| child.kill().and_then(|()| child.wait()).unwrap();
    for slot in (0..200).map(|round| round * 7 % 25) {
        std::thread::sleep(Duration::from_millis(20));
        stop(&mut children[slot]);
        children[slot] = start(slot);
    }
    children.iter_mut().for_each(|child| _ = stop(child));

    let said = std::fs::read_to_string(said).unwrap();
    assert_eq!(said.split_once("panicked").map(|(_, rest)| text::head(rest, 400)), None);
    let stored: std::collections::HashSet<String> =
        Reader::new(&path).newest(Filter::default(), u32::MAX).unwrap().iter().map(|it| it.payload.summary()).collect();
    let acknowledged: Vec<&str> =
        said.lines().filter(|line| line.starts_with("entry ")).filter_map(|line| line.strip_suffix('.')).collect();
    assert!(
        acknowledged.len() > 100 && acknowledged.iter().all(|text| stored.contains(*text)),
        "{}",
        acknowledged.len()
    );
    let check = rusqlite::Connection::open(&path)
        .unwrap()
        .query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0));
    assert_eq!(check.unwrap(), "ok");
}

/// Each release adds its database to `tests/fixtures`, and none is ever changed.
#[test]
fn every_released_database_opens_whole_and_takes_more() {
    let fixtures: Vec<_> =
        paths::children("tests/fixtures".as_ref()).filter(|path| path.extension().unwrap() == "db").collect();
    assert!(!fixtures.is_empty());
    for fixture in fixtures {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("decisions.db");
        std::fs::copy(&fixture, &path).unwrap();
        Writer::open(&path).unwrap().append(&[entry("a", notice("later"))]).unwrap();
        let entries = Reader::new(&path).newest(Filter::default(), u32::MAX).unwrap();
        let stored = std::fs::read_to_string(fixture.with_extension("jsonl")).unwrap();
        assert_eq!(entries.len(), stored.lines().count() + 1);
        for (entry, line) in entries.iter().zip(stored.lines()) {
            let then: Value = serde_json::from_str(line).unwrap();
            assert!(!matches!(entry.payload, Payload::Unknown { .. }), "{line}");
            let payload: Value = serde_json::from_str(&entry.payload.json().unwrap()).unwrap();
            let now = serde_json::json!({
                "id": entry.id, "time": clock::timestamp(entry.time), "session_id": entry.session_id, "prompt_id": entry.prompt_id,
                "agent_id": entry.agent_id, "kind": entry.payload.kind(), "payload": payload,
            });
            assert!(holds(&now, &then), "{now}\nlost something of\n{then}");
        }
    }
}

/// A later release may add fields.
fn holds(now: &Value, then: &Value) -> bool {
    match then {
        Value::Object(fields) => fields.iter().all(|(name, value)| holds(&now[name], value)),
        Value::Array(items) => items.iter().enumerate().all(|(index, item)| holds(&now[index], item)),
        _ => now == then,
    }
}
