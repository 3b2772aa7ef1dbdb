//! Lines taken from a diff, and what later edits did to them.

use serde::{Deserialize, Serialize};

use super::align::Mark;
use super::patch::{Line, Patch, Stretch, likeness};
use super::{ChangedFile, Edit};

/// It is stored, so a field may be added and never changed. Its text is not yet safe to print.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Quote {
    /// From the session's folder when it is inside that.
    pub path: String,
    pub absolute: String,
    /// They follow each other in one hunk.
    pub lines: Vec<QuotedLine>,
    /// The newest edit in the diff that it was taken from.
    pub after_call: String,
    /// Its numbers were the file's once that edit was made.
    pub is_exact: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct QuotedLine {
    pub side: Side,
    /// In the changed file, or for a removed line in the file as it was.
    pub number: Option<u64>,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Same,
    Added,
    Removed,
}

/// What the recorded edits have done to quoted lines since.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    #[default]
    Untouched,
    EditedElsewhere,
    /// The file was edited, and the record does not say where.
    Unsure,
    Changed,
}

impl Side {
    pub fn sign(self) -> char {
        match self {
            Self::Same => ' ',
            Self::Added => '+',
            Self::Removed => '-',
        }
    }
}

impl Quote {
    /// The lines that the file had when they were quoted.
    pub fn present(&self) -> impl Iterator<Item = &QuotedLine> {
        self.lines.iter().filter(|line| line.side != Side::Removed)
    }

    pub fn is_all_removed(&self) -> bool {
        self.present().next().is_none()
    }

    /// `12` or `12-15`. Removed lines count only where there are no others.
    pub fn numbers(&self) -> Option<String> {
        let mut numbers = self.counted().filter_map(|line| line.number);
        let first = numbers.next()?;
        Some(numbers.next_back().map_or_else(|| first.to_string(), |last| format!("{first}-{last}")))
    }

    /// The code alone. Removed lines count only where there are no others.
    pub fn text(&self) -> String {
        self.counted().map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n")
    }

    fn counted(&self) -> impl DoubleEndedIterator<Item = &QuotedLine> {
        let is_all_removed = self.is_all_removed();
        self.lines.iter().filter(move |line| is_all_removed || line.side != Side::Removed)
    }

    /// `src/auth.rs:12-15`.
    pub fn place(&self) -> String {
        self.numbers().map_or_else(|| self.path.clone(), |numbers| format!("{}:{numbers}", self.path))
    }

    /// `file` is the session's row for the quoted file.
    pub fn fate(&self, file: &ChangedFile) -> Fate {
        self.follow(file).0
    }

    /// The first later edit that changed the lines, with the stretch that did.
    pub fn change<'a>(&self, file: &'a ChangedFile) -> Option<(&'a Edit, Stretch)> {
        self.follow(file).1
    }

    fn follow<'a>(&self, file: &'a ChangedFile) -> (Fate, Option<(&'a Edit, Stretch)>) {
        let Some(quoted_at) = file.edits.iter().rposition(|edit| *edit.call_id == self.after_call) else {
            return (Fate::Unsure, None);
        };
        let first = self.present().next().and_then(|line| line.number).filter(|_| self.is_exact);
        let mut trail = Trail {
            lines: self.present().map(|line| likeness(&line.text)).collect(),
            start: first.map(|number| number.saturating_sub(1)),
        };
        let mut fate = Fate::Untouched;
        for pair in file.edits[quoted_at..].windows(2) {
            let patch = &pair[1].patch;
            if pair[0].patch.after.zip(patch.before).is_some_and(|(left, found)| left != found) {
                trail.start = None;
            }
            let hit = patch.stretches.iter().find(|stretch| {
                let lines = &patch.lines[stretch.first..][..stretch.length];
                if trail.lines.is_empty() { self.is_put_back(lines) } else { trail.is_hit(stretch.start, lines) }
            });
            if hit.is_some() || patch.deleted {
                return (Fate::Changed, hit.map(|stretch| (&*pair[1], *stretch)));
            }
            trail.follow(patch);
            fate = fate.max(if patch.is_partial { Fate::Unsure } else { Fate::EditedElsewhere });
        }
        (fate, None)
    }

    fn is_put_back(&self, lines: &[Line]) -> bool {
        let longest = self.lines.iter().max_by_key(|line| line.text.trim().len()).map(|line| likeness(&line.text));
        lines.iter().any(|line| line.mark == Mark::Added && Some(line.likeness) == longest)
    }
}

/// Quoted lines on their way through later patches.
struct Trail {
    lines: Vec<u32>,
    /// How many lines come before them. Once that is lost, they are known by their text alone.
    start: Option<u64>,
}

/// A line that a patch found in the file.
struct Found {
    likeness: u32,
    is_removed: bool,
    /// The patch put lines in just above it.
    follows_addition: bool,
}

impl Trail {
    /// Whether a stretch of a patch removes one of the lines, or adds one between them.
    fn is_hit(&self, start: Option<u64>, lines: &[Line]) -> bool {
        let found = found_lines(lines);
        match self.start.zip(start) {
            Some((ours, theirs)) => self.is_hit_at(ours as i64 - theirs as i64, &found),
            None => (1 - self.lines.len() as i64..found.len() as i64).any(|offset| self.is_hit_at(offset, &found)),
        }
    }

    /// With the first of our lines at `offset` among those found, which it may overhang at either end.
    fn is_hit_at(&self, offset: i64, found: &[Found]) -> bool {
        let ours = self.lines.iter().enumerate().skip(usize::try_from(-offset).unwrap_or(0));
        let theirs = found.iter().skip(usize::try_from(offset).unwrap_or(0));
        let mut is_hit = false;
        for ((place, ours), theirs) in ours.zip(theirs) {
            if *ours != theirs.likeness {
                return false;
            }
            is_hit |= theirs.is_removed || (theirs.follows_addition && place > 0);
        }
        is_hit
    }

    /// Moves past a patch that has left the lines alone.
    fn follow(&mut self, patch: &Patch) {
        let Some(start) = self.start.take().filter(|_| !patch.is_partial) else { return };
        let mut moved = start;
        for stretch in &patch.stretches {
            let Some(mut old) = stretch.start else { return };
            for line in &patch.lines[stretch.first..][..stretch.length] {
                match line.mark {
                    Mark::Added if old <= start => moved += 1,
                    Mark::Removed if old < start => moved = moved.saturating_sub(1),
                    _ => {}
                }
                old += u64::from(line.mark != Mark::Added);
            }
        }
        self.start = Some(moved);
    }
}

fn found_lines(lines: &[Line]) -> Vec<Found> {
    let mut found = Vec::new();
    let mut follows_addition = false;
    for line in lines {
        if line.mark != Mark::Added {
            found.push(Found { likeness: line.likeness, is_removed: line.mark == Mark::Removed, follows_addition });
        }
        follows_addition = line.mark == Mark::Added;
    }
    found
}
