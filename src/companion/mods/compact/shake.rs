//! Chooses the tool outputs that a shake moves to files.

use std::collections::HashMap;
use std::path::Path;

use crate::api::log::SavedFile;
use crate::companion::bridge::protocol::{Message, Replacement};
use crate::sys::text::format;

const SMALLEST: u64 = 400;

/// Near enough for thresholds.
pub fn tokens(text: &str) -> u64 {
    text.len().div_ceil(4) as u64
}

pub fn size(message: &Message) -> u64 {
    let calls = message.calls.iter().map(|call| call.input_length.div_ceil(4));
    tokens(&message.text) + calls.chain(message.results.iter().map(|result| tokens(&result.text))).sum::<u64>()
}

pub struct Move {
    pub file: SavedFile,
    pub content: String,
    pub replacement: Replacement,
}

/// `protected` is how many tokens at the end stay as they are. The newest message always does.
pub fn plan(messages: &[Message], protected: u64, folder: &Path) -> Vec<Move> {
    let tools: HashMap<&str, &str> =
        messages.iter().flat_map(|message| &message.calls).map(|call| (&*call.id, &*call.tool)).collect();
    let (mut end, mut tail) = (messages.len().saturating_sub(1), messages.last().map_or(0, size));
    while let Some(before) =
        end.checked_sub(1).map(|index| size(&messages[index])).filter(|before| tail + before <= protected)
    {
        end -= 1;
        tail += before;
    }
    let mut moves = Vec::new();
    // A message is rebuilt from its text, which would lose an image. One with words of its own may hold a pasted one.
    for (index, message) in
        messages[..end].iter().enumerate().filter(|(_, message)| !message.has_image && message.text.is_empty())
    {
        for result in message.results.iter().filter(|result| tokens(&result.text) >= SMALLEST) {
            let tool: String = tools
                .get(&*result.id)
                .unwrap_or(&"tool")
                .chars()
                .filter(char::is_ascii_alphanumeric)
                .take(40)
                .collect();
            let file = SavedFile {
                path: folder.join(format!("{:04}-{tool}.txt", moves.len() + 1)),
                tokens: tokens(&result.text),
            };
            let text = format!(
                "[This output of about {} tokens was moved to {}. Read that file if you need it.]",
                format::tokens(file.tokens),
                file.path.display()
            );
            moves.push(Move {
                file,
                content: result.text.clone(),
                replacement: Replacement { message: index, result_id: result.id.clone(), text },
            });
        }
    }
    moves
}
