//! Writes blocks as one HTML page. Every tag is written here, and none is taken from a text.

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::page::{Block, Format, is_web_address};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";
const STYLE: &str = include_str!("page.css");

pub struct Html;

impl Format for Html {
    fn render(&self, block: Block, text: &str) -> String {
        let rendered = match block {
            Block::Title => opening(&escaped(text)),
            Block::Turn => format!("<h2>{}</h2>", escaped(text)),
            Block::Subheading => format!("<h3>{}</h3>", escaped(text)),
            Block::Note => format!("<p class=\"note\">{}</p>", escaped(text)),
            Block::Prompt => format!("<div class=\"prompt\">{}</div>", escaped(text)),
            Block::Prose => format!("<div class=\"prose\">{}</div>", prose(text)),
            Block::Code => format!("<pre>{}</pre>", escaped(text)),
            Block::Diff => format!("<pre class=\"diff\">{}</pre>", text.lines().map(diff_line).collect::<String>()),
            Block::Open { failed: false } => format!("<details><summary>{}</summary>", escaped(text)),
            Block::Open { failed: true } => format!("<details class=\"failed\"><summary>✗ {}</summary>", escaped(text)),
            Block::Close => "</details>".to_owned(),
            Block::End => "</main></body></html>".to_owned(),
        };
        rendered + "\n"
    }
}

fn opening(title: &str) -> String {
    format!(
        r#"<!doctype html>
<html><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{STYLE}</style></head><body><main>
<h1>{title}</h1>"#
    )
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn diff_line(line: &str) -> String {
    let tag = match line.chars().next() {
        Some('+') => "ins",
        Some('-') => "del",
        Some('@') => "i",
        _ => "span",
    };
    format!("<{tag}>{}\n</{tag}>", escaped(line))
}

/// What stands before and after an element's content.
struct Wrapping {
    before: String,
    after: String,
}

fn prose(text: &str) -> String {
    // The parser decodes entities, which can spell control characters.
    let shown = |text: &str| escaped(text).replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "");
    let mut html = String::new();
    let mut endings = Vec::new();
    for event in Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Start(tag) => {
                let wrapping = wrapping(&tag, shown);
                html += &wrapping.before;
                endings.push(wrapping.after);
            }
            Event::End(_) => html += &endings.pop().unwrap_or_default(),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => html += &shown(&text),
            Event::Code(text) => html += &format!("<code>{}</code>", shown(&text)),
            Event::SoftBreak | Event::HardBreak => html += "<br>",
            Event::Rule => html += "<hr>",
            _ => {}
        }
    }
    html
}

fn wrapping(tag: &Tag<'_>, shown: impl Fn(&str) -> String) -> Wrapping {
    let name = match tag {
        Tag::Link { dest_url, .. } if is_web_address(dest_url) => {
            return Wrapping { before: format!("<a href=\"{}\">", shown(dest_url)), after: "</a>".to_owned() };
        }
        Tag::Link { dest_url, .. } => {
            return Wrapping { before: String::new(), after: format!(" ({})", shown(dest_url)) };
        }
        Tag::Image { dest_url, .. } => {
            return Wrapping { before: "[image: ".to_owned(), after: format!("] ({})", shown(dest_url)) };
        }
        Tag::List(Some(start)) => {
            return Wrapping { before: format!("<ol start=\"{start}\">"), after: "</ol>".to_owned() };
        }
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Paragraph => "p",
        Tag::Heading { .. } => "h4",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
        Tag::Table(_) => "table",
        Tag::TableHead | Tag::TableRow => "tr",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "s",
        _ => "span",
    };
    Wrapping { before: format!("<{name}>"), after: format!("</{name}>") }
}
