//! A rule in the making: drafted from a mistake, written out as a file, and saved without overwriting one.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::places;
use super::rule::Rule;
use crate::sys::paths::{Paths, project_root};
use crate::sys::text::head;

/// More of a line than this would match nothing but that line.
const LONGEST_SAMPLE: usize = 120;
const WORDS_IN_NAME: usize = 4;

/// Something that the model did, and should not do again.
#[derive(Clone, Debug, PartialEq)]
pub struct Mistake {
    pub deed: Deed,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Deed {
    /// It wrote the text into this file.
    Wrote(String),
    /// It gave the text to this tool.
    Called(String),
}

/// Each field as the person types it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Draft {
    pub name: String,
    pub pattern: String,
    pub scope: String,
    pub globs: String,
    pub body: String,
}

impl Draft {
    pub fn of(mistake: &Mistake, project: &Path) -> Self {
        let first_line = mistake.text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
        let sample = head(first_line, LONGEST_SAMPLE).trim_end();
        let mut draft = Self { name: name_for(sample), pattern: pattern_for(sample), ..Self::default() };
        match &mistake.deed {
            Deed::Called(tool) => draft.scope = format!("tool:{}", tool.to_lowercase()),
            Deed::Wrote(path) => {
                let path = project.join(path);
                let kind = path.extension().and_then(|ending| ending.to_str()).filter(|ending| is_plain(ending));
                let kind = kind.map(|ending| format!("(*.{ending})")).unwrap_or_default();
                draft.scope = format!("tool:edit{kind}, tool:write{kind}");
                draft.globs = top_folder(&path, project).map(|folder| format!("{folder}/**")).unwrap_or_default();
            }
        }
        draft
    }

    /// The text of its file.
    pub fn source(&self) -> String {
        let mut source = "---\n".to_owned();
        for (key, value) in
            [("condition", self.pattern.as_str()), ("scope", self.scope.trim()), ("globs", self.globs.trim())]
        {
            if !value.is_empty() {
                source += &format!("{key}: '{}'\n", value.replace('\'', "''"));
            }
        }
        format!("{source}---\n{}\n", self.body.trim())
    }

    /// The rule that it would be, or why that could not fire.
    pub fn rule(&self) -> Result<Rule, String> {
        let rule = Rule::parse(self.name.trim(), Path::new(""), &self.source()).ok_or("the pattern is empty")?;
        match rule.fault() {
            None => Ok(rule),
            // The file and the line mean nothing yet.
            Some(error) => Err(error.split_once(": ").map_or(error.as_str(), |(_, cause)| cause).to_owned()),
        }
    }

    /// Whether it is ready to be saved.
    pub fn check(&self) -> Result<(), String> {
        if !is_plain(self.name.trim()) {
            return Err("the name needs letters, digits, - and _ alone, as it is the file's".to_owned());
        }
        self.rule()?;
        if self.body.trim().is_empty() {
            return Err("write what the model is to be told".to_owned());
        }
        Ok(())
    }

    /// Into the project's own folder of rules. A name that any folder has is refused, as one of the two would hide the other.
    pub fn save(&self, paths: &Paths, project: &Path) -> Result<PathBuf, String> {
        self.check()?;
        let name = self.name.trim();
        if let Some((_, taken)) =
            places::files(paths, project).iter().find(|(known, _)| known.eq_ignore_ascii_case(name))
        {
            return Err(format!("choose another name: there is {}", taken.display()));
        }
        let folder = project_root(project).join(".claude/ttsr");
        let path = folder.join(format!("{name}.md"));
        self.create(project, &folder, &path).map_err(|error| format!("cannot save {}: {error}", path.display()))?;
        Ok(path)
    }

