//! The start of a model's answer as one line of plain words.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{excerpt, head};

/// So little code, in bytes, is often the answer itself.
const SHORT_CODE: usize = 160;

/// Without Markdown's marks, long code blocks and tables, and with each pull request by its number. Safe to print.
pub fn gist(markdown: &str, limit: usize) -> String {
    let mut words = String::new();
    let mut is_left_out = false;
    for (event, range) in Parser::new_ext(head(markdown, 4 * limit), Options::ENABLE_TABLES).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(_)) if range.len() <= SHORT_CODE => set_apart(&mut words),
            Event::Start(Tag::CodeBlock(_) | Tag::Table(_)) => is_left_out = true,
            Event::End(TagEnd::CodeBlock | TagEnd::Table) => is_left_out = false,
            _ if is_left_out => {}
            Event::Text(text) | Event::Code(text) | Event::InlineHtml(text) | Event::Html(text) => words += &text,
            Event::SoftBreak | Event::HardBreak => words.push(' '),
            Event::Start(Tag::Paragraph | Tag::Heading { .. } | Tag::Item) => set_apart(&mut words),
            _ => {}
        }
    }
    let words = if words.trim().is_empty() { head(markdown, 4 * limit) } else { &words };
    excerpt(&with_short_links(words), limit)
}

/// A heading or an item of a list often ends without a stop, and would run into the next.
fn set_apart(words: &mut String) {
    match words.trim_end().chars().last() {
        None | Some('·') => {}
        Some('.' | ':' | '!' | '?' | '。' | '：') => words.push(' '),
        Some(_) => *words += " · ",
    }
}

/// `https://github.com/o/r/pull/212` as `PR #212`.
pub fn with_short_links(text: &str) -> String {
    let mut short = String::new();
    for word in text.split_inclusive(char::is_whitespace) {
        let link = word.find("https://").and_then(|start| Some((start, pull_request_in(&word[start..])?)));
        match link {
            Some((start, (number, rest))) => {
                let rest = &rest[rest.trim_end_matches(|c: char| c.is_whitespace() || ".,;:)".contains(c)).len()..];
                short += &word[..start];
                let is_named = short.trim_end_matches([' ', ':']).ends_with("PR");
                short += &format!("{}#{number}{rest}", if is_named { "" } else { "PR " });
            }
            None => short += word,
        }
    }
    short
}

/// The number in a pull request's address, and what follows it.
pub fn pull_request_in(address: &str) -> Option<(u64, &str)> {
    let (_, end) = address.split_once("/pull/")?;
    let (digits, rest) = end.split_at(end.find(|c: char| !c.is_ascii_digit()).unwrap_or(end.len()));
    Some((digits.parse().ok()?, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_go_and_blocks_stay_apart() {
        let answer = "## Done\n\n**Merged** `main`:\n\n- one\n- two\n\n```sh\nls\n```\n| a |\n|---|\n| b |\n\nBye.";
        assert_eq!(gist(answer, 100), "Done · Merged main: one · two · ls · Bye.");
        assert_eq!(gist(&format!("Run:\n```\n{}```\nDone.", "ls\n".repeat(60)), 100), "Run: Done.");
        assert_eq!(gist("a Vec<String> of snake_case_names", 100), "a Vec<String> of snake_case_names");
    }

    #[test]
    fn a_pull_request_goes_by_its_number() {
        let short = |text: &str| gist(&text.replace("URL", "https://github.com/o/r/pull/212"), 100);
        assert_eq!(short("Opened URL."), "Opened PR #212.");
        assert_eq!(short("PR: **URL** (URL)"), "PR: #212 (PR #212)");
        assert_eq!(short("See URL#issuecomment-7, too"), "See PR #212, too");
    }
}
