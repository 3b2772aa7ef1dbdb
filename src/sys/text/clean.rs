//! Removes whatever a terminal would obey rather than show.

use std::borrow::Cow;
use std::fmt::Write;
use std::iter::Peekable;
use std::str::Chars;

use super::emoji;

/// Control characters, and the marks that reorder the text around them.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// The characters of a text without escape sequences or controls. Newlines and tabs stay.
struct Visible<'a>(Peekable<Chars<'a>>);

impl Iterator for Visible<'_> {
    type Item = char;

    fn next(&mut self) -> Option<char> {
        loop {
            match self.0.next()? {
                '\u{1b}' => self.skip_sequence(),
                '\r' if self.0.peek() != Some(&'\n') => return Some('\n'),
                c if c == '\n' || c == '\t' || !is_unsafe(c) => return Some(c),
                _ => {}
            }
        }
    }
}

impl Visible<'_> {
    fn skip_sequence(&mut self) {
        match self.0.next_if(|c| matches!(c, '[' | ']' | 'P' | '_' | '^' | '\\' | '(')) {
            Some('[' | '(') => {
                while self.0.next_if(|c| (' '..='?').contains(c)).is_some() {}
                self.0.next_if(|c| ('@'..='~').contains(c));
            }
            Some('\\') | None => {}
            // A string sequence that never ends may hide no more than the rest of its line.
            Some(_) => while self.0.next_if(|c| !matches!(c, '\u{7}' | '\u{1b}' | '\n')).is_some() {},
        }
    }
}

/// Text that is safe to print. Its only control character is the newline.
pub fn clean(text: &str) -> Cow<'_, str> {
    if !text.chars().any(|c| c != '\n' && is_unsafe(c)) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(Visible(text.chars().peekable()).collect::<String>().replace('\t', "    "))
}

/// As `clean`, for a screen of cells: terminals disagree on the width of combined emoji, so these are made simple.
pub fn for_screen(text: &str) -> Cow<'_, str> {
    let cleaned = clean(text);
    if cleaned.chars().any(emoji::may_combine) { Cow::Owned(emoji::simplified(&cleaned)) } else { cleaned }
}

/// For text that is being approved: what `clean` would drop is written as an escape, so that nothing can hide.
pub fn spelt_out(text: &str) -> String {
    text.chars()
        .map(|c| if is_unsafe(c) && !matches!(c, '\n' | '\t') { c.escape_unicode().to_string() } else { c.into() })
        .collect()
}

/// One safe line of at most `limit` characters, and an ellipsis if there was more.
pub fn excerpt(text: &str, limit: usize) -> String {
    if text.len() <= limit && is_plain_line(text.as_bytes()) {
        return text.to_owned();
    }
    let mut line = String::with_capacity(text.len().min(limit));
    let (mut count, mut gap) = (0, false);
    for c in Visible(text.chars().peekable()) {
        if c.is_whitespace() {
            gap = count > 0;
            continue;
        }
        count += 1 + usize::from(gap);
        if count > limit {
            line.push('…');
            break;
        }
        if gap {
            gap = false;
            line.push(' ');
        }
        line.push(c);
    }
    line
}

/// Printable ASCII words with single spaces between them, which most names and commands are.
fn is_plain_line(bytes: &[u8]) -> bool {
    bytes.split(|byte| *byte == b' ').all(|word| !word.is_empty() && word.iter().all(u8::is_ascii_graphic))
}

/// The first `count` characters.
pub fn head(text: &str, count: usize) -> &str {
    if text.len() <= count {
        return text;
    }
    text.char_indices().nth(count).map_or(text, |(end, _)| &text[..end])
}

/// The last `count` characters.
pub fn tail(text: &str, count: usize) -> &str {
    text.char_indices().rev().take(count).last().map_or("", |(start, _)| &text[start..])
}

/// JSON escapes only the first 32 controls, but terminals obey more. The result means the same to a parser.
pub fn json_for_terminal(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        if c > '~' && is_unsafe(c) {
            let _ = write!(safe, "\\u{:04x}", u32::from(c));
        } else {
            safe.push(c);
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sequences_go_and_their_text_stays() {
        for (raw, shown) in [
            ("\x1b[1;31mred\x1b[0m", "red"),
            ("a\x1b]52;c;aGk=\x07b", "ab"),
            ("\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\", "link"),
            ("\x1b]0;never ends\nnext", "\nnext"),
            ("a\u{9b}2Jb\u{202e}c\0", "a2Jbc"),
            ("one\r\ntwo\rthree\tfour", "one\ntwo\nthree    four"),
        ] {
            assert_eq!(clean(raw), shown);
        }
    }

    #[test]
    fn an_excerpt_is_one_short_line() {
        assert_eq!(excerpt("  fix\n\n the\t\x1b[1mtest ", 40), "fix the test");
        assert_eq!(excerpt("日本語のテキスト", 3), "日本語…");
        assert_eq!(excerpt("exact ", 5), "exact");
    }

    #[test]
    fn json_stays_json() {
        let safe = json_for_terminal("\"a\u{9b}é\"");
        assert_eq!(safe, "\"a\\u009bé\"");
        assert_eq!(serde_json::from_str::<String>(&safe).unwrap(), "a\u{9b}é");
    }
}
