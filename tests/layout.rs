//! Holds the source tree to its shape: the parts import only downwards, and no files or folders form a circle.

#![allow(clippy::unwrap_used, reason = "helpers of tests may fail as tests do")]

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

const PARTS: [&str; 10] =
    ["cli", "panel", "companion", "effort", "rules", "decision", "session", "worktree", "api", "sys"];
/// Stands for a folder's own file among its children.
const OWN_FILE: &str = "mod.rs";

type Module = Vec<String>;

/// Each module's code, without comments and tests.
fn sources() -> BTreeMap<Module, String> {
    let comment = Regex::new(r"(?m)^\s*//.*$").unwrap();
    let mut sources = BTreeMap::new();
    for entry in ignore::Walk::new("src").map(Result::unwrap) {
        let Some(name) = entry.path().to_str().unwrap()[3..].strip_suffix(".rs") else { continue };
        let module: Module = name.split('/').filter(|part| !["", "mod"].contains(part)).map(String::from).collect();
        let is_test = |part: &String| part.ends_with("tests") || part == "testing" || part == "sample";
        if PARTS.contains(&&*module[0]) && !module.iter().any(is_test) {
            let source = std::fs::read_to_string(entry.path()).unwrap();
            let code = source.split("\nmod tests {").next().unwrap();
            sources.insert(module, comment.replace_all(code, "").into_owned());
        }
    }
    sources
}

/// The absolute paths that a piece of a module's code names, with `a::{b, c}` written out.
fn paths_in(code: &str, module: &Module, sources: &BTreeMap<Module, String>) -> Vec<Module> {
    static PATH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:^|[^:\w])(\w+(?:::\w+)*)::(?:\{([^;]*?)\};|(\w+|\*))").unwrap());
    let mut paths = Vec::new();
    for found in PATH.captures_iter(code) {
        for leaf in found.get(2).or(found.get(3)).unwrap().as_str().split(',') {
            let leaf = leaf.split_whitespace().next().unwrap_or("self");
            let mut absolute = module.clone();
            for word in found[1].split("::").chain(leaf.split("::")) {
                match word {
                    "crate" => absolute.clear(),
                    "super" => drop(absolute.pop()),
                    "self" => {}
                    _ => absolute.push(word.to_owned()),
                }
            }
            if (1..=absolute.len()).any(|length| sources.contains_key(&absolute[..length])) {
                paths.push(absolute);
            }
        }
    }
    paths
}

fn re_exports() -> Regex {
    Regex::new(r"(?m)^pub(?:\(\w+\))? use [^;]+;").unwrap()
}

/// The module that defines what a path names.
fn home_of(path: &Module, sources: &BTreeMap<Module, String>) -> Module {
    let length = (1..=path.len()).rev().find(|length| sources.contains_key(&path[..*length])).unwrap();
    let module = path[..length].to_vec();
    let Some(name) = path.get(length).filter(|name| *name != "*") else { return module };
    let statements = sources[&module].split_inclusive(";\n").filter(|statement| statement.contains("pub use "));
    for mut target in statements.flat_map(|statement| paths_in(statement, &module, sources)) {
        let last = target.pop().unwrap();
        let defines =
            |code: &String| Regex::new(&format!(r"pub (struct|enum|fn|const|type) {name}\b")).unwrap().is_match(code);
        if target != module && (last == *name || (last == "*" && sources.get(&target).is_some_and(defines))) {
            target.push(name.clone());
            return home_of(&target, sources);
        }
    }
    module
}

/// For each folder, which of its children import which.
fn imports() -> BTreeMap<Module, BTreeSet<(String, String)>> {
    let (sources, re_exports) = (sources(), re_exports());
    let mut imports: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (module, code) in &sources {
        for path in paths_in(&re_exports.replace_all(code, ""), module, &sources) {
            let home = home_of(&path, &sources);
            let shared = module.iter().zip(&home).take_while(|(ours, theirs)| ours == theirs).count();
            let child = |module: &Module| module.get(shared).cloned().unwrap_or(OWN_FILE.to_owned());
            if home != *module {
                imports.entry(module[..shared].to_vec()).or_default().insert((child(module), child(&home)));
            }
        }
    }
    imports
}

#[test]
fn a_part_imports_only_the_parts_below_it() {
    let place = |part: &str| PARTS.iter().position(|known| *known == part).unwrap();
    let between_parts = &imports()[&Module::new()];
    assert!(between_parts.contains(&("cli".to_owned(), "panel".to_owned())));
    let upwards: Vec<_> = between_parts.iter().filter(|(from, to)| place(from) > place(to)).collect();
    assert!(upwards.is_empty(), "{upwards:?}");
    let folders = std::fs::read_dir("src").unwrap().filter(|entry| entry.as_ref().unwrap().path().is_dir());
    assert_eq!(folders.count(), PARTS.len());
}

#[test]
fn no_files_or_folders_form_a_circle() {
    let mut circles = String::new();
    for (folder, mut edges) in imports() {
        // An edge that leads to a dead end, or comes from nowhere, is in no circle.
        let is_loose = |(from, to): &(String, String), edges: &BTreeSet<(String, String)>| {
            edges.iter().all(|edge| edge.0 != *to) || edges.iter().all(|edge| edge.1 != *from)
        };
        while let Some(loose) = edges.iter().find(|edge| is_loose(edge, &edges)).cloned() {
            edges.remove(&loose);
        }
        if !edges.is_empty() {
            let edges: Vec<String> = edges.iter().map(|(from, to)| format!("{from}>{to}")).collect();
            circles += &format!("\nsrc/{}: {}", folder.join("/"), edges.join(" "));
        }
    }
    assert!(circles.is_empty(), "{circles}");
}

/// Whether a module lies in one of these folders, or is one of these files.
fn is_in(module: &Module, places: &[&str]) -> bool {
    places.iter().any(|place| format!("{}/", module.join("/")).starts_with(&format!("{place}/")))
}

const WITHOUT_IO: [&str; 10] = [
    "session/turns",
    "session/changes",
    "session/evidence",
    "session/fold",
    "companion/mods",
    "companion/framework",
    "panel/app",
    "panel/panes",
    "panel/parts",
    "panel/widgets",
];

#[test]
fn only_code_that_reads_files_knows_how_claude_code_writes_them() {
    let sources = sources();
    let knows = |(module, code): &(&Module, &String)| {
        paths_in(code, module, &sources).iter().any(|path| is_in(&home_of(path, &sources), &["session/claude"]))
    };
    let knowing: Vec<&Module> = sources.iter().filter(knows).map(|(module, _)| module).collect();
    assert!(knowing.iter().any(|module| is_in(module, &["session/reading"])));
    let is_neutral =
        |module: &&&Module| is_in(module, &WITHOUT_IO) || is_in(module, &["panel/state", "panel/commands"]);
    let strays: Vec<_> = knowing.iter().filter(is_neutral).collect();
    assert!(strays.is_empty(), "{strays:?}");
}

#[test]
fn no_fold_names_a_tool_or_opens_a_file() {
    let forbidden =
        Regex::new(r#""(Bash|Edit|Write|Read|Agent|Task|AskUserQuestion|ExitPlanMode)"|\bfs::|File::"#).unwrap();
    for (module, code) in sources().iter().filter(|(module, _)| is_in(module, &WITHOUT_IO[..4])) {
        assert_eq!(forbidden.find(code).map(|found| found.as_str()), None, "{module:?}");
    }
}
