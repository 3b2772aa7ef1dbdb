//! Search finds the text of edits.

use std::ops::ControlFlow;

use serde_json::json;

use super::search::search;
use crate::session::sample::Sample;
use crate::sys::paths::Paths;

#[test]
fn old_new_and_written_text_is_found() {
    let home = tempfile::tempdir().unwrap();
    Sample::new("s1", 0)
        .prompt("go")
        .call("high", "t1", "Edit", json!({"file_path": "/p/a.rs", "old_string": "alpha()", "new_string": "beta()"}))
        .call("high", "t2", "Write", json!({"file_path": "/p/b.rs", "content": "fn gamma"}))
        .save(&home.path().join("claude/projects/-p"));
    for (word, expected) in
        [("ALPHA", "Edit a.rs: alpha()"), ("beta", "Edit a.rs: beta()"), ("gamma", "Write b.rs: fn gamma")]
    {
        let mut found = Vec::new();
        search(&Paths::all_in(home.path()), word, |hits, _| {
            found.extend(hits.iter().map(|hit| format!("{} {}", hit.kind, hit.text)));
            ControlFlow::Continue(())
        });
        assert_eq!(found, [expected]);
    }
}