    /// The file appears whole, so that a companion never loads half of it.
    fn create(&self, project: &Path, folder: &Path, path: &Path) -> std::io::Result<()> {
        use std::os::unix::fs::PermissionsExt;
        // A session from another machine must not have its project made here.
        project_root(project).metadata()?;
        std::fs::create_dir_all(folder)?;
        let mut file =
            tempfile::Builder::new().permissions(std::fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
        file.write_all(self.source().as_bytes())?;
        file.persist_noclobber(path)?;
        Ok(())
    }
}

fn is_plain(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_')
}

fn top_folder<'a>(path: &'a Path, project: &Path) -> Option<&'a str> {
    let folder = path.parent()?;
    let inside = folder.strip_prefix(project_root(project)).ok()?;
    // An agent's worktree has the project's layout.
    let depth = if inside.starts_with(".claude/worktrees") { 3 } else { 0 };
    inside.iter().nth(depth)?.to_str().filter(|name| is_plain(name))
}

fn name_for(sample: &str) -> String {
    let words = sample.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let words: Vec<&str> = words.take(WORDS_IN_NAME).collect();
    if words.is_empty() { "my-rule".to_owned() } else { format!("no-{}", words.join("-").to_lowercase()) }
}

/// A regex for the text itself, however it is spaced, and not inside a longer word.
fn pattern_for(sample: &str) -> String {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let escaped = |word: &str| {
        let mut escaped = String::new();
        for c in word.chars() {
            if r"\^$.*+?()[]{}|".contains(c) {
                escaped.push('\\');
            }
            escaped.push(c);
        }
        escaped
    };
    let words: Vec<String> = sample.split_whitespace().map(escaped).collect();
    let start = if sample.starts_with(is_word) { r"\b" } else { "" };
    let end = if sample.ends_with(is_word) && sample.chars().count() < LONGEST_SAMPLE - 1 { r"\b" } else { "" };
    format!("{start}{}{end}", words.join(r"\s+"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn wrote(path: &str, text: &str) -> Draft {
        Draft::of(&Mistake { deed: Deed::Wrote(path.into()), text: text.into() }, Path::new("/shop"))
    }

    #[test]
    fn the_scope_and_the_glob_come_from_the_call_and_the_pattern_from_the_text() {
        let draft = wrote("/shop/src/api/auth.rs", "\n    let token = get().unwrap();\nmore");
        assert_eq!(
            draft.source(),
            "---\ncondition: '\\blet\\s+token\\s+=\\s+get\\(\\)\\.unwrap\\(\\);'\nscope: 'tool:edit(*.rs), tool:write(*.rs)'\nglobs: 'src/**'\n---\n\n"
        );
        assert_eq!(draft.name, "no-let-token-get-unwrap");
        for (path, globs) in
            [("Makefile", ""), ("/tmp/x/a.rs", ""), ("/shop/.claude/worktrees/one/tests/a.rs", "tests/**")]
        {
            assert_eq!(wrote(path, "x").globs, globs);
        }
    }

    #[test]
    fn saving_overwrites_nothing_and_hides_no_other_rule() {
        let home = tempfile::tempdir().unwrap();
        let paths = Paths::all_in(home.path());
        let mut draft = wrote("a.rs", "dbg");
        assert!(draft.save(&paths, home.path()).unwrap_err().contains("what the model is to be told"));
        draft.body = "First.".into();
        let path = draft.save(&paths, home.path()).unwrap();
        draft.body = "Second.".into();
        assert!(draft.save(&paths, home.path()).unwrap_err().contains("choose another name"));
        assert_eq!(Rule::read("no-dbg", &path).unwrap().body, "First.");
        draft.name = "../up".into();
        assert!(draft.save(&paths, home.path()).is_err());
        draft.name = "other".into();
        assert!(draft.save(&paths, &home.path().join("gone")).is_err() && !home.path().join("gone").exists());
    }

    proptest! {
        #![proptest_config(crate::seeded(300))]
        #[test]
        fn a_drafted_rule_loads_and_matches_its_own_mistake(text in "[!-~é語][ -~é語]{0,150}") {
            let draft = wrote("src/a.rs", &text);
            prop_assert_eq!(draft.rule().unwrap().logic.unwrap().triggers.regexes, [draft.pattern.clone()]);
            prop_assert!(regress::Regex::new(&draft.pattern).unwrap().find(&text).is_some());
        }
    }
}
