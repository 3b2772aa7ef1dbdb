//! What the tracker records of real commands in a real repository.

use super::restore::{self, Order, Replacement};
use super::testing::Workshop;
use super::*;
use crate::sys::clock;

/// Such as `M a.txt by a1`, for what calls did.
fn recorded(shop: &Workshop) -> Vec<String> {
    let mut lines = Vec::new();
    for checkpoint in shop.checkpoints().iter().filter(|it| !it.calls.is_empty()) {
        let mut authors: Vec<&str> =
            checkpoint.calls.iter().map(|it| it.agent_id.as_deref().unwrap_or("main")).collect();
        authors.extend(checkpoint.may_be_outside.then_some("?"));
        for file in &checkpoint.files {
            let status = if file.before.is_none() {
                'A'
            } else if file.after.is_none() {
                'D'
            } else {
                'M'
            };
            let wipe = if file.is_wipe { " WIPE" } else { "" };
            lines.push(format!(
                "{status} {} by {}{wipe}",
                file.path.strip_prefix(&shop.path("")).unwrap(),
                authors.join("|")
            ));
        }
        lines.extend(checkpoint.gap.clone().or(checkpoint.words.clone()));
    }
    lines
}

fn stored(shop: &Workshop) -> u64 {
    Store::file(shop.tracker.folder()).metadata().unwrap().len()
}

fn before_of(shop: &Workshop, name: &str) -> Option<Vec<u8>> {
    let change =
        shop.checkpoints().into_iter().flat_map(|it| it.files).find(|file| file.path == shop.path(name)).unwrap();
    Store::create(shop.tracker.folder()).unwrap().content(change.before.unwrap().content).unwrap()
}

#[test]
fn a_command_gets_what_it_did_and_nothing_that_was_there_or_that_the_person_did() {
    let mut shop = Workshop::new("echo a > a; echo b > b; echo c > c; echo d > d; echo '*.o' > .gitignore");
    shop.person("echo mine >> d; echo notes > notes");
    shop.shell("main", "echo 1 >> a; git mv b moved; chmod +x c; ln -s a link; printf '\\0\\1' > bin; touch x.o d");
    shop.person("echo later >> notes");
    shop.shell("a1", "echo more >> d");
    let expected = [
        "M a by main",
        "D b by main",
        "A bin by main",
        "M c by main",
        "A link by main",
        "A moved by main",
        "M d by a1",
    ];
    assert_eq!(recorded(&shop), expected);
    assert_eq!(before_of(&shop, "d").unwrap(), b"d\nmine\n");
}

#[test]
fn an_edit_keeps_its_change_from_a_command_and_two_commands_share_the_rest() {
    let mut shop = Workshop::new("echo a > a; echo b > b");
    let one = shop.begin("a1", "make");
    shop.person("echo 1 >> a");
    shop.write("main", "a", "a\n1\n2\n");
    let two = shop.begin("a2", "make");
    shop.person("echo 3 >> b");
    shop.end(&one);
    shop.end(&two);
    assert_eq!(recorded(&shop), ["M a by a1", "M a by main", "M b by a1|a2"]);
}

#[test]
fn beside_a_server_in_the_background_a_change_may_be_the_persons() {
    let mut shop = Workshop::new("echo a > a");
    let server = shop.begin("main", "serve");
    shop.tracker.end_command(&server, Ending::Detached { since: None }, clock::now());
    shop.person("echo mine >> a");
    shop.tracker.catch_up();
    shop.person("echo last > b");
    shop.end(&server);
    assert_eq!(recorded(&shop), ["M a by main|?", "A b by main"]);
}

#[test]
fn what_changed_while_a_command_waited_for_permission_is_not_its_own() {
    let mut shop = Workshop::new("echo a > a");
    let id = shop.begin("main", "make");
    shop.person("echo mine >> a");
    shop.tracker.end_command(&id, Ending::Finished { since: Some(clock::now() + 5_000) }, clock::now());
    assert_eq!(recorded(&shop), [""; 0]);
}

#[test]
fn a_checkout_is_a_move_of_head_and_an_edit_that_is_committed_at_once_is_an_edit() {
    let mut shop = Workshop::new("echo a > a; echo b > b");
    shop.person("git checkout -qb old; echo old > b; git commit -qam old; git checkout -q main");
    shop.shell("main", "git checkout -q old");
    shop.shell("main", "echo 1 >> a; git commit -qam one");
    shop.shell("main", "echo new > c; git add c; git commit -qm two; git checkout -q main");
    let expected =
        ["checkout: moving from main to old", "M a by main", "A c by main", "checkout: moving from old to main"];
    assert_eq!(recorded(&shop), expected);
}

