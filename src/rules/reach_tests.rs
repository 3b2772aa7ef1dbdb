//! Which files rules come from, which parts of one survive a fault, and which paths they reach.

use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::subject::Subject;
use super::tests::rule;
use super::{Rule, RuleSet};
use crate::sys::paths::Paths;

fn sees(rule: Rule, project: &str, tool: &str, path: &str) -> bool {
    let set = Arc::new(RuleSet { project: project.into(), rules: vec![rule] });
    let input = json!({"file_path": path, "content": "x", "command": "x"});
    set.check(Subject::of_call(tool, &input), "main", |_, _| true).is_some()
}

#[test]
fn a_glob_beside_a_regex_is_its_scope() {
    for (front, tool, path, is_seen) in [
        ("condition: ['*.rs', dbg]", "Write", "/p/a.rs", true),
        ("condition: ['*.rs', dbg]", "Write", "/p/a.py", false),
        ("condition: ['*.rs', dbg]", "Bash", "", false),
        ("condition: ['*.rs', dbg]\nscope: tool:bash", "Bash", "", true),
        ("condition: ['*.rs', dbg]\nscope: tool:bash", "Write", "/p/a.rs", true),
        ("condition: x\nscope: tool:mcp__shop_add_item", "mcp__shop__add-item", "", true),
    ] {
        assert_eq!(sees(rule(front).unwrap(), "/p", tool, path), is_seen, "{front} on {tool} {path}");
    }
    let logic = rule("condition: ['*.rs', dbg]").unwrap().logic.unwrap();
    let write = &Subject::of_call("Write", &json!({"file_path": "a.rs", "content": "clean"}))[0];
    assert!(!logic.needs_no_match(write, &["a.rs".to_owned()]) && !logic.hears_prose());
}

#[test]
fn a_bad_part_costs_only_itself_unless_nothing_is_left() {
    let ast = "astCondition: f($X)";
    for (front, can_fire, fault) in [
        ("condition: ['(open', sound]", true, "r.md:2: bad regex `(open`"),
        ("condition: ['(open', '*.rs']", false, "r.md:2: bad regex `(open`"),
        ("condition: ['(one', '(two']", false, "; line 2: bad regex `(one`"),
        ("condition: ['src/{a', '*.rs']", true, "r.md:2: bad glob"),
        ("condition: ['src/{a', x]", false, "r.md:2: bad glob"),
        ("condition: x\nglobs: ['{a', '*.rs']", true, "r.md:3: bad glob"),
        ("condition: x\nglobs: ['{a', '!*.rs']", false, "r.md:3: bad glob"),
        ("astCondition: [') (', f($X)]", true, "is not one piece"),
        ("condition: x\nscope: tool:edit, tool:wirte", true, "did you mean `write`?"),
        ("condition: x\nscope: tool:ssh", false, "has no tool `ssh`"),
        ("condition: x\nscope: tool:bash(git push*)", false, "`bash` takes no path"),
        ("condition: x\nscope: tool:bash\nglobs: '*.sh'", false, "`globs` needs a path"),
        ("condition: x\nscope: mcp__shop__*", false, "names no one tool"),
        (&format!("{ast}\nscope: tool:edit(*.java), tool:write(**/*.kt)"), false, "cannot read .java, .kt files"),
        (&format!("{ast}\nglobs: '*.rb'"), false, "cannot read .rb files"),
        (&format!("{ast}\nglobs: '*.{{rs,c}}'"), true, "cannot read .c files"),
        (&format!("{ast}\ncondition: x\nglobs: '*.rb'"), true, "cannot read .rb files"),
        (&format!("{ast}\ncondition: x\nscope: text"), true, "needs edits or writes"),
        ("astCondition: 'let $X = 1;'\nglobs: '*.py'", false, "code in .py files"),
    ] {
        let rule = rule(front).unwrap();
        let told = rule.fault().unwrap_or_default();
        assert!(told.contains(fault) && rule.logic.is_ok() == can_fire, "{front}: {told}");
    }
    assert_eq!(rule("condition: ['(open', sound]").unwrap().logic.unwrap().triggers.regexes, ["sound"]);
    for front in ["condition: x\nscope: tool:ssh, tool:bash", &format!("{ast}\nglobs: src/**")] {
        assert_eq!(rule(front).unwrap().fault(), None, "{front}");
    }
}

