use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use serde_json::json;

use super::engine::{Engine, Job, Triggers};
use super::subject::Subject;
use super::*;
use crate::sys::paths::children;

pub fn rule(front: &str) -> Option<Rule> {
    Rule::parse("r", Path::new("r.md"), &format!("---\n{front}\n---\nThe body."))
}

#[test]
fn values_are_read_as_their_writers_meant_them() {
    for (written, meant) in [
        ("k: a: b, $c <!-- d # note", &["a: b, $c <!-- d"][..]),
        ("k: 'it''s \\b' # note", &["it's \\b"]),
        (r#"k: "\s\b\\.\"""#, &[r#"\s\b\.""#]),
        ("k: \"text\",\"thinking\"", &["text", "thinking"]),
        ("k: *.rs", &["*.rs"]),
        ("k: #\\[allow", &["#\\[allow"]),
        ("k: \"a\"|\"b\"", &["\"a\"|\"b\""]),
        ("k: []", &[]),
        ("k: [a, 'b]', \"c\", d{1,2}] # note", &["a", "b]", "c", "d{1,2}"]),
        ("k: [\n  'a', # one\n  'b',\n]", &["a", "b"]),
        ("k: [A-Z][a-z]+", &["[A-Z][a-z]+"]),
        ("k: [\\u4e00-\\u9fff]", &["[\\u4e00-\\u9fff]"]),
        ("k: # note\n\t- a\n# between\n\t- 'b'\n\t- [xy]", &["a", "b", "[xy]"]),
        ("k:\n- tool:edit\n- |\n  if x {\n    - y\n  }\n- z", &["tool:edit", "if x {\n  - y\n}", "z"]),
        ("k: >-\n  one\n  two", &["one two"]),
        ("k: one\n  two", &["one two"]),
    ] {
        let (fields, _) = front_matter::parse(&format!("\n--- \n{written}\nnext: 1\n---")).unwrap();
        assert_eq!(
            (fields[0].values.clone().unwrap(), fields.len()),
            (meant.iter().map(ToString::to_string).collect(), 2),
            "{written}"
        );
    }
}

#[test]
fn a_rule_that_cannot_fire_says_where_and_why_and_guidance_says_nothing() {
    for (front, error) in [
        ("description: x\ncondition: (open", "r.md:3: bad regex `(open`"),
        ("condition: 'open", "r.md:2: the quote ' is never closed"),
        ("condition: x\nscope: tool:wirte", "r.md:3: Claude Code has no tool `wirte`; did you mean `write`?"),
        ("condition: x\nscope: txet", "r.md:3: Claude Code has no tool `txet`; did you mean `text`?"),
        ("condition: x\nscope: text\nglobs: '*.rs'", "r.md:4: `globs` needs a path"),
        ("condition: x\nglobs: '{a'", "r.md:3: bad glob"),
        ("condition: x\ninterrupt-mode: maybe", "r.md:3: `maybe` is none of"),
        ("condition: x\ncondition: y", "r.md:3: this key is on line 2 too"),
        ("conditon: x", "r.md:2: unknown key `conditon`"),
        ("question: So?\nthreshold: 70", "r.md:3: `70` is no number from 0 to 1"),
        ("astCondition: ') ('", "r.md:2: `) (` is not one piece"),
    ] {
        let got = rule(front).unwrap().logic.unwrap_err();
        assert!(got.starts_with(error), "{got}");
    }
    assert!(
        ["description: 'only this", "condition: []\nalwaysApply: true", "not yaml at all"]
            .into_iter()
            .all(|front| rule(front).is_none())
    );
    assert!(!rule("ttsr_trigger: x\nenabled: no\nscope: tool:ssh, tool:shell").unwrap().enabled);
}

#[test]
fn a_rule_that_is_cut_off_anywhere_in_its_front_matter_is_reported() {
    let read = |source: &str| Rule::parse("r", Path::new("r.md"), source);
    let whole = "---\ndescription: Keep prices out\nscope: tool:write(*.csv)\nquestion: Is there a price?\n--";
    for end in 3..=whole.len() {
        let error = read(&whole[..end]).unwrap().logic.unwrap_err();
        assert_eq!(error, "r.md:1: the front matter has no closing `---`");
    }
    assert!(read("---\nstray words\nquestion: So?\n---").unwrap().logic.is_err());
    assert!(read("---\nKeep it short.").is_none() && read("Question: why?").is_none());
}

#[test]
fn scopes_globs_and_guards_choose_what_a_rule_sees() {
    let write = |path: &str| ("Write", json!({"file_path": path, "content": "x"}));
    let bash = |command: &str| ("Bash", json!({"command": command}));
    for (front, (tool, input), covered) in [
        ("condition: x", bash("ls"), true),
        ("condition: x\nscope: tool:edit,tool:write", bash("ls"), false),
        ("condition: x\nscope: tool:edit,tool:write", bash("echo x > a"), true),
        ("condition: x\nscope: TOOL:Edit(*.{rs,go}), text", ("MultiEdit", json!({"file_path": "/p/src/a.go"})), true),
        ("condition: x\nscope: write(*.rs)", write("/p/a.py"), false),
        ("condition: x\nscope: tool(src/**)", write("/p/lib/../src/deep/a.rs"), true),
        ("condition: x\nglobs: src/*.rs", write("/p/src/deep/a.rs"), false),
        ("condition: x\nglobs: ['*.rs', '!tests/**']", write("/p/tests/a.rs"), false),
        ("condition: x\nglobs: '*.rs'", bash("ls"), false),
        ("condition: x\nagents: [explore, sub]", bash("ls"), false),
        ("condition: x\nagents: ma*", bash("ls"), true),
        ("condition: '*.lock'", write("/p/Cargo.lock"), true),
        ("condition: vendor/**", bash("cd vendor && curl x > a.js"), true),
        ("condition: vendor/**", ("Read", json!({"file_path": "/p/vendor/a.js"})), false),
        ("condition: rm -rf /.*", bash("ls"), true),
    ] {
        let set = Arc::new(RuleSet { project: "/p".into(), rules: vec![rule(front).unwrap()] });
        assert_eq!(
            set.check(Subject::of_call(tool, &input), "main", |_, _| true).is_some(),
            covered,
            "{front} on {input}"
        );
    }
}

#[test]
fn shell_commands_give_their_files_and_texts() {
    for (command, files) in [
        (r#"printf 'a\x21%s\n' "b \"c\"" d > 'my file' 2>&1"#, &[("my file", "a!b \"c\"\na!d\n")][..]),
        (
            "cat <<'EOF' >>a && echo -e 'x\\ty' 1>b 2>c\none > two\nEOF\nls >/dev/null",
            &[("a", "one > two\n"), ("b", "x\ty\n")],
        ),
        ("echo hi | sudo tee -a x y >z", &[("x", "hi\n"), ("y", "hi\n"), ("z", "hi\n")]),
        ("{ echo a; echo b; } >| g # > not", &[("g", "a\nb\n")]),
        ("cd src && bash -c \"tee a <<< $'x\\ny'\"", &[("src/a", "x\ny\n")]),
        ("F=a.rs; cat > $F <<E; for x in 1; do echo b; done > c\na\nE", &[("a.rs", "a\n"), ("c", "b\n")]),
        ("grep secret a &> out; echo 'a > b' >&2", &[("out", "")]),
    ] {
        let found = shell::writes(command);
        assert_eq!(found.iter().map(|(path, text)| (&**path, &**text)).collect::<Vec<_>>(), files, "{command}");
    }
}

#[test]
fn ast_conditions_match_code_and_not_comments_in_each_language() {
    for (path, pattern, code, comment) in [
        ("a.rs", "$X.unwrap()", "fn f() { g(1).unwrap(); }", "// x.unwrap()"),
        ("a.ts", "$X as any", "let a = b as any;", "// b as any"),
        ("a.jsx", "console.log($$$)", "console.log(1, 2)", "'console.log(1)'"),
        ("a.py", "print($$$)", "print(1)", "# print(1)"),
        ("a.go", "fmt.Println($X)", "package a\nfunc f() { fmt.Println(1) }", "// fmt.Println(1)"),
    ] {
        assert_eq!(ast::check(pattern), Ok(()));
        let finds = |text| ast::Tree::parse(path, text).unwrap().find(pattern).is_some();
        assert_eq!((finds(code), finds(comment)), (true, false), "{path}");
    }
}

#[test]
fn the_examples_are_sound() {
    for path in children(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/rules"))) {
        assert_eq!(Rule::read("example", &path).unwrap().fault(), None);
    }
}

fn any_regex() -> impl Strategy<Value = String> {
    let atoms = r"a b ab AB k s - _ . é É 中 😀 \w \W \d \D \s \S \. \n \x41 \u00e9 \u4e2d [a-c] [^a] [\w-] [^\s] [\u4e00-\u9fff] [\ud800-\udbff] \ude00 [^] [] \1 \k<n> { } ] \- \e \0 \cJ [\b]";
    let quantifier = prop::sample::select(vec!["", "", "", "", "*", "+", "?", "{2}", "{1,2}", "{0,}?", "+?"]);
    let atom = (prop::sample::select(atoms.split(' ').collect::<Vec<_>>()), quantifier.clone())
        .prop_map(|(atom, more)| format!("{atom}{more}"));
    let leaf = prop_oneof![6 => atom, 1 => prop::sample::select(vec!["^", "$", r"\b", r"\B"]).prop_map(String::from)];
    let tree = leaf.prop_recursive(3, 10, 4, move |inner| {
        let opening = prop::sample::select(vec!["(", "(?:", "(?=", "(?!", "(?<=", "(?<!", "(?<n>"]);
        prop_oneof![
            3 => prop::collection::vec(inner.clone(), 2..4).prop_map(|parts| parts.concat()),
            1 => (inner.clone(), inner.clone()).prop_map(|(one, other)| format!("{one}|{other}")),
            2 => (opening, inner, quantifier.clone()).prop_map(|(opening, inner, more)| format!("{opening}{inner}){more}")),
        ]
    });
    tree.prop_filter("Node's versions differ on a name that is used twice", |regex| regex.matches("(?<n>").count() < 2)
}

#[test]
fn the_dialect_agrees_with_node() {
    const SCRIPT: &str = "const run = ([source, flags, texts]) => { let regex; try { regex = new RegExp(source, flags) } catch { return null }
        return texts.map((text) => regex.test(text)) };
        console.log(JSON.stringify(JSON.parse(require('fs').readFileSync(0, 'utf8')).map(run)))";
    let pieces = vec![
        "a", "b", "ab", "AB", "A", "k", "s", "1", " ", "\n", "\r", "-", "_", ".", "é", "É", "中", "😀", "\u{a0}",
        "\u{2028}", "{",
    ];
    let text = prop::collection::vec(prop::sample::select(pieces), 0..7).prop_map(|pieces| pieces.concat());
    let case = (any_regex(), prop::sample::select(vec!["", "", "i", "m", "s", "ims"]), prop::collection::vec(text, 8));
    let mut runner = proptest::test_runner::TestRunner::new(crate::seeded(1));
    let cases: Vec<_> = (0..2_000).map(|_| case.new_tree(&mut runner).unwrap().current()).collect();

    let mut node = Command::new("node")
        .args(["-e", SCRIPT])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("this test needs Node");
    serde_json::to_writer(std::io::BufWriter::new(node.stdin.take().unwrap()), &cases).unwrap();
    let verdicts: Vec<Option<Vec<bool>>> = serde_json::from_slice(&node.wait_with_output().unwrap().stdout).unwrap();
    let matched = verdicts.iter().flatten().flatten().filter(|matched| **matched).count();
    assert!((3_000..13_000).contains(&matched), "the cases must go both ways, but {matched} match");

    let differing = cases.iter().zip(verdicts).filter_map(|((source, flags, texts), theirs)| {
        let written = if flags.is_empty() { source.clone() } else { format!("(?{flags}){source}") };
        let engine = Engine::new(vec![Triggers { regexes: vec![written.clone()], ast: Vec::new() }]);
        let matches = |text: &String| {
            !engine.run(&Job { rules: vec![0], code_path: None, search: None }, text, |_| {}).is_empty()
        };
        let ours = pattern::check(&written).ok().map(|()| texts.iter().map(matches).collect::<Vec<_>>());
        (ours != theirs).then(|| format!("{written} on {texts:?}: {ours:?}, but Node {theirs:?}"))
    });
    let differing: Vec<String> = differing.collect();
    assert!(differing.is_empty(), "{} differ:\n{}", differing.len(), differing.join("\n"));
}

fn soup(pieces: &'static str) -> impl Strategy<Value = String> {
    let piece = prop_oneof![8 => prop::sample::select(pieces.split('~').collect::<Vec<_>>()).prop_map(String::from), 1 => "\\PC"];
    prop::collection::vec(piece, 0..30).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(crate::seeded(1_500))]

    #[test]
    fn no_rule_file_breaks_the_reader(front in soup("\ncondition: ~\nscope: ~\nglobs: ~\n~ ~\t~- ~[~]~(~)~{~}~'~\"~\\~,~#~|~>~*~?~:~tool~é~“~!~u~k<~1")) {
        if let Some(Rule { logic: Ok(logic), .. }) = rule(&front) {
            Engine::new(vec![logic.triggers]).run(&Job { rules: vec![0], code_path: None, search: None }, "tool é", |_| {});
        }
    }

    #[test]
    fn no_command_breaks_the_shell_reader(command in soup("echo ~printf ~tee ~sh -c ~cd ~ ~\n~>~<~<<~&~|~;~(~)~{ ~} ~'~\"~$'~\\~\\x~%~#~2~E~é")) {
        prop_assert!(shell::writes(&command).iter().all(|(path, _)| !path.is_empty()));
    }
}

#[test]
fn a_rule_hears_every_tool_that_could_fire_it() {
    for (front, heard) in [
        ("condition: x", "Read Bash Edit Write"),
        ("condition: x\nscope: text", ""),
        ("condition: x\nscope: tool(*.rs)", "Read Bash Edit Write"),
        ("condition: x\nscope: read_file(*.env)", "Read"),
        ("condition: x\nscope: tool:edit", "Edit"),
        ("condition: x\nscope: tool:write(*.rs)", "Bash Write"),
        ("condition: '*.lock'\nscope: text", "Bash Edit Write"),
    ] {
        let logic = rule(front).unwrap().logic.unwrap();
        let tools: Vec<_> =
            ["Read", "Bash", "Edit", "Write"].into_iter().filter(|tool| logic.hears_tool(tool)).collect();
        assert_eq!(tools.join(" "), heard, "{front}");
    }
}
