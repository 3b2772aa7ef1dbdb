//! Undo and redo of real changes in a real repository.

use std::sync::Arc;

use proptest::prelude::*;

use super::Plan;
use crate::api::socket::undo::{Redo, Reversal, Undo};
use crate::session::changes::Scope;
use crate::session::sample::Sample;
use crate::session::{Session, SessionReader};
use crate::sys::clock;
use crate::worktree::Ending;
use crate::worktree::testing::{SESSION, Workshop};

impl Workshop {
    /// It has one turn, which started the agents `a1` and `a2`.
    pub fn session(&self) -> Session {
        let folder = &self.paths.home;
        std::fs::create_dir_all(folder).unwrap();
        let mut main =
            Sample::new(SESSION, 0).prompt("stock the shop").launch("low", "a1", "one").launch("low", "a2", "two");
        main.text = main.text.replace("/src/api-server", self.root.to_str().unwrap());
        main.save(folder);
        for (id, task) in [("a1", "one"), ("a2", "two")] {
            Sample::new(id, 5).prompt(task).answer("low", "done").save(folder);
        }
        let reader = SessionReader::new(&folder.join("s1.jsonl"), Arc::default());
        reader.with_work(&self.paths, &Default::default()).into_snapshot(None)
    }

    fn plan(&self, undo: Undo) -> Plan {
        Plan::of(&self.session(), &Reversal::Undo(undo)).unwrap()
    }

    fn undo(&mut self, undo: Undo) {
        self.plan(undo).apply(None).unwrap();
        self.tracker.read_others_checkpoints();
    }

    fn redo(&mut self) {
        Plan::of(&self.session(), &Reversal::Redo(Redo::default())).unwrap().apply(None).unwrap();
        self.tracker.read_others_checkpoints();
    }

    /// Such as `M a +1 -0 1`, with the number of authors.
    fn rows(&self) -> Vec<String> {
        let session = self.session();
        let rows = session.changes.files(Scope::Session).iter();
        rows.map(|it| {
            format!(
                "{} {} +{} -{} {}",
                it.status.letter(),
                it.path,
                it.lines.added,
                it.lines.removed,
                it.authors().len()
            )
        })
        .collect()
    }
}

fn of(agent: &str) -> Undo {
    Undo { agent_id: Some(agent.to_owned()), ..Undo::default() }
}

fn all() -> Undo {
    Undo { all: true, ..Undo::default() }
}

#[test]
fn one_agents_lines_go_and_the_lines_that_touch_them_stay() {
    let mut shop = Workshop::new("printf 'top\\nold\\nend' > a");
    shop.write("a1", "a", "top\none\nend");
    shop.write("a2", "a", "top\nabove\none\nbelow\nend");
    shop.person("printf '\\nmine\\n' >> a");
    assert_eq!(shop.rows(), ["M a +3 -1 2"]);
    shop.undo(of("one"));
    assert_eq!(
        (shop.read("a"), shop.rows()),
        ("top\nabove\nold\nbelow\nend\nmine\n".to_owned(), vec!["M a +2 -0 1".to_owned()])
    );
    shop.redo();
    assert_eq!(shop.rows(), ["M a +3 -1 2"]);
    shop.undo(of("a2"));
    assert_eq!(shop.read("a"), "top\none\nend\nmine\n");
}

#[test]
fn a_conflict_changes_nothing_and_names_the_lines_and_their_author() {
    let mut shop = Workshop::new("seq 3 > a; seq 3 > b");
    shop.shell("a1", "printf '1\\nx\\n3\\n' > a; echo 4 >> b; echo new > c");
    shop.shell("a2", "printf '1\\ny\\nz\\n3\\n' > a");
    shop.person("echo mine >> c");
    let plan = shop.plan(of("a1"));
    let expected = [
        "a lines 2-3 were changed since by the agent \"two\" in turn 1",
        "c was changed since by you or another program",
    ];
    assert_eq!(plan.conflicts, expected);
    assert!(plan.apply(None).is_err() && shop.read("b").contains('4'));
    shop.undo(Undo { skip_conflicts: true, ..of("a1") });
    assert_eq!(["a", "b", "c"].map(|name| shop.read(name)), ["1\ny\nz\n3\n", "1\n2\n3\n", "new\nmine\n"]);
}

