//! Reads a TOML file that a person wrote: every mistake is reported with its line, and the other lines still count.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use super::explain::explain;

/// Past this many mistakes the file is probably not ours at all.
const MOST_PROBLEMS: usize = 50;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub file: PathBuf,
    pub line: Option<usize>,
    pub message: String,
}

impl Problem {
    pub fn at(file: &Path, source: &str, offset: usize, message: String) -> Self {
        let line = 1 + source.bytes().take(offset).filter(|byte| *byte == b'\n').count();
        Self { file: file.to_owned(), line: Some(line), message }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file.display(), self.message),
            None => write!(f, "{}: {}", self.file.display(), self.message),
        }
    }
}

pub fn parse<T: DeserializeOwned + Default>(file: &Path, source: &str) -> (T, Vec<Problem>) {
    let mut remaining = source.to_owned();
    let mut problems = Vec::new();
    let value = loop {
        let error = match toml::from_str(&remaining) {
            Ok(value) => break value,
            Err(error) => error,
        };
        let offset = error.span().map_or(0, |span| span.start).min(remaining.trim_end().len());
        problems.push(Problem::at(file, source, offset, explain::<T>(&remaining, offset, &error)));
        let faulty = faulty_part(&remaining, offset);
        if problems.len() >= MOST_PROBLEMS || remaining[faulty.clone()].trim().is_empty() {
            break T::default();
        }
        // Blanks of the same length keep every later offset true.
        let blanks: String = remaining[faulty.clone()].bytes().map(|b| if b == b'\n' { '\n' } else { ' ' }).collect();
        remaining.replace_range(faulty, &blanks);
    };
    problems.sort_by_key(|problem| problem.line);
    (value, problems)
}

/// The line at `offset`; for a table's header, the whole table, whose keys would else fall into the one above.
fn faulty_part(source: &str, offset: usize) -> Range<usize> {
    let is_header = |line: &str| line.trim_start().starts_with('[');
    let start = source[..source.floor_char_boundary(offset)].rfind('\n').map_or(0, |newline| newline + 1);
    let mut lines = source[start..].split_inclusive('\n');
    let first = lines.next().unwrap_or_default();
    let rest: usize = lines.take_while(|line| is_header(first) && !is_header(line)).map(str::len).sum();
    start..start + first.len() + rest
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::config::Config;

    fn read(source: &str) -> (Config, Vec<String>) {
        let (config, problems) = parse::<Config>(Path::new("config.toml"), source);
        (config, problems.iter().map(ToString::to_string).collect())
    }

    #[test]
    fn each_mistake_is_named_and_the_rest_still_counts() {
        let (config, problems) =
            read("[ui]\nthem = \"nord\"\nmouse = false\nquiet_seconds = \"é\"\n[kyes]\nquit = \"Q\"\n");
        assert!(!config.ui.mouse);
        assert_eq!(
            problems,
            [
                "config.toml:2: unknown key `them`; did you mean `theme`?",
                "config.toml:4: invalid type: string \"é\", expected u32",
                "config.toml:5: unknown key `kyes`; did you mean `keys`?",
            ]
        );
    }

    #[test]
    fn values_that_make_no_sense_are_named() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "[resume]\nthreshold = 50\n[spending]\nbudget_usd = nan\n[effort]\nfloor = 'max'")
            .unwrap();
        let loaded = Config::load(file.path());
        assert_eq!(
            loaded.problems.iter().map(|problem| (problem.line, &*problem.message)).collect::<Vec<_>>(),
            [
                (Some(2), "expected a probability, from 0 to 1"),
                (Some(4), "expected an amount of 0 or more; the default applies meanwhile"),
                (None, "the effort floor, max, is above the ceiling, so every rating gives xhigh"),
            ]
        );
        assert_eq!(read("[spending]\nbudget_usd = 0").0.spending.budget_usd, 0.0);
        std::fs::write(&file, "[prices]\nopus-5-6 = {input = -3, output = 5}").unwrap();
        assert_eq!(Config::load(file.path()).problems[0].message, "expected a number of 0 or more");
    }

    #[test]
    fn a_syntax_error_costs_only_its_line() {
        let (config, problems) = read("[ui]\ntheme = nord\nmouse = false");
        assert!(!config.ui.mouse);
        assert_eq!(problems.len(), 1);
        assert!(problems[0].starts_with("config.toml:2: "), "{problems:?}");
    }

    #[test]
    fn advice_knows_the_choices_at_any_depth() {
        for (source, advice) in [
            ("[ui]\nnotify = 'bel'", "unknown value `bel`; did you mean `bell`?"),
            ("ui.notify = 'x`y'", "unknown value `x`y`; use one of off, bell, desktop"),
            ("[prices]\nm = {input = 1, outptu = 2}", "unknown key `outptu`; did you mean `output`?"),
            ("[models.claud]\nlow = 'm'", "unknown key `claud`; did you mean `claude`?"),
            ("[ui]\ntheme = nord", "expected a number, `true`, `false`, or text in quotes"),
            ("[ui]\ntheme = flat", "expected a number, `true`, `false`, or text in quotes"),
            ("[keys]\nquit = ['q', n]", "expected a number, `true`, `false`, or text in quotes"),
        ] {
            let (_, problems) = parse::<Config>(Path::new("config.toml"), source);
            assert_eq!(problems[0].message, advice, "{source}");
        }
    }
}
