//! Emoji that are made of several. Some terminals draw them as one and others part by part, and where the terminal and
//! the panel disagree, parts stay behind on the screen.

use std::ops::RangeInclusive;

use unicode_segmentation::UnicodeSegmentation;

const FLAG_LETTERS: RangeInclusive<char> = '\u{1f1e6}'..='\u{1f1ff}';
const SKIN_TONES: RangeInclusive<char> = '\u{1f3fb}'..='\u{1f3ff}';
const JOINER: char = '\u{200d}';

pub fn may_combine(c: char) -> bool {
    c == JOINER || FLAG_LETTERS.contains(&c) || SKIN_TONES.contains(&c)
}

/// A flag becomes its country's two letters, and any other combined emoji its first part.
pub fn simplified(text: &str) -> String {
    let mut simple = String::with_capacity(text.len());
    for grapheme in text.graphemes(true) {
        match grapheme.chars().next() {
            // Scripts use the joiner too, and keep it.
            Some(first) if is_pictorial(first) && !FLAG_LETTERS.contains(&first) && grapheme.contains(may_combine) => {
                simple.push(first)
            }
            _ => simple.extend(grapheme.chars().map(|c| flag_letter(c).unwrap_or(c))),
        }
    }
    simple
}

fn is_pictorial(c: char) -> bool {
    matches!(c, '\u{2190}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}')
}

fn flag_letter(c: char) -> Option<char> {
    let place = u32::from(c).checked_sub(u32::from(*FLAG_LETTERS.start()))?;
    ('A'..='Z').nth(place as usize)
}

#[cfg(test)]
mod tests {
    use crate::sys::text::for_screen;

    #[test]
    fn no_character_on_a_screen_is_made_of_two_pictures() {
        assert_eq!(for_screen("from 🇮🇹 and 🇯🇵, half 🇹"), "from IT and JP, half T");
        assert_eq!(for_screen("👍🏽 👩\u{200d}👩\u{200d}👧 🙂"), "👍 👩 🙂");
        assert_eq!(for_screen("क्\u{200d}ष"), "क्\u{200d}ष");
    }
}