#[test]
fn only_the_loss_of_others_uncommitted_work_is_a_wipe() {
    let wipes = |author: &str, line: &str| {
        let mut shop = Workshop::new("seq 5 > a; seq 5 > b; mkdir d");
        shop.person("echo 'my own line' >> a; printf 'first thought\\nsecond thought\\n' > d/notes");
        shop.shell("a1", "echo 'by the agent' >> b");
        shop.shell(author, line);
        let lines = recorded(&shop).into_iter().filter(|line| line.ends_with("WIPE"));
        lines.map(|line| line.split(' ').nth(1).unwrap().to_owned()).collect::<Vec<_>>().join(" ")
    };
    let cases = [
        ("main", "git checkout .", "a b"),
        ("a1", "git reset -q --hard", "a"),
        ("a1", "git clean -fdq", "d/notes"),
        ("a1", "rm -rf d", "d/notes"),
        ("a1", "echo gone > d/notes", "d/notes"),
        ("main", "git stash -uq", ""),
        ("main", "git add -A; git commit -qm all; git rm -qr d", ""),
        ("main", "mv d e; git mv a c", ""),
        ("main", "mv d/notes ..", ""),
        ("main", "perl -pi -e 's/own/very own/; s/thought/idea/' a d/notes", ""),
        ("main", "echo third >> d/notes", ""),
    ];
    for (author, line, expected) in cases {
        assert_eq!(wipes(author, line), expected, "{line}");
    }
    let mut shop = Workshop::new("echo committed > a");
    shop.person("echo draft > notes");
    for name in ["a", "notes", "notes"] {
        shop.write("main", name, format!("anew {}\n", uuid::Uuid::new_v4()));
    }
    assert_eq!(recorded(&shop), ["M a by main", "M notes by main WIPE", "M notes by main"]);
}

#[test]
fn nothing_is_copied_at_the_start_and_the_store_grows_with_what_changed() {
    let mut shop = Workshop::new("seq 300000 > long");
    shop.person(
        "mkdir data; for n in 1 2 3; do head -c 3000000 /dev/urandom > data/$n; done; truncate -s 9G data/huge",
    );
    shop.shell("main", "echo a > small");
    assert!(stored(&shop) < 100_000);
    shop.shell("main", "echo end >> long");
    let first = stored(&shop);
    for number in 1..=5 {
        shop.shell("main", &format!("perl -pi -e 's/^{number}0000$/x/' long"));
    }
    assert!(stored(&shop) - first < 100_000, "{}", stored(&shop) - first);
    shop.shell("main", "rm data/huge");
    assert_eq!(
        (recorded(&shop).pop().unwrap(), before_of(&shop, "data/huge")),
        ("D data/huge by main WIPE".to_owned(), None)
    );
}

#[test]
fn past_the_cap_the_oldest_contents_go_and_that_is_said() {
    let mut shop = Workshop::new("echo first > a");
    shop.tracker.cap = 1 << 20;
    shop.shell("main", "echo more >> a");
    for number in 0..6 {
        shop.shell("main", &format!("head -c 300000 /dev/urandom > {number}"));
        assert!(stored(&shop) <= 1 << 20);
    }
    assert_eq!(before_of(&shop, "a"), None);
    assert!(shop.tracker.troubles[0].contains("oldest changes can no longer be undone"));
}

#[test]
fn nothing_that_a_repository_names_is_run_and_a_held_lock_is_no_matter() {
    let mut shop = Workshop::new("echo a > a; echo b > b; echo 'b filter=trap' > .gitattributes");
    let trap = "#!/bin/sh\ntouch ../sprung\ncat\n";
    std::fs::write(shop.path("../trap"), trap).unwrap();
    shop.person(
        "chmod +x ../trap; cp ../trap .git/hooks/post-index-change; touch .git/index.lock
         for key in core.fsmonitor core.pager diff.external filter.trap.clean filter.trap.smudge filter.trap.process; do
           git config $key ../trap; done",
    );
    let git_before = Workshop::files_in(&shop.root.join(".git"));
    shop.shell("main", "echo 1 >> a; echo B > b");
    assert_eq!(recorded(&shop), ["M a by main", "M b by main"]);
    assert!(!shop.root.join("../sprung").exists());
    assert_eq!(Workshop::files_in(&shop.root.join(".git")), git_before);
    // What a filter would have given is unknown, and must not be guessed.
    assert_eq!((before_of(&shop, "a").unwrap(), before_of(&shop, "b")), (b"a\n".to_vec(), None));
}

