use std::ops::ControlFlow::Continue;

use serde_json::json;

use super::attention::{Kind, needs};
use super::catalog::Catalog;
use super::*;
use crate::api::log::TurnSpend;
use crate::session::host::Status;
use crate::session::sample::{self, Sample};
use crate::sys::paths;
use crate::sys::paths::Paths;

fn home() -> (tempfile::TempDir, Paths) {
    let home = tempfile::tempdir().unwrap();
    let paths = Paths::all_in(home.path());
    let folder = home.path().join("claude/projects/-p");
    let original = Sample::new("s1", 0)
        .prompt("Fix the Übersicht")
        .launch("high", "a1", "look")
        .answer("high", "done")
        .prompt("two")
        .answer("low", "ok");
    original.save(&folder);
    Sample::new("a1", 3)
        .prompt("look")
        .call("low", "t", "Bash", json!({"command": "grep \"needle\" src/x.rs"}))
        .save(&folder);
    let mut fork = original;
    fork.seconds += 86_400;
    std::fs::write(folder.join("fork.jsonl"), fork.prompt("three").answer("low", "ok").text).unwrap();
    (home, paths)
}

/// Also returns how many sessions had to be read.
fn stats(paths: &Paths) -> (stats::Stats, usize) {
    let (mut catalog, mut read) = (Catalog::list(paths, Default::default()), 0);
    catalog.fill(|_| {
        read += 1;
        Continue(())
    });
    let spend =
        [("prompt-0".to_owned(), TurnSpend { solved: Some(Solved::Yes), cost_usd: 0.5, ..TurnSpend::default() })]
            .into();
    (stats::gather(&mut catalog, &spend, &jiff::tz::TimeZone::UTC), read)
}

#[test]
fn a_forks_history_counts_once() {
    let (stats, _) = stats(&home().1);
    let counts = |rows: &[stats::Named]| {
        rows.iter().map(|row| format!("{} {}", row.name, row.sum.responses)).collect::<Vec<_>>()
    };
    assert_eq!((stats.sessions, stats.total.responses), (2, 5));
    assert_eq!(
        [counts(&stats.by_day), counts(&stats.by_agent)],
        [["2026-03-02 4", "2026-03-03 1"], ["main 4", "subagent 1"]]
    );
    let rows: Vec<_> = stats.by_effort.iter().map(|row| row.cells().join(" ")).collect();
    assert_eq!(rows, ["low 2 2s 4.9k $0.10 – $0.00", "high 1 6s 15k $0.29 100% of 1 $0.50"]);
}

#[test]
fn the_cache_notices_an_agent_in_a_worktrees_project_folder() {
    let (home, paths) = home();
    assert_eq!(stats(&paths).0.total.responses, 5);
    // This is the project folder of the samples' working folder.
    Sample::new("a2", 9)
        .prompt("build")
        .answer("low", "built")
        .save(&home.path().join("claude/projects/-src-api-server"));
    let (changed, read) = stats(&paths);
    assert_eq!((changed.total.responses, read), (6, 1));
}

#[test]
fn the_cache_reads_only_what_changed_and_is_rebuilt_when_damaged() {
    let (home, paths) = home();
    let (cold, read) = stats(&paths);
    assert_eq!((read, stats(&paths)), (2, (cold.clone(), 0)));
    let index = paths.cache.join("index.db");
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&index.metadata().unwrap()) & 0o777, 0o600);
    for keep in [0, 4096] {
        let mut bytes = std::fs::read(&index).unwrap();
        bytes[keep..].fill(0x55);
        std::fs::write(&index, bytes).unwrap();
        assert_eq!((stats(&paths), stats(&paths).1), ((cold.clone(), 2), 0));
    }
    Sample::new("a1", 3).prompt("look").save(&home.path().join("claude/projects/-p"));
    let (changed, read) = stats(&paths);
    assert_eq!((changed.total.responses, read), (4, 1));
}

#[test]
fn search_finds_prompts_and_a_subagents_commands_with_their_turns() {
    let (_home, paths) = home();
    let find = |text: &str| {
        let mut found = Vec::new();
        search::Search::new(&paths, text).run(|hits, _| {
            found.extend(hits.iter().map(|hit| format!("{} {:?} {}", hit.session_id, hit.turn, hit.kind)));
            Continue(())
        });
        found.sort();
        found
    };
    assert_eq!(find("übersicht FIX"), ["fork Some(1) prompt", "s1 Some(1) prompt"]);
    assert_eq!([find("\"needle\""), find("three")], [["s1 Some(1) Bash"], ["fork Some(3) prompt"]]);
    assert!(find("assistant").is_empty());
}

#[test]
fn a_search_takes_the_newest_session_first_and_the_fuller_of_two_files_with_one_id() {
    let home = tempfile::tempdir().unwrap();
    let save = |file: &str, prompts: &[&str], seconds: u64| {
        let path = home.path().join("claude/projects").join(file);
        let sample = prompts.iter().fold(Sample::new("s1", 0), |sample, text| sample.prompt(text).answer("low", "ok"));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, sample.text).unwrap();
        let time = std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds);
        std::fs::File::open(path).unwrap().set_modified(time).unwrap();
    };
    save("-p/moved.jsonl", &["needle before"], 50);
    save("-p-worktree/moved.jsonl", &["needle before", "needle after"], 20);
    save("-p/new.jsonl", &["needle new"], 40);
    save("-p/other.jsonl", &["hay"], 30);
    save("-q/old.jsonl", &["needle old"], 10);

    let mut found = Vec::new();
    search::Search::new(&Paths::all_in(home.path()), "needle").run(|hits, _| {
        found.extend(hits.into_iter().map(|hit| hit.text));
        Continue(())
    });
    assert_eq!(found, ["needle new", "needle after", "needle before", "needle old"]);
}