#[test]
fn a_file_in_a_worktree_stands_for_the_projects() {
    let worktree = "/p/.claude/worktrees/one";
    for project in ["/p", worktree, "/p/.claude/worktrees/two"] {
        for (globs, file, is_seen) in [
            ("src/**", "src/a.rs", true),
            ("src/**", "docs/src/a.rs", false),
            ("/p/src/**", "src/a.rs", true),
            ("['*.rs', '!tests/**']", "tests/a.rs", false),
            ("['*.rs', '!.claude/**']", "src/a.rs", true),
            ("'**/.claude/**'", "src/a.rs", false),
            (".claude/**", ".claude/settings.json", true),
            ("'**/worktrees/**'", "src/a.rs", true),
        ] {
            let rule = rule(&format!("condition: x\nglobs: {globs}")).unwrap();
            assert_eq!(
                sees(rule, project, "Write", &format!("{worktree}/{file}")),
                is_seen,
                "{globs} on {file} from {project}"
            );
        }
    }
    assert!(sees(rule("condition: src/**").unwrap(), worktree, "Write", "/p/src/a.rs"));
}

fn put(path: &Path, front: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, format!("---\ncondition: x\n{front}\n---\nWords.")).unwrap();
}

#[test]
fn each_folder_wins_over_those_before_it() {
    let home = tempfile::tempdir().unwrap();
    let paths = Paths::all_in(home.path());
    let project = home.path().join("work/repo/app");
    std::fs::create_dir_all(home.path().join("work/repo/.git")).unwrap();
    std::fs::write(home.path().join("work/repo/.git/HEAD"), "ref: refs/heads/main\n").unwrap();
    for unread in ["work/.agent/rules/above.md", ".cursor/rules/own.mdc", "work/repo/app/.windsurf/rules/other.mdc"] {
        put(&home.path().join(unread), "");
    }
    for file in [
        "work/repo/app/.github/instructions/deep/r.instructions.md",
        "work/repo/.clinerules/r.md",
        "work/repo/app/.windsurf/rules/r.md",
        "work/repo/app/.cursor/rules/r.mdc",
        ".agents/rules/r.md",
        ".agent/rules/r.md",
        "work/repo/.agent/rules/r.md",
        "work/repo/app/.agents/rules/r.md",
        "work/repo/app/.agent/rules/r.mdc",
        ".omp/agent/rules/r.md",
        "work/repo/app/.omp/rules/r.mdc",
        "claude/ttsr/r.md",
        "work/repo/app/.claude/ttsr/r.MD",
    ] {
        let path = home.path().join(file);
        put(&path, "");
        let loaded: Vec<_> = RuleSet::load(&paths, &project).rules.into_iter().map(|rule| rule.path).collect();
        assert_eq!(loaded, [path]);
    }
}

#[test]
fn single_files_are_rules_and_instructions_apply_to_their_paths() {
    let home = tempfile::tempdir().unwrap();
    let project = home.path().join("app");
    for file in ["app/.clinerules", "app/.omp/RULES.md", ".omp/agent/RULES.md"] {
        put(&home.path().join(file), "");
    }
    put(&project.join(".github/instructions/web.instructions.md"), "applyTo: '**/*.ts,**/*.tsx'");
    let load = || RuleSet::load(&Paths::all_in(home.path()), &project).rules;
    assert_eq!(
        load().iter().map(|rule| &*rule.name).collect::<Vec<_>>(),
        ["RULES", "RULES@project", "clinerules", "web"]
    );
    assert_eq!(["/p/a.tsx", "/p/a.rs"].map(|path| sees(load().pop().unwrap(), "/p", "Write", path)), [true, false]);
}
