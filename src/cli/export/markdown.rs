//! Writes blocks as Markdown.

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::page::{Block, Format};

pub struct Markdown;

impl Format for Markdown {
    fn render(&self, block: Block, text: &str) -> String {
        let rendered = match block {
            Block::Title => format!("# {}", escaped(text)),
            Block::Turn => format!("## {}", escaped(text)),
            Block::Subheading => format!("### {}", escaped(text)),
            Block::Note => format!("*{}*", escaped(text)),
            Block::Open { failed } => format!("**{}**{}", escaped(text), if failed { " (failed)" } else { "" }),
            Block::Prompt => {
                // A tab's width depends on its column, which the quote's mark would change.
                let inner = prose(&text.replace('\t', "    "));
                inner.lines().map(|line| format!("> {line}")).collect::<Vec<_>>().join("\n")
            }
            Block::Prose => prose(text),
            Block::Code => fenced("", text),
            Block::Diff => fenced("diff", text),
            Block::Close | Block::End => return String::new(),
        };
        rendered + "\n\n"
    }
}

fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if "\\`*_[]<>&#~|$".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// The fence is longer than any run of backticks inside.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}

/// Markdown stays as it is, unless it would act or run on into what follows. Then it is shown as its source.
fn prose(text: &str) -> String {
    // An indented start could become part of a list that the text before has left open.
    let text = text.trim_start();
    let is_inert = [Options::empty(), Options::ENABLE_TABLES].into_iter().all(|options| is_inert(text, options));
    if is_inert { text.to_owned() } else { fenced("text", text) }
}

fn is_inert(text: &str, options: Options) -> bool {
    let followed = format!("{text}\n\n---");
    let parser = Parser::new_ext(&followed, options);
    // A definition would hold for all other texts too.
    if parser.reference_definitions().iter().next().is_some() {
        return false;
    }
    let mut has_ended = false;
    for event in parser {
        match &event {
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }) => return false,
            Event::Start(Tag::Link { dest_url, .. }) if !is_harmless(dest_url) => return false,
            _ => has_ended = event == Event::Rule,
        }
    }
    has_ended
}

/// A web address, or a file's path, which has no scheme.
fn is_harmless(address: &str) -> bool {
    let before_path = address.split('/').next().unwrap_or_default();
    super::page::is_web_address(address) || !before_path.contains(':')
}
