//! Measuring and cutting text in terminal columns.

use std::borrow::Cow;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.graphemes(true).map(UnicodeWidthStr::width).sum() }
}

/// The text with blanks up to `columns`. `{:<n}` would count characters, and some are two columns wide.
pub fn pad(text: &str, columns: usize) -> String {
    format!("{text}{}", " ".repeat(columns.saturating_sub(width(text))))
}

/// The text in at most `columns`, ending in an ellipsis if it was cut. A character is never split.
pub fn fit(text: &str, columns: usize) -> Cow<'_, str> {
    if width(text) <= columns {
        return Cow::Borrowed(text);
    }
    if columns == 0 {
        return Cow::Borrowed("");
    }
    let mut used = 0;
    let fits = |grapheme: &&str| {
        used += grapheme.width();
        used < columns
    };
    Cow::Owned(text.graphemes(true).take_while(fits).chain(["…"]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_and_joined_characters_are_cut_whole() {
        assert_eq!(fit("日本語です", 6), "日本…");
        assert_eq!(fit("ab👩‍👩‍👧cd", 5), "ab👩‍👩‍👧…");
        assert_eq!(fit("ab👩‍👩‍👧cd", 4), "ab…");
        assert_eq!(fit("e\u{301}e\u{301}e\u{301}", 2), "e\u{301}…");
        assert_eq!(fit("abc", 0), "");
    }
}
