//! The blocks of an exported document. Every text passes through here, where it is cleaned and masked.

use std::io::{self, Write};

use crate::sys::text::{clean, format, mask};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Block {
    /// The first block.
    Title,
    Turn,
    Subheading,
    /// Figures, or a remark of ours.
    Note,
    Prompt,
    /// Markdown.
    Prose,
    Code,
    Diff,
    /// Heads a call, or thinking. Its blocks follow until `Close`.
    Open {
        failed: bool,
    },
    Close,
    /// The last block.
    End,
}

impl Block {
    fn is_one_line(self) -> bool {
        matches!(self, Self::Title | Self::Turn | Self::Subheading | Self::Note | Self::Open { .. })
    }
}

pub trait Format {
    /// It must let nothing in `text` end the block or act.
    fn render(&self, block: Block, text: &str) -> String;
}

pub struct Page<'a> {
    out: &'a mut dyn Write,
    format: &'a dyn Format,
    masks: bool,
    /// The first failure to write. Nothing is written after it.
    failure: Option<io::Error>,
}

impl<'a> Page<'a> {
    pub fn new(out: &'a mut dyn Write, format: &'a dyn Format, masks: bool) -> Self {
        Self { out, format, masks, failure: None }
    }

    pub fn masks(&self) -> bool {
        self.masks
    }

    /// For a text that is about to be cut: too little of a secret could be left to know it by.
    pub fn safe(&self, text: &str) -> String {
        let text = cleaned(text);
        if self.masks { mask(&text) } else { text }
    }

    pub fn put(&mut self, block: Block, text: &str) {
        let is_needless = text.trim().is_empty() && !matches!(block, Block::Close | Block::End | Block::Open { .. });
        if self.failure.is_some() || is_needless {
            return;
        }
        let mut shown = cleaned(text.trim_end().trim_start_matches('\n'));
        let lines = shown.lines().count();
        if self.masks {
            shown = mask(&shown);
        }
        let hidden = lines.saturating_sub(shown.lines().count());
        if block.is_one_line() {
            shown = shown.split_whitespace().collect::<Vec<_>>().join(" ");
        }
        let mut rendered = self.format.render(block, &shown);
        if hidden > 0 {
            let note = format!("A likely secret was masked, and {} with it.", format::count(hidden, "more line"));
            rendered += &self.format.render(Block::Note, &note);
        }
        self.failure = self.out.write_all(rendered.as_bytes()).err();
    }

    pub fn check(&mut self) -> io::Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }
}

/// Tabs stay, since they matter in code.
fn cleaned(text: &str) -> String {
    text.split('\t').map(clean).collect::<Vec<_>>().join("\t")
}

/// Whether a link may be followed.
pub fn is_web_address(address: &str) -> bool {
    address.starts_with("https://") || address.starts_with("http://")
}