#[test]
fn the_agents_of_a_session_with_a_dot_in_its_name_are_counted() {
    let (home, paths) = home();
    let responses = stats(&paths).0.total.responses;
    let folder = home.path().join("claude/projects/-p");
    std::fs::rename(folder.join("s1.jsonl"), folder.join("s1.old.jsonl")).unwrap();
    std::fs::rename(folder.join("s1"), folder.join("s1.old")).unwrap();
    assert_eq!((responses, stats(&paths).0.total.responses), (5, 5));
}

#[test]
fn the_lines_that_a_search_passes_over_change_no_hits_turn() {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("claude/projects/-p");
    let run = |sample: Sample, id: &str, command: &str| {
        sample.call("low", id, "Bash", json!({"command": command})).result(id, "needle in an output", false)
    };
    let first = run(run(Sample::new("s1", 0).prompt("one"), "t1", "ls"), "t2", "grep needle").answer("low", "done");
    let second = run(first.prompt("two"), "t3", "ls").launch("low", "a1", "look");
    let mut torn = run(second, "t4", "ls");
    torn.text.truncate(torn.text.len() - 9);
    run(torn.prompt("three"), "t5", "ls").answer("low", "the needle is found").save(&folder);
    // Only the result of its call ties this agent to a turn: it has no note, and its prompt is another.
    run(run(Sample::new("a1", 20).prompt("reworded"), "t6", "ls"), "t7", "cat needle").save(&folder);

    let mut found = Vec::new();
    search::Search::new(&Paths::all_in(home.path()), "needle").run(|hits, _| {
        found.extend(hits.into_iter().map(|hit| (hit.turn, hit.text)));
        Continue(())
    });
    let expected = [(3, "the needle is found"), (2, "cat needle"), (1, "grep needle")];
    assert_eq!(found, expected.map(|(turn, text)| (Some(turn), text.to_owned())));
}

#[test]
fn errors_full_contexts_stuck_agents_and_questions_need_the_person() {
    let folder = tempfile::tempdir().unwrap();
    let full = json!({"type": "assistant", "message": {"id": "m", "model": "claude-opus-5-6", "usage": {"input_tokens": 950_000}}});
    let error = json!({"type": "assistant", "isApiErrorMessage": true, "message": {"model": "<synthetic>", "content": "overloaded"}});
    Sample::new("s1", 0).prompt("go").launch("low", "a1", "look").record(full).record(error).save(folder.path());
    let (process, cwd, name, status_since) = Default::default();
    let mut host = Host {
        former: None,
        process,
        session_id: "s1".into(),
        cwd,
        name,
        interactive: true,
        started: 0,
        status: Status::Idle,
        status_since,
    };
    let kinds = |host: &Host| {
        needs(host, Some(&sample::read(folder.path())), &[], &Default::default(), 1)
            .iter()
            .map(|it| it.kind)
            .collect::<Vec<_>>()
    };
    assert_eq!(kinds(&host), [Kind::ApiError, Kind::StuckAgent, Kind::Context]);
    host.status = Status::Waiting("input needed".into());
    assert_eq!(kinds(&host), [Kind::Question, Kind::ApiError, Kind::Context]);
}

#[test]
fn a_session_that_entered_a_worktree_is_one_session_of_one_project() {
    let home = tempfile::tempdir().unwrap();
    let paths = Paths::all_in(home.path());
    let turn = |cwd: &str, minute: u32| {
        let timestamp = format!("2026-03-02T09:0{minute}:00Z");
        let prompt = json!({"type": "user", "cwd": cwd, "timestamp": timestamp, "message": {"content": "count"}});
        let message = json!({"id": timestamp, "model": "claude-opus-5-6", "usage": {"input_tokens": 10}});
        let answer = json!({"type": "assistant", "cwd": cwd, "timestamp": timestamp, "message": message});
        format!("{prompt}\n{answer}\n")
    };
    let worktree = "/srv/pantry/.claude/worktrees/rack";
    for (file, text) in [
        ("-tree/moved.jsonl", turn("/srv/pantry", 1) + &turn(worktree, 2)),
        ("-root/moved.jsonl", turn("/srv/pantry", 1)),
        ("-tree/other.jsonl", turn(worktree, 3)),
    ] {
        paths::write_atomically(&home.path().join("claude/projects").join(file), text.as_bytes()).unwrap();
    }
    let (stats, _) = stats(&paths);
    assert_eq!(stats.sessions, 2);
    let projects: Vec<_> = stats.by_project.iter().map(|row| (row.name.as_str(), row.sum.responses)).collect();
    assert_eq!(projects, [("/srv/pantry", 3)]);

    let mut cards = Catalog::list(&paths, Default::default()).cards;
    arrange(&mut cards);
    let listed: Vec<_> = cards.iter().map(|card| (&*card.id, card.summary.prompts, card.summary.project())).collect();
    assert_eq!(listed, [("other", 1, Some("pantry")), ("moved", 2, Some("pantry"))]);
    assert_eq!(project_of(r"C:\src\pantry\.claude\worktrees\rack\src"), Some("pantry"));
}
