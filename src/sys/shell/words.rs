//! Takes the quotes off words, and fills in the variables whose values are known.

use std::collections::HashMap;

use tree_sitter::Node;

/// Bytes that variables may add to one command line. `a=$a$a` doubles them each time.
const MOST_FILLED_IN: usize = 1 << 20;

/// `None` for a variable whose value the line does not give.
pub type Scope = HashMap<String, Option<String>>;

pub struct Words<'a> {
    source: &'a str,
    /// The innermost is last.
    pub scopes: Vec<Scope>,
    filled_in: usize,
}

/// One word as it is written.
#[derive(Default)]
pub struct Word {
    pub text: String,
    /// It holds an expansion whose value is unknown.
    pub is_unknown: bool,
    /// The blanks in `text` that came from a variable without quotes, and so part words.
    breaks: Vec<usize>,
    is_quoted: bool,
}

impl Word {
    /// The words that a program gets.
    pub fn fields(self) -> Vec<String> {
        if self.breaks.is_empty() && self.is_quoted {
            return vec![self.text];
        }
        let mut fields = Vec::new();
        let mut start = 0;
        for end in self.breaks.into_iter().chain([self.text.len()]) {
            if start < end {
                fields.push(self.text[start..end].to_owned());
            }
            start = end + 1;
        }
        fields
    }
}

pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

impl<'a> Words<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { source, scopes: vec![Scope::new()], filled_in: 0 }
    }

    pub fn text(&self, node: Node<'_>) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    pub fn set(&mut self, name: &str, value: Option<String>) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.insert(name.to_owned(), value);
        }
    }

    /// The grammar gives some words in pieces, so nodes that touch are one word.
    pub fn of(&mut self, nodes: &[Node<'_>]) -> Vec<Word> {
        let mut words = Vec::new();
        for pieces in nodes.chunk_by(|one, next| one.end_byte() == next.start_byte()) {
            let mut word = Word::default();
            for piece in pieces {
                let parts = if piece.kind() == "concatenation" { children(*piece) } else { vec![*piece] };
                for part in parts {
                    self.add(part, &mut word);
                }
            }
            words.push(word);
        }
        words
    }

    fn add(&mut self, part: Node<'_>, word: &mut Word) {
        let text = self.text(part);
        word.is_quoted |= matches!(part.kind(), "raw_string" | "ansi_c_string" | "string");
        match part.kind() {
            "raw_string" => word.text += inside(text, "'", '\''),
            "ansi_c_string" => word.text += &unescape(inside(text, "$'", '\'')),
            "string" => self.add_double_quoted(part, word),
            "word" | "number" | "variable_name" => word.text += &without_backslashes(text, |_| true),
            _ if part.is_named() => {
                let start = word.text.len();
                if self.add_expansion(text, word) {
                    word.breaks.extend(word.text[start..].match_indices([' ', '\t', '\n']).map(|(at, _)| start + at));
                }
            }
            _ => word.text += text,
        }
    }

    fn add_double_quoted(&mut self, string: Node<'_>, word: &mut Word) {
        let source = self.source;
        let plain = |text: &str| without_backslashes(text, |c| "\"\\$`\n".contains(c));
        let mut done = string.start_byte() + 1;
        for expansion in children(string).into_iter().filter(|it| it.is_named() && it.kind() != "string_content") {
            // The grammar counts the blanks in front of an expansion as part of it.
            let written = self.text(expansion).trim_start();
            word.text += &plain(source.get(done..expansion.end_byte() - written.len()).unwrap_or_default());
            self.add_expansion(written, word);
            done = expansion.end_byte();
        }
        word.text += &plain(inside(source.get(done..string.end_byte()).unwrap_or_default(), "", '"'));
    }

    /// Returns whether its value is known.
    fn add_expansion(&mut self, written: &str, word: &mut Word) -> bool {
        let name = written.strip_prefix('$').map(|name| inside(name, "{", '}'));
        let value = name.and_then(|name| self.scopes.iter().rev().find_map(|scope| scope.get(name)));
        match value {
            Some(Some(value)) if self.filled_in + value.len() <= MOST_FILLED_IN => {
                self.filled_in += value.len();
                word.text += value;
                true
            }
            _ => {
                word.text += written;
                word.is_unknown = true;
                false
            }
        }
    }
}

fn inside<'a>(text: &'a str, opening: &str, closing: char) -> &'a str {
    let text = text.strip_prefix(opening).unwrap_or(text);
    text.strip_suffix(closing).unwrap_or(text)
}

fn without_backslashes(text: &str, can_be_escaped: impl Fn(char) -> bool) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match chars.next_if(|next| c == '\\' && can_be_escaped(*next)) {
            Some('\n') => {}
            Some(escaped) => plain.push(escaped),
            None => plain.push(c),
        }
    }
    plain
}

/// Reads the escapes that `$'…'`, `printf` and `echo -e` share.
pub fn unescape(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, escape)) = rest.split_once('\\') {
        plain += before;
        let (character, after) = match escape.as_bytes().first() {
            Some(b'n') => ('\n', &escape[1..]),
            Some(b't') => ('\t', &escape[1..]),
            Some(b'r') => ('\r', &escape[1..]),
            Some(same @ (b'\\' | b'\'' | b'"')) => (char::from(*same), &escape[1..]),
            Some(b'x') => by_number(&escape[1..], 16, 2).unwrap_or(('\\', escape)),
            _ => by_number(escape, 8, 3).unwrap_or(('\\', escape)),
        };
        plain.push(character);
        rest = after;
    }
    plain + rest
}

/// The character that the first digits stand for, and the text after them.
fn by_number(text: &str, radix: u32, most_digits: usize) -> Option<(char, &str)> {
    let length = text.chars().take(most_digits).take_while(|c| c.is_digit(radix)).count();
    let (digits, rest) = text.split_at(length);
    Some((char::from_u32(u32::from_str_radix(digits, radix).ok()?)?, rest))
}