#[test]
fn a_change_in_doubt_stays_unless_it_is_chosen_or_all_its_authors_are() {
    let mut shop = Workshop::new("seq 3 > a");
    let other = shop.begin("a2", "make");
    shop.shell("a1", "echo 4 >> a");
    shop.end(&other);
    let plan = shop.plan(of("a1"));
    assert!(plan.files.is_empty() && plan.has_uncertain);
    assert_eq!([Undo { uncertain: true, ..of("a1") }, all()].map(|undo| shop.plan(undo).files.len()), [1, 1]);
}

#[test]
fn what_changed_beside_a_background_command_is_its_own_only_once_it_has_finished() {
    for (ending, files) in [(Ending::Finished { since: None }, 1), (Ending::Stopped, 0)] {
        let mut shop = Workshop::new("seq 3 > a");
        let id = shop.begin("main", "serve");
        shop.tracker.end_command(&id, Ending::Detached { since: None }, clock::now());
        shop.person("echo 4 >> a");
        shop.tracker.catch_up();
        assert!(shop.plan(all()).files.is_empty());
        shop.tracker.end_command(&id, ending, clock::now());
        assert_eq!(shop.plan(all()).files.len(), files);
    }
}

#[test]
fn one_hunk_goes_alone() {
    let mut shop = Workshop::new("seq 20 > a");
    shop.shell("main", "perl -pi -e 's/^2$/two/; s/^19$/nineteen/' a");
    shop.undo(Undo { path: Some("a".to_owned()), hunk: Some(2), ..all() });
    assert_eq!(
        (shop.person("git diff --numstat"), shop.rows()),
        ("1\t1\ta\n".to_owned(), vec!["M a +1 -1 1".to_owned()])
    );
    assert!(shop.read("a").contains("two"));
}

#[test]
fn wiped_work_leaves_the_list_and_comes_back_with_its_authors_and_its_privacy() {
    let mut shop = Workshop::new("seq 3 > a");
    shop.person("echo key > secret; chmod 600 secret");
    shop.write("a1", "a", "1\n2\n3\n4\n");
    let before = Workshop::files_in(&shop.root);
    let call = shop.shell("a2", "git checkout . && git clean -fq");
    assert_eq!(shop.rows(), ["D secret +0 -1 1"]);
    assert_eq!(
        shop.session().turns[0].evidence.as_ref().unwrap().findings[0].sentence(),
        "Uncommitted work was wiped: a, secret"
    );
    shop.undo(Undo { call_id: Some(call), wiped: true, ..Undo::default() });
    assert_eq!((Workshop::files_in(&shop.root), shop.session().changes.wipes.len()), (before, 0));
    shop.undo(of("a1"));
    assert_eq!(shop.read("a"), "1\n2\n3\n");
}

#[test]
fn an_undo_keeps_untracked_files_commits_the_branch_and_other_folders() {
    let mut shop = Workshop::new("mkdir web api; echo a > web/a; echo b > api/b");
    shop.shell("main", "echo 1 >> web/a; mkdir -p new/deep; echo n > new/deep/n");
    shop.person("echo draft > untouched; echo mine >> api/b; git commit -qam mine; echo staged >> api/b; git add api");
    let git = Workshop::files_in(&shop.root.join(".git"));
    shop.undo(all());
    assert_eq!(Workshop::files_in(&shop.root.join(".git")), git);
    assert_eq!(shop.person("git status --porcelain; ls"), "M  api/b\n M web/a\n?? untouched\napi\nuntouched\nweb\n");
}

#[test]
fn work_stays_listed_when_its_branch_is_left_and_goes_when_the_person_takes_it_back() {
    let mut shop = Workshop::new("seq 3 > a; seq 3 > b");
    shop.shell("main", "echo 4 >> b");
    shop.person("git checkout -q b");
    shop.shell("main", "git checkout -qb side; echo 4 >> a; git commit -qam side");
    shop.shell("main", "git checkout -q main");
    assert_eq!(shop.rows(), ["M a +1 -0 1"]);
}

