use super::*;
use crate::api::queue::{Queued, StoredQueue};
use crate::sys::process::ProcessId;

fn texts(prompts: Vec<Queued>) -> Vec<String> {
    prompts.iter().map(|prompt| prompt.text.to_string()).collect()
}

#[test]
fn a_queue_belongs_to_one_running_claude_code() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::of(&Paths::all_in(folder.path()));
    let [first, second] = [std::process::id(), std::os::unix::process::parent_id()].map(ProcessId::of);
    let gone = ProcessId { start: Some("long ago".to_owned()), ..first.clone() };
    let queue = |text: &str, host: Option<&ProcessId>| StoredQueue {
        session_id: "s".to_owned(),
        prompts: vec![Queued { id: text.to_owned(), text: text.into() }],
        host: host.cloned(),
        ..StoredQueue::default()
    };
    assert_eq!(StoredQueue::claim(&store, "s", &first).unwrap(), []);
    assert!(!store.path.exists());

    queue("left", Some(&gone)).save(&store, &gone).unwrap();
    assert_eq!(texts(StoredQueue::claim(&store, "s", &first).unwrap()), ["left"]);
    assert_eq!(StoredQueue::claim(&store, "s", &second).unwrap(), []);
    queue("left", None).save(&store, &first).unwrap();
    assert_eq!(texts(StoredQueue::claim(&store, "s", &second).unwrap()), ["left"]);
}

#[test]
fn a_file_that_outlives_its_import_does_not_bring_a_record_back_and_a_damaged_one_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::of(&Paths::all_in(folder.path()));
    let leave = |name: &str, content: &str| {
        let path = folder.path().join("queues").join(name);
        paths::write_atomically(&path, content.as_bytes()).unwrap();
        std::fs::File::open(path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    };
    let counts = || store.read::<StoredQueue>(None).map(|rows| (rows.readable.len(), rows.unreadable)).unwrap();
    let sound = r#"{"session_id": "s", "cwd": "/", "prompts": []}"#;
    leave("s.json", sound);
    leave("damaged.json", "{");
    assert_eq!(counts(), (1, 1));
    store.change(|change| change.remove::<StoredQueue>("s", "")).unwrap();
    leave("s.json", sound);
    assert_eq!(counts(), (0, 1));
    assert!(!folder.path().join("queues").exists());
}

#[test]
fn a_store_of_a_newer_format_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::of(&Paths::all_in(folder.path()));
    Connection::open(&store.path).unwrap().pragma_update(None, "user_version", 99).unwrap();
    assert!(Choices::default().save(&store, "s").unwrap_err().to_string().contains("format 99, from a newer"));
}
