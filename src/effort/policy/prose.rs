//! Tells a prompt's own words from what it only mentions: `auth.md` says nothing of authentication.

use std::collections::BTreeSet;

/// In lower case, with `code` for code and quotations, and `file` for file names.
pub fn of(prompt: &str) -> String {
    let lower = prompt.to_lowercase().replace('’', "'").replace(['“', '”'], "\"");
    let unquoted = ["```", "`", "\""].into_iter().fold(lower, |text, mark| without_spans(&text, mark));
    let word = |word: &str| match core(word) {
        core if is_file_name(core) || (word.starts_with('.') && !core.is_empty()) => {
            word.replace(core, "file").trim_start_matches('.').to_owned()
        }
        core if core.contains('_') => word.replace(core, "code"),
        _ => word.to_owned(),
    };
    unquoted.split_whitespace().map(word).collect::<Vec<_>>().join(" ")
}

/// Without their folders.
pub fn file_names(prompt: &str) -> BTreeSet<&str> {
    prompt
        .split_whitespace()
        .filter_map(|word| core(word).rsplit('/').next())
        .filter(|name| is_file_name(name))
        .collect()
}

/// A mark that is never closed hides nothing.
fn without_spans(text: &str, mark: &str) -> String {
    let parts: Vec<&str> = text.split(mark).collect();
    let is_inside = |index: usize| index % 2 == 1 && index + 1 < parts.len();
    parts.iter().enumerate().map(|(index, part)| if is_inside(index) { "code" } else { part }).collect()
}

fn core(word: &str) -> &str {
    word.trim_matches(|c: char| !c.is_alphanumeric())
}

fn is_file_name(word: &str) -> bool {
    word.rsplit_once('.').is_some_and(|(stem, end)| stem.len() > 1 && end.starts_with(char::is_alphabetic))
}
