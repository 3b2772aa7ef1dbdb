//! Marks and commits in a real repository.

use super::commit::Plan;
use super::{Mark, Review, Surveyor, since};
use crate::session::call::HunkLine;
use crate::session::changes::Scope;
use crate::sys::clock;
use crate::worktree::branch::Stage;
use crate::worktree::testing::{SESSION, Workshop};
use crate::worktree::{Sighting, Store};

impl Workshop {
    fn review(&self) -> Review {
        let review = Surveyor::new(&self.paths).look(&self.session(), true);
        assert_eq!(review.trouble, None);
        review
    }

    fn mark(&self, name: &str) -> Mark {
        let mark = Mark { version: Sighting::take(&self.path(name)).version, time: clock::now() };
        mark.set(&self.paths, SESSION, &self.path(name), true).unwrap();
        mark
    }

    fn standing(&self, name: &str) -> (bool, bool) {
        let state = self.review().files[self.path(name).as_str()];
        (state.is_reviewed(), state.is_committed)
    }
}

#[test]
fn a_mark_is_on_the_content_and_the_diff_since_has_only_what_is_new() {
    let mut shop = Workshop::new("echo start > a");
    shop.write("a1", "a", "start\none\n");
    shop.person("echo mine >> a");
    let mark = shop.mark("a");
    assert_eq!(shop.standing("a"), (true, false));

    shop.shell("a2", "echo two >> a");
    assert_eq!(shop.standing("a"), (false, false));
    let session = shop.session();
    let file = &session.changes.files(Scope::Session)[0];
    let news = since::diff(&Store::folder(&shop.paths, SESSION), file, mark, &Sighting::take(&file.absolute)).unwrap();
    let hunk = &news.hunks[0];
    let changed: Vec<_> = hunk.hunk.lines.iter().filter(|line| !matches!(line, HunkLine::Same(_))).collect();
    assert_eq!(changed, [&HunkLine::Added("two".to_owned())]);
    assert_eq!(hunk.edits[3], file.edits.last().cloned());

    shop.person("sed -i /two/d a");
    assert_eq!(shop.standing("a"), (true, false));
}

#[test]
fn files_that_anyone_commits_say_so_and_an_ignored_one_never_does() {
    let mut shop = Workshop::new("echo 1 > gone && echo secret > .gitignore");
    shop.shell("a1", "rm gone; echo 1 > 'new [1].txt'; echo 1 > other");
    shop.write("a1", "secret", "1");
    shop.person("git add gone new* && git commit -qm some");
    assert_eq!(
        ["gone", "new [1].txt", "other", "secret"].map(|name| shop.standing(name).1),
        [true, true, false, false]
    );
    assert_eq!(shop.review().waiting(), 2);
}

#[test]
fn a_plan_takes_the_reviewed_files_and_names_those_that_hold_the_persons_changes() {
    let mut shop = Workshop::new("echo 1 | tee clean before after unread");
    shop.person("echo mine >> before");
    shop.shell("a1", "echo 2 | tee -a clean before after unread new");
    shop.person("echo mine >> after");
    for name in ["clean", "before", "after", "new"] {
        shop.mark(name);
    }
    let plan = Plan::of(&shop.session(), None, &shop.paths).unwrap();
    let files: Vec<_> = plan.order.files.iter().map(|file| (file.path.as_str(), file.is_untracked)).collect();
    assert_eq!(files, [("after", false), ("before", false), ("clean", false), ("new", true)]);
    assert_eq!(plan.warnings, ["These also hold changes that are not this session's: after, before"]);
    assert_eq!((plan.order.message.trim(), plan.agent_id.as_deref()), ("Stock the shop", Some("a1")));

    shop.person("echo late >> new");
    assert!(plan.carry_out(&shop.paths).unwrap_err().to_string().contains("new has changed since you reviewed it"));
}

#[test]
fn an_agents_worktree_goes_from_not_committed_to_merged_and_removed() {
    let mut shop = Workshop::new("echo .claude > .gitignore");
    let tree = ".claude/worktrees/agent-a1";
    shop.person(&format!("git worktree add -qb worktree-agent-a1 {tree}"));
    shop.write("a1", &format!("{tree}/apart"), "1");
    let after = |line: &str| {
        shop.person(line);
        let branch = shop.review().branches.pop_first().unwrap().1;
        (branch.name, branch.stage)
    };
    let name = Some("worktree-agent-a1".to_owned());
    assert_eq!(after("true"), (name.clone(), Stage::Uncommitted));
    assert_eq!(after(&format!("cd {tree} && git add -A && git commit -qm apart")).1, Stage::Unmerged);
    assert_eq!(after("git merge -q worktree-agent-a1").1, Stage::Merged);
    assert_eq!(after(&format!("git worktree remove {tree}")), (name, Stage::Merged));
    assert_eq!(after("git branch -qd worktree-agent-a1"), (None, Stage::Removed));
    assert_eq!(shop.review().waiting(), 0);
}
