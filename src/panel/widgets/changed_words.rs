//! Which words of a changed line differ from the line that it replaced, or that replaced it.

use std::ops::Range;

use similar::{Algorithm, DiffTag};

use super::highlight::LONGEST_LINE;

/// Beyond this share of a line, marks would only hide that the whole line is another.
const MOST_MARKED: f64 = 0.6;

/// The bytes of `line` that the likest of `candidates` lacks.
pub fn between<'a>(line: &str, candidates: impl Iterator<Item = &'a str>) -> Vec<Range<usize>> {
    if line.len() > LONGEST_LINE {
        return Vec::new();
    }
    let candidates = candidates.filter(|other| other.len() <= LONGEST_LINE);
    let Some(other) = candidates.max_by_key(|other| shared_ends(line.trim(), other.trim())) else { return Vec::new() };
    let ours = words(line.trim_start());
    let theirs = words(other.trim_start());
    let mut marks: Vec<Range<usize>> = Vec::new();
    let mut at = line.len() - line.trim_start().len();
    for step in similar::capture_diff_slices(Algorithm::Myers, &ours, &theirs) {
        let end = at + ours[step.old_range()].iter().map(|word| word.len()).sum::<usize>();
        if step.tag() != DiffTag::Equal && end > at {
            match marks.last_mut() {
                Some(last) if line[last.end..at].trim().is_empty() => last.end = end,
                _ => marks.push(at..end),
            }
        }
        at = end;
    }
    let marked: usize = marks.iter().map(Range::len).sum();
    if marked as f64 > MOST_MARKED * line.trim_start().len() as f64 { Vec::new() } else { marks }
}

/// How many bytes two lines share at their starts and at their ends.
fn shared_ends(one: &str, other: &str) -> usize {
    let start = one.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    let end = one.bytes().rev().zip(other.bytes().rev()).take_while(|(a, b)| a == b).count();
    start + end
}

/// Names and numbers whole, and every other character by itself.
pub fn words(line: &str) -> Vec<&str> {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut words = Vec::new();
    let mut rest = line;
    while let Some(first) = rest.chars().next() {
        let length = rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()).max(first.len_utf8());
        words.push(&rest[..length]);
        rest = &rest[length..];
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked<'a>(line: &'a str, candidates: &[&str]) -> Vec<&'a str> {
        between(line, candidates.iter().copied()).into_iter().map(|bytes| &line[bytes]).collect()
    }

    #[test]
    fn only_the_words_that_differ_from_the_likest_line_are_marked() {
        assert_eq!(marked("  let größe = wait(30);", &["// why", "let größe = wait(5);", "}"]), ["30"]);
        assert_eq!(marked("return cached.unwrap_or_default()", &["let a = 1;"]), [""; 0]);
    }
}