#[test]
fn a_preview_that_is_out_of_date_is_not_applied() {
    let mut shop = Workshop::new("seq 9 > a");
    shop.shell("main", "echo 10 >> a");
    let previewed = shop.plan(all());
    shop.person("perl -pi -e 's/^1$/one/' a");
    assert!(previewed.apply(None).is_err() && shop.plan(all()).apply(Some(&previewed.id())).is_err());
    assert!(shop.read("a").starts_with("one") && shop.read("a").ends_with("10\n"));
}

/// Agents work above this line of a shared file, and the person below it.
const BORDER: &str = "=====\n";
const SHARED: [&str; 2] = ["a", "b"];
const FILE_JOBS: [&str; 9] = [
    "printf 'x\\0%s' $N > binary",
    "mkdir -p d/e; seq $N > d/e/new",
    "if [ -e c ]; then mv c moved; fi",
    "rm -f c",
    "rm -rf d",
    "if [ -e c ]; then chmod +x c; fi",
    "ln -sf target$N link",
    "printf 'caf\\351\\r\\n%s' $N >> latin",
    "printf '\\377\\376%s\\0' $N > c",
];

fn spliced(text: &str, place: usize, length: usize, new: &[usize]) -> String {
    let mut lines: Vec<String> = text.split_inclusive('\n').map(str::to_owned).collect();
    let place = place % (lines.len() + 1);
    lines.splice(place..lines.len().min(place + length), new.iter().map(|number| format!("line {number}\n")));
    lines.concat()
}

proptest! {
    #![proptest_config(crate::seeded(40))]

    #[test]
    fn undoing_everything_gives_the_start_with_the_persons_edits_and_redo_the_same_bytes(
        jobs in prop::collection::vec((0..4_usize, 0..4_usize, 0..20_usize, 0..3_usize, prop::collection::vec(0..6_usize, 0..4)), 1..14),
    ) {
        let mut shop = Workshop::new("for f in a b; do (seq 8; echo =====; seq 20 24) > $f; done; seq 4 > c; echo l > latin");
        shop.person("echo uncommitted >> c; echo uncommitted >> a");
        let git = Workshop::files_in(&shop.root.join(".git"));
        let mut expected = Workshop::files_in(&shop.root);
        for (author, way, place, length, new) in jobs {
            let name = SHARED[place % 2];
            let text = shop.read(name);
            let (agents, persons) = text.split_once(BORDER).unwrap();
            let by_agent = [&spliced(agents, place, length, &new), BORDER, persons].concat();
            match (["a1", "a2", "main"].get(author), way) {
                (None, _) => {
                    let persons = spliced(persons, place, length, &new.iter().map(|number| number + 100).collect::<Vec<_>>());
                    std::fs::write(shop.path(name), [agents, BORDER, &persons].concat()).unwrap();
                    let wanted = &mut expected.get_mut(std::path::Path::new(name)).unwrap().1;
                    *wanted = [str::from_utf8(wanted).unwrap().split_once(BORDER).unwrap().0, BORDER, &persons].concat().into();
                }
                (Some(author), 0) => drop(shop.shell(author, &format!("N={length}; {}", FILE_JOBS[place % FILE_JOBS.len()]))),
                (Some(author), 1) => drop(shop.shell(author, &format!("printf %s '{by_agent}' > {name}"))),
                (Some(author), _) => drop(shop.write(author, name, by_agent)),
            }
        }
        let worked = Workshop::files_in(&shop.root);
        for undo in [of("a1"), of("a2"), all()] {
            let plan = shop.plan(undo.clone());
            prop_assert!(plan.left_out.is_empty() && (plan.conflicts.is_empty() || !undo.all), "{plan:?}");
            if plan.conflicts.is_empty() && !plan.files.is_empty() {
                shop.undo(undo.clone());
                prop_assert!(!undo.all || (Workshop::files_in(&shop.root) == expected && shop.rows().is_empty()), "{:?}", shop.rows());
                shop.redo();
                prop_assert_eq!(&Workshop::files_in(&shop.root), &worked);
            } else if undo.all {
                prop_assert_eq!(&worked, &expected);
            }
        }
        prop_assert_eq!(Workshop::files_in(&shop.root.join(".git")), git);
    }
}
