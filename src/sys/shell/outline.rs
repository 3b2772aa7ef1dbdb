//! The text that the grammar is given: the command line, byte for byte, without its here-documents.
//!
//! The grammar fails on `cat <<A; ls` and on two here-documents in a line, and takes quadratic time over a long line in
//! one. So `<<` becomes a plain `<`, and the document becomes blanks. It also runs a line into the next one after some
//! pipelines and before a backslash, so such a line ends in `;`.

use std::collections::HashMap;

pub struct Outline {
    /// ASCII only, because the grammar's scanner hands characters to C functions that take nothing else.
    pub code: Vec<u8>,
    /// The text of each here-document, by the offset of its `<<`.
    pub documents: HashMap<usize, String>,
}

/// A here-document whose text begins on the next line.
struct Announced {
    offset: usize,
    last_line: String,
    drops_tabs: bool,
}

#[derive(Default)]
struct Line {
    start: usize,
    has_pipe: bool,
    has_case_pattern: bool,
}

impl Line {
    /// Whether a `;` may follow this code.
    fn ends_command(&self, code: &[u8]) -> bool {
        let code = code.trim_ascii_end();
        let last_word = code.rsplit(|byte| ends_word(*byte)).next().unwrap_or_default();
        match code.last() {
            None | Some(b'|' | b'&' | b';' | b'(') => false,
            Some(b')') => !self.has_case_pattern,
            Some(_) => !matches!(last_word, b"{" | b"do" | b"then" | b"else" | b"in" | b"if" | b"while"),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Parentheses,
    Arithmetic,
    DoubleQuotes,
}

pub fn of(source: &str) -> Outline {
    let bytes = source.as_bytes();
    let code = bytes.iter().map(|byte| if byte.is_ascii() { *byte } else { b'%' }).collect();
    let mut outline = Outline { code, documents: HashMap::new() };
    let mut open = Vec::new();
    let mut announced = Vec::new();
    let mut line = Line::default();
    let mut at = 0;
    while at < bytes.len() {
        let within = open.last().copied();
        let begins_word = at == 0 || ends_word(bytes[at - 1]);
        let mut next = at + 1;
        match (&bytes[at..], within) {
            ([b'\\', ..], _) => next += 1,
            ([b'$', b'(', ..], _) => {
                open.push(if bytes.get(at + 2) == Some(&b'(') { Within::Arithmetic } else { Within::Parentheses });
                next += 1;
            }
            ([b'"', ..], Some(Within::DoubleQuotes)) => {
                open.pop();
            }
            (_, Some(Within::DoubleQuotes)) => {}
            ([b'"', ..], _) => open.push(Within::DoubleQuotes),
            ([b'(', b'(', ..], _) | ([b'(', ..], Some(Within::Arithmetic)) => open.push(Within::Arithmetic),
            ([b'(', ..], _) => open.push(Within::Parentheses),
            ([b')', ..], _) => line.has_case_pattern |= open.pop().is_none(),
            ([b'$', b'\'', ..], _) => next = after_escaped_quote(bytes, at + 2),
            ([b'\'', ..], _) => next = find(bytes, next, b'\'') + 1,
            (_, Some(Within::Arithmetic)) => {}
            ([b'#', ..], _) if begins_word => {
                next = find(bytes, at, b'\n');
                outline.code[at..next].fill(b' ');
            }
            ([b'|', ..], _) => line.has_pipe = true,
            ([b'<', b'<', b'<', ..], _) => {
                outline.code[at + 1..at + 3].fill(b' ');
                next = at + 3;
            }
            ([b'<', b'<', ..], _) => {
                let drops_tabs = bytes.get(at + 2) == Some(&b'-');
                let operator_end = at + 2 + usize::from(drops_tabs);
                outline.code[at + 1..operator_end].fill(b' ');
                let (last_line, end) = delimiter(bytes, operator_end);
                announced.push(Announced { offset: at, last_line, drops_tabs });
                next = end;
            }
            ([b'\n', ..], _) => {
                for document in announced.drain(..) {
                    next = outline.take_document(source, next, &document);
                }
                let ends_command = line.ends_command(&outline.code[line.start..at]);
                if ends_command && (line.has_pipe || bytes.get(next) == Some(&b'\\')) {
                    outline.code[at] = b';';
                }
                line = Line { start: next, has_pipe: line.has_pipe && !ends_command, has_case_pattern: false };
            }
            _ => {}
        }
        at = next;
    }
    outline
}

impl Outline {
    /// Returns where the commands go on.
    fn take_document(&mut self, source: &str, start: usize, document: &Announced) -> usize {
        let mut text = String::new();
        let mut end = start;
        for line in source[start..].split_inclusive('\n') {
            end += line.len();
            let line = if document.drops_tabs { line.trim_start_matches('\t') } else { line };
            if line.trim_end_matches('\n') == document.last_line {
                break;
            }
            text += line;
        }
        self.code[start..end].fill(b' ');
        self.documents.insert(document.offset, text);
        end
    }
}

fn ends_word(byte: u8) -> bool {
    b" \t\n;&|()<>".contains(&byte)
}

fn find(bytes: &[u8], from: usize, wanted: u8) -> usize {
    memchr::memchr(wanted, &bytes[from..]).map_or(bytes.len(), |distance| from + distance)
}

fn after_escaped_quote(bytes: &[u8], mut at: usize) -> usize {
    while at < bytes.len() && bytes[at] != b'\'' {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    at + 1
}

/// The next word without its quotes, and where it ends.
fn delimiter(bytes: &[u8], mut at: usize) -> (String, usize) {
    at += bytes[at..].iter().take_while(|byte| b" \t".contains(byte)).count();
    let mut word = Vec::new();
    while let Some(&byte) = bytes.get(at).filter(|byte| !ends_word(**byte)) {
        match byte {
            b'\'' | b'"' => {
                let closing = find(bytes, at + 1, byte);
                word.extend(&bytes[at + 1..closing]);
                at = closing;
            }
            b'\\' => {}
            _ => word.push(byte),
        }
        at += 1;
    }
    (String::from_utf8_lossy(&word).into_owned(), at)
}
