//! Shortens two versions of a very long line to the parts that changed.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use super::changed_words::words;
use crate::sys::text::{head, tail};

/// The characters that stay on each side of a change.
const AROUND: usize = 24;
/// After this the diff is coarser.
const PATIENCE: Duration = Duration::from_millis(100);

pub fn shortened(old: &str, new: &str) -> [String; 2] {
    let (old, new) = (words(old), words(new));
    let steps = similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(Instant::now() + PATIENCE));
    let mut sides = [String::new(), String::new()];
    for (index, step) in steps.iter().enumerate() {
        let parts = [old[step.old_range()].concat(), new[step.new_range()].concat()];
        for (side, part) in sides.iter_mut().zip(&parts) {
            let start = if index > 0 { head(part, AROUND) } else { "" };
            let end = if index + 1 < steps.len() { tail(part, AROUND) } else { "" };
            if step.tag() == DiffTag::Equal && start.len() + end.len() < part.len() {
                side.extend([start, "…", end]);
            } else {
                side.push_str(part);
            }
        }
    }
    sides
}
