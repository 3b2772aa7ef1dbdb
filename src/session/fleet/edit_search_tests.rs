//! Search finds the text of edits.

use std::ops::ControlFlow;

use serde_json::json;

use super::search::Search;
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
        Search::new(&Paths::all_in(home.path()), word).run(|hits, _| {
            found.extend(hits.iter().map(|hit| format!("{} {}", hit.kind, hit.text)));
            ControlFlow::Continue(())
        });
        assert_eq!(found, [expected]);
    }
}

#[test]
fn a_long_session_gives_a_glimpse_of_its_end_and_then_every_hit_with_its_turn() {
    let home = tempfile::tempdir().unwrap();
    let mut sample = Sample::new("s1", 0);
    for turn in 0..20 {
        let id = format!("t{turn}");
        sample = sample.prompt("go").call("high", &id, "Edit", json!({"file_path": "/p/a.rs", "new_string": "beta()"}));
        sample = sample.result(&id, &"beta ".repeat(100_000), false);
    }
    sample.save(&home.path().join("claude/projects/-p"));
    let search = Search::new(&Paths::all_in(home.path()), "beta");
    let mut all = Vec::new();
    search.run(|hits, _| {
        all.extend(hits);
        ControlFlow::Continue(())
    });
    assert!(all.iter().map(|hit| hit.turn).eq((1..=20).rev().map(Some)));
    let glimpse = search.glimpse();
    assert!(glimpse.iter().map(|hit| hit.turn_at).eq(all[..4].iter().map(|hit| hit.turn_at)));
}
