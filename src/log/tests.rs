use std::os::unix::fs::PermissionsExt;

use super::*;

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
