//! Reads the path and the matched text out of a call's arguments while their JSON is still arriving.

use std::mem::take;

#[derive(Debug, Default)]
pub struct Arguments {
    /// Known once its string has ended.
    pub path: Option<String>,
    text_key: &'static str,
    depth: usize,
    /// The key at the top level whose value is being read.
    key: Option<String>,
    string: Option<Quoted>,
}

/// A JSON string that has begun.
#[derive(Debug, Default)]
struct Quoted {
    /// What is decoded and has not been given out.
    units: Vec<u16>,
    /// What has come since a backslash.
    escape: Option<String>,
}

impl Arguments {
    /// `None` for a tool whose text is not one string.
    pub fn of(tool: &str) -> Option<Self> {
        let text_key = match tool {
            "Write" => "content",
            "Edit" => "new_string",
            "NotebookEdit" => "new_source",
            "Bash" => "command",
            _ => return None,
        };
        Some(Self { text_key, ..Self::default() })
    }

    /// Gives what this piece adds to the text.
    pub fn push(&mut self, json: &str) -> String {
        let mut text = String::new();
        for character in json.chars() {
            match (&mut self.string, character) {
                (Some(Quoted { escape: None, .. }), '"') => self.end_string(&mut text),
                (Some(string), _) => string.push(character),
                (None, '"') => self.string = Some(Quoted::default()),
                (None, '{' | '[') => self.depth += 1,
                (None, '}' | ']') => self.depth = self.depth.saturating_sub(1),
                (None, ',') if self.depth == 1 => self.key = None,
                (None, _) => {}
            }
        }
        if self.depth == 1
            && self.key.as_deref() == Some(self.text_key)
            && let Some(string) = &mut self.string
        {
            text += &string.take_whole_characters();
        }
        text
    }

    fn end_string(&mut self, text: &mut String) {
        let string = String::from_utf16_lossy(&self.string.take().unwrap_or_default().units);
        match self.key.as_deref() {
            _ if self.depth != 1 => {}
            None => self.key = Some(string),
            Some("file_path" | "notebook_path") => self.path = Some(string),
            Some(key) if key == self.text_key => *text += &string,
            Some(_) => {}
        }
    }
}

impl Quoted {
    fn push(&mut self, character: char) {
        let Some(mut escape) = self.escape.take() else {
            if character == '\\' {
                self.escape = Some(String::new());
            } else {
                self.units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
            }
            return;
        };
        escape.push(character);
        match (escape.strip_prefix('u'), character) {
            (Some(digits), _) if digits.len() < 4 => self.escape = Some(escape),
            (Some(digits), _) => self.units.extend(u16::from_str_radix(digits, 16)),
            (None, 'n') => self.units.push(0x0a),
            (None, 'r') => self.units.push(0x0d),
            (None, 't') => self.units.push(0x09),
            (None, 'b') => self.units.push(0x08),
            (None, 'f') => self.units.push(0x0c),
            (None, _) => self.units.extend(escape.encode_utf16()),
        }
    }

    /// The first half of a surrogate pair stays for its second.
    fn take_whole_characters(&mut self) -> String {
        let half = self.units.pop_if(|unit| (0xd800..0xdc00).contains(unit));
        let text = String::from_utf16_lossy(&take(&mut self.units));
        self.units.extend(half);
        text
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(300))]

        #[test]
        fn any_pieces_give_the_path_and_the_text(path in ".*", content in "(?s)(.|[\"\\\\\n\t\u{8}😀,{])*", size in 1..9_usize) {
            let input = json!({"other": {"content": "no", "list": ["file_path", 1]}, "file_path": path, "content": content, "n": 1});
            let json: Vec<char> = input.to_string().replace('😀', r"\ud83d\ude00").chars().collect();
            let mut arguments = Arguments::of("Write").unwrap();
            let mut text = String::new();
            for piece in json.chunks(size) {
                text += &arguments.push(&String::from_iter(piece));
            }
            prop_assert_eq!((arguments.path, text), (Some(path), content));
        }
    }
}
