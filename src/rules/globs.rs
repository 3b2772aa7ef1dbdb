//! Globs on paths and on agent types.

use std::collections::BTreeSet;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::sys::text::excerpt;

const WORKTREES: &str = ".claude/worktrees/";

/// One that begins with `!` excludes.
#[derive(Clone, Debug)]
pub struct Globs {
    written: Vec<String>,
    include: GlobSet,
    exclude: GlobSet,
    names_worktrees: bool,
}

impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

impl Globs {
    /// `None` for an empty list.
    pub fn of(written: &[String], any_case: bool) -> Result<Option<Self>, String> {
        let [mut include, mut exclude] = [GlobSetBuilder::new(), GlobSetBuilder::new()];
        for text in written {
            if text.len() > 1_000 {
                return Err("a glob may have at most 1,000 bytes".to_owned());
            }
            let (set, text) = text.strip_prefix('!').map_or((&mut include, text.as_str()), |rest| (&mut exclude, rest));
            let text = text.strip_prefix("./").unwrap_or(text);
            let text = if text.ends_with('/') { format!("{text}**") } else { text.to_owned() };
            let glob = GlobBuilder::new(&text)
                .literal_separator(true)
                .case_insensitive(any_case)
                .empty_alternates(true)
                .build();
            set.add(glob.map_err(|error| format!("bad glob `{}`: {}", excerpt(&text, 60), error.kind()))?);
        }
        let names_worktrees = written.iter().any(|glob| glob.contains("worktrees"));
        let build = |set: GlobSetBuilder| set.build().map_err(|error| error.to_string());
        Ok(Some(Self {
            written: written.to_vec(),
            include: build(include)?,
            exclude: build(exclude)?,
            names_worktrees,
        })
        .filter(|_| !written.is_empty()))
    }

    pub fn check(glob: &str) -> Result<(), String> {
        Self::of(&[glob.to_owned()], false).map(drop)
    }

    /// Whether any spelling of a path is included, and none excluded.
    pub fn admit(&self, forms: &[String]) -> bool {
        // A file in a worktree stands for the project's, so a glob such as `.claude/**` is not about it.
        let mut forms = forms.iter().filter(|form| self.names_worktrees || !form.contains(WORKTREES));
        forms.clone().any(|form| self.include.is_empty() || self.include.is_match(form))
            && !forms.any(|form| self.exclude.is_match(form))
    }

    /// The file endings that it admits, or `None` if it leaves them open.
    pub fn endings(&self) -> Option<BTreeSet<String>> {
        if self.include.is_empty() {
            return None;
        }
        let mut endings = BTreeSet::new();
        for glob in self.written.iter().filter(|glob| !glob.starts_with('!')) {
            endings.extend(endings_of(glob)?);
        }
        Some(endings)
    }
}

/// `None` if the glob leaves the ending open.
fn endings_of(glob: &str) -> Option<Vec<String>> {
    let (stem, choices) = glob.strip_suffix('}').and_then(|rest| rest.rsplit_once('{')).unwrap_or((glob, ""));
    let ending_of = |choice: &str| {
        let whole = format!("{stem}{choice}");
        let (_, ending) = whole.rsplit_once('.')?;
        let is_plain = !ending.is_empty() && ending.chars().all(|c| c.is_alphanumeric() || c == '+');
        if is_plain { Some(ending.to_owned()) } else { None }
    };
    choices.split(',').map(ending_of).collect()
}
