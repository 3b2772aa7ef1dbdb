//! Files that a message names after `@`, as `@src/main.rs` or `@"my notes.md"`.
//!
//! Claude Code expands these only in what is typed into it. So a message from outside gets their full paths, which the
//! model can read wherever its shell stands.

use std::path::{Path, PathBuf};

use super::git_head;
use super::paths::project_root;

/// No more than this many names in one message are looked for on disk.
const MOST_MENTIONS: usize = 100;
/// These may follow a name in a sentence.
const PUNCTUATION: [char; 9] = ['.', ',', ';', ':', '!', '?', ')', '\'', '`'];

/// The name that is being typed at the end of a line.
#[derive(Debug, PartialEq)]
pub struct Unfinished<'a> {
    /// From the `@` on.
    pub written: &'a str,
    pub query: &'a str,
}

/// Where each `@` stands that begins a word, and so is not part of an address.
fn starts(text: &str) -> impl Iterator<Item = usize> {
    let begins_word = |at: &usize| text[..*at].chars().next_back().is_none_or(|c| c.is_whitespace() || c == '(');
    text.match_indices('@').map(|(at, _)| at).filter(begins_word)
}

pub fn unfinished(line: &str) -> Option<Unfinished<'_>> {
    let written = &line[starts(line).last()?..];
    let name = &written[1..];
    match name.strip_prefix('"') {
        Some(query) if !query.contains('"') => Some(Unfinished { written, query }),
        None if !name.contains(char::is_whitespace) => Some(Unfinished { written, query: name }),
        _ => None,
    }
}

/// A path as a message names it.
pub fn written(path: &str) -> String {
    if path.contains(char::is_whitespace) { format!("@\"{path}\"") } else { format!("@{path}") }
}

/// Where a name is looked for, in order. An agent with a worktree means its own copy of a file, if it has one.
pub fn folders(cwd: &Path, agent_id: Option<&str>) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    if let Some(agent_id) = agent_id {
        let repository = git_head::root_of(project_root(cwd)).unwrap_or(cwd);
        let worktree = repository.join(format!(".claude/worktrees/agent-{agent_id}"));
        if worktree.is_dir() {
            folders.push(worktree.join(project_root(cwd).strip_prefix(repository).unwrap_or(Path::new(""))));
        }
    }
    folders.push(cwd.to_owned());
    folders
}

/// Adds the full path of each named file that exists. The person's own words stay as they are.
pub fn add_paths(text: &mut String, folders: &[PathBuf], home: &Path) {
    let mut paths = Vec::new();
    for start in starts(text).take(MOST_MENTIONS) {
        let found = readings(&text[start + 1..]).into_iter().find_map(|name| locate(name, folders, home));
        if let Some(path) = found
            && !paths.contains(&path)
        {
            paths.push(path);
        }
    }
    if !paths.is_empty() {
        text.push_str("\n\nRead what is named after @ at:");
    }
    for path in paths {
        text.push_str(&format!("\n{}", path.display()));
    }
}

/// What the name at the start of a text may be, the longest first.
fn readings(text: &str) -> Vec<&str> {
    if let Some(quoted) = text.strip_prefix('"') {
        return quoted.split_once('"').map(|(name, _)| name).into_iter().collect();
    }
    let word = text.split(char::is_whitespace).next().unwrap_or_default();
    let without_line_number = word.split([':', '#']).next().unwrap_or_default();
    vec![word, word.trim_end_matches(PUNCTUATION), without_line_number]
}

fn locate(name: &str, folders: &[PathBuf], home: &Path) -> Option<PathBuf> {
    if name.trim_matches(['.', '/']).is_empty() {
        return None;
    }
    let name = name.strip_prefix("~/").map_or_else(|| PathBuf::from(name), |rest| home.join(rest));
    folders.iter().map(|folder| folder.join(&name)).find(|path| path.exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_that_is_still_being_typed_is_unfinished() {
        for (line, query) in [
            ("see @", Some("")),
            ("@src/é", Some("src/é")),
            ("see @\"my no", Some("my no")),
            ("see @\"my notes\"", None),
            ("see @a.rs ", None),
            ("me@example.org", None),
        ] {
            assert_eq!(unfinished(line).map(|it| it.query), query, "{line}");
        }
    }

    #[test]
    fn each_file_that_exists_is_added_once() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path();
        for name in ["a.rs", "my notes.md", "example.org"] {
            std::fs::write(root.join(name), "").unwrap();
        }
        let said = "Fix @a.rs:12, (@a.rs) by @\"my notes.md\". Tell me@example.org, @nobody or @.";
        let mut text = said.to_owned();
        add_paths(&mut text, &folders(root, None), root);
        let root = root.display();
        assert_eq!(text, format!("{said}\n\nRead what is named after @ at:\n{root}/a.rs\n{root}/my notes.md"));
    }
}