#[test]
fn a_clean_files_old_bytes_are_those_that_it_had_whatever_git_does_to_line_ends() {
    let setup = "printf 'dos text eol=crlf\\nunix text eol=crlf\\n' > .gitattributes; printf 'a\\r\\n' > dos; printf 'a\\n' > unix";
    let mut shop = Workshop::new(setup);
    shop.shell("main", "printf 'b\\r\\n' >> dos; printf 'b\\n' >> unix");
    assert_eq!([before_of(&shop, "dos").unwrap(), before_of(&shop, "unix").unwrap()], [&b"a\r\n"[..], b"a\n"]);
}

#[test]
fn a_file_that_is_no_longer_ignored_was_not_made_by_the_call() {
    let mut shop = Workshop::new("echo secret > .gitignore; echo key > secret; sleep 0.1");
    shop.shell("main", ": > .gitignore");
    assert_eq!(recorded(&shop), ["M .gitignore by main"]);
}

#[test]
fn a_submodule_a_repository_without_commits_and_a_named_ignored_file_are_followed() {
    let mut shop = Workshop::new("echo .env > .gitignore");
    shop.person("git init -q inner");
    shop.write("main", ".env", "A=1\n");
    shop.shell("main", "echo x > inner/x; echo B=2 >> .env");
    assert_eq!(recorded(&shop), ["A .env by main", "M .env by main", "A inner/x by main"]);
}

#[test]
fn a_failed_scan_or_store_is_a_gap_that_is_said() {
    let mut shop = Workshop::new("echo a > a");
    shop.person("echo broken > .git/index");
    shop.shell("main", "echo 1 >> a");
    assert!(recorded(&shop)[0].starts_with("git failed") && shop.tracker.troubles[0].contains("not recorded"));
    shop.person("rm -rf .git; mkdir .git");
    shop.shell("main", "echo 2 >> a");
    assert!(recorded(&shop)[1].starts_with("outside a git repository"));
    shop.person("rm -r ../mods/checkpoints; touch ../mods/checkpoints");
    shop.write("main", "a", "3\n");
    assert!(shop.tracker.troubles.last().unwrap().contains("cannot use"));
}

fn replacement(shop: &Workshop, name: &str, text: &str) -> Replacement {
    let then = Sighting::of_bytes(FileKind::Plain, text.as_bytes().into());
    Replacement { path: shop.path(name), now: Sighting::take(&shop.path(name)), then }
}

fn apply(shop: &Workshop, replacements: &[Replacement]) -> anyhow::Result<()> {
    std::fs::create_dir_all(shop.tracker.folder()).unwrap();
    restore::apply(
        shop.tracker.folder(),
        &Order { cause: Cause::Undo, words: "", undone: &[], replacements, session_began: 0 },
    )
}

#[test]
fn an_undo_that_fails_half_way_changes_nothing_and_follows_no_link() {
    let shop = Workshop::new("echo a > a; mkdir d; echo b > d/b");
    let replacements = [replacement(&shop, "a", "new\n"), replacement(&shop, "d/b", "new\n")];
    shop.person("mv d ../elsewhere; ln -s ../elsewhere d");
    assert!(format!("{:#}", apply(&shop, &replacements).unwrap_err()).contains("has become a link"));
    assert_eq!([shop.read("a"), shop.read("d/b")], ["a\n", "b\n"]);
    assert_eq!(shop.checkpoints(), []);
}

#[test]
fn an_undo_that_a_crash_cut_short_is_put_back() {
    let shop = Workshop::new("echo a > a; echo b > b");
    apply(&shop, &[replacement(&shop, "a", "new\n"), replacement(&shop, "b", "new\n")]).unwrap();
    // As it stands between the two files.
    shop.person("echo b > b; touch ../mods/checkpoints/s1/applying");
    Store::create(shop.tracker.folder()).unwrap().set_stage(1, super::store::Stage::Applying).unwrap();
    assert_eq!(shop.checkpoints(), []);
    assert!(restore::recover(shop.tracker.folder()).unwrap());
    assert_eq!(shop.person("git status --porcelain"), "");
}
