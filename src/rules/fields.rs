//! Typed values from a rule's front matter, each with its line.

use super::front_matter::{Fault, Field};
use crate::sys::text::{excerpt, likely_spelling};

pub struct Fields<'a>(pub &'a [Field]);

impl Fields<'_> {
    pub fn list(&self, key: &str) -> Result<(usize, Vec<String>), Fault> {
        match self.0.iter().filter(|field| field.key == key).collect::<Vec<_>>()[..] {
            [] => Ok((1, Vec::new())),
            [field] => {
                let values = field.values.clone().map_err(|cause| (field.line, cause))?;
                Ok((field.line, values.into_iter().filter(|value| !value.is_empty()).collect()))
            }
            [first, second, ..] => {
                Err((second.line, format!("this key is on line {} too; write one list", first.line)))
            }
        }
    }

    pub fn parsed<T>(&self, key: &str, parse: impl FnOnce(Vec<String>) -> Result<T, String>) -> Result<T, Fault> {
        let (line, values) = self.list(key)?;
        parse(values).map_err(|cause| (line, cause))
    }

    pub fn text(&self, key: &str) -> Result<Option<String>, Fault> {
        self.parsed(key, |values| Ok((!values.is_empty()).then(|| values.join(", "))))
    }

    pub fn choice<T: Copy>(&self, key: &str, options: &[(&str, T)]) -> Result<Option<T>, Fault> {
        let plain = |word: &str| word.to_lowercase().replace(['-', '_', ' '], "");
        let pick = |word: &String| {
            let names = options.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
            let found = options.iter().find(|(name, _)| plain(name) == plain(word));
            found.map(|(_, value)| *value).ok_or_else(|| format!("`{}` is none of {names}", excerpt(word, 40)))
        };
        self.parsed(key, |values| values.first().map(pick).transpose())
    }

    pub fn number(&self, key: &str, range: std::ops::RangeInclusive<f64>) -> Result<Option<f64>, Fault> {
        let read = |word: &String| {
            let number = word.parse().ok().filter(|number| range.contains(number));
            number.ok_or_else(|| {
                format!("`{}` is no number from {} to {}", excerpt(word, 40), range.start(), range.end())
            })
        };
        self.parsed(key, |values| values.first().map(read).transpose())
    }

    /// Unknown keys are ignored, but a rule must not turn into silent guidance by a slip of the finger.
    pub fn misspelt_trigger(&self) -> Option<Fault> {
        let is_near =
            |field: &&Field| field.key != "condition" && strsim::damerau_levenshtein(&field.key, "condition") <= 2;
        let field = self.0.iter().find(is_near)?;
        Some((
            field.line,
            format!("unknown key `{}`; did you mean `{}`?", field.key, likely_spelling(&field.key, ["condition"])?),
        ))
    }
}
