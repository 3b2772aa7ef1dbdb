//! Syntax colour, from the tree-sitter grammars that the rules need anyway and the queries that come with them.
//!
//! A language's query is compiled when its first line is coloured, so a panel that shows no code pays nothing.

use std::ops::{ControlFlow, Range};
use std::sync::OnceLock;

use ratatui::style::Style;
use ratatui::text::Span;
use strum::EnumCount;
use tree_sitter::{ParseOptions, ParseState, Parser, Query, QueryCursor, StreamingIterator, Tree};

use super::theme::Theme;

/// Lines are parsed this many at a time, so the work for one screen does not grow with the file.
pub const BLOCK_LINES: usize = 120;
/// In bytes. A longer line is data or minified code, and stays plain.
pub const LONGEST_LINE: usize = 400;
/// The parser reports once in a hundred steps. Text that takes more than this is not code of its language.
const MOST_REPORTS: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount)]
pub enum Language {
    Bash,
    Go,
    JavaScript,
    Python,
    Rust,
    Tsx,
    TypeScript,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Keyword,
    String,
    Comment,
    Constant,
    Function,
    Type,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    /// In its line.
    pub bytes: Range<usize>,
    pub syntax: Syntax,
}

struct Grammar {
    language: tree_sitter::Language,
    query: Query,
    /// For each of the query's captures.
    syntaxes: Vec<Option<Syntax>>,
}

impl Language {
    pub fn of_path(path: &str) -> Option<Self> {
        Self::named(path.rsplit_once('.')?.1)
    }

    /// By a file's extension, or the word after a code fence.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name.to_ascii_lowercase().as_str() {
            "sh" | "bash" | "zsh" | "shell" => Self::Bash,
            "go" | "golang" => Self::Go,
            "js" | "jsx" | "mjs" | "cjs" | "javascript" | "json" | "jsonc" => Self::JavaScript,
            "py" | "pyi" | "python" => Self::Python,
            "rs" | "rust" => Self::Rust,
            "tsx" => Self::Tsx,
            "ts" | "mts" | "cts" | "typescript" => Self::TypeScript,
            _ => return None,
        })
    }

    fn grammar(self) -> Option<&'static Grammar> {
        static LOADED: [OnceLock<Option<Grammar>>; Language::COUNT] = [const { OnceLock::new() }; Language::COUNT];
        LOADED[self as usize].get_or_init(|| self.compile()).as_ref()
    }

    fn compile(self) -> Option<Grammar> {
        let script = tree_sitter_javascript::HIGHLIGHT_QUERY;
        let types = tree_sitter_typescript::HIGHLIGHTS_QUERY;
        let (language, sources): (_, &[&str]) = match self {
            Self::Bash => (tree_sitter_bash::LANGUAGE, &[tree_sitter_bash::HIGHLIGHT_QUERY]),
            Self::Go => (tree_sitter_go::LANGUAGE, &[tree_sitter_go::HIGHLIGHTS_QUERY]),
            Self::JavaScript => (tree_sitter_javascript::LANGUAGE, &[script]),
            Self::Python => (tree_sitter_python::LANGUAGE, &[tree_sitter_python::HIGHLIGHTS_QUERY]),
            Self::Rust => (tree_sitter_rust::LANGUAGE, &[tree_sitter_rust::HIGHLIGHTS_QUERY]),
            Self::Tsx => (tree_sitter_typescript::LANGUAGE_TSX, &[script, types]),
            Self::TypeScript => (tree_sitter_typescript::LANGUAGE_TYPESCRIPT, &[script, types]),
        };
        let language = language.into();
        let query = Query::new(&language, &sources.join("\n")).ok()?;
        let syntaxes = query.capture_names().iter().map(|name| Syntax::of_capture(name)).collect();
        Some(Grammar { language, query, syntaxes })
    }
}

impl Syntax {
    fn of_capture(name: &str) -> Option<Self> {
        Some(match name.split('.').next()? {
            "keyword" => Self::Keyword,
            "string" => Self::String,
            "comment" => Self::Comment,
            "constant" | "number" | "escape" => Self::Constant,
            "function" => Self::Function,
            "type" | "constructor" => Self::Type,
            _ => return None,
        })
    }

    pub fn style(self, theme: &Theme) -> Style {
        match self {
            Self::Keyword => theme.keyword,
            Self::String => theme.string,
            Self::Comment => theme.comment,
            Self::Constant => theme.constant,
            Self::Function => theme.function,
            Self::Type => theme.type_name,
        }
    }
}

/// Each line's tokens, in order. The lines may begin and end anywhere in a file.
pub fn tokens(language: Language, lines: &[&str]) -> Vec<Vec<Token>> {
    lines.chunks(BLOCK_LINES).flat_map(|block| block_tokens(language, block)).collect()
}

/// A whole text in its colours, with its line ends.
pub fn spans(language: Language, code: &str, theme: &Theme) -> Vec<Span<'static>> {
    let lines: Vec<&str> = code.lines().collect();
    let mut spans = Vec::new();
    for (line, tokens) in lines.iter().zip(tokens(language, &lines)) {
        let mut done = 0;
        for Token { bytes, syntax } in tokens {
            spans.push(Span::raw(line[done..bytes.start].to_owned()));
            done = bytes.end;
            spans.push(Span::styled(line[bytes].to_owned(), syntax.style(theme)));
        }
        spans.push(Span::raw(format!("{}\n", &line[done..])));
    }
    spans
}

fn block_tokens(language: Language, lines: &[&str]) -> Vec<Vec<Token>> {
    let lines: Vec<&str> = lines.iter().map(|line| if line.len() > LONGEST_LINE { "" } else { *line }).collect();
    let source = lines.join("\n") + "\n";
    let mut of_byte = vec![None; source.len()];
    if let Some(grammar) = language.grammar()
        && let Some(tree) = parse(grammar, &source)
    {
        // Captures come by their start, so an inner one is painted over the one around it.
        let mut cursor = QueryCursor::new();
        let mut captures = cursor.captures(&grammar.query, tree.root_node(), source.as_bytes());
        while let Some((found, index)) = captures.next() {
            let capture = found.captures()[*index];
            if let Some(syntax) = grammar.syntaxes[capture.index as usize]
                && let Some(bytes) = of_byte.get_mut(capture.node.byte_range())
            {
                bytes.fill(Some(syntax));
            }
        }
    }
    let mut all = Vec::with_capacity(lines.len());
    let mut start = 0;
    for line in lines {
        all.push(line_tokens(line, &of_byte[start..]));
        start += line.len() + 1;
    }
    all
}

fn line_tokens(line: &str, of_byte: &[Option<Syntax>]) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    for (at, character) in line.char_indices() {
        let Some(syntax) = of_byte[at] else { continue };
        let end = at + character.len_utf8();
        match tokens.last_mut() {
            Some(last) if last.syntax == syntax && last.bytes.end == at => last.bytes.end = end,
            _ => tokens.push(Token { bytes: at..end, syntax }),
        }
    }
    tokens
}

fn parse(grammar: &Grammar, source: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&grammar.language).ok()?;
    let mut reports = 0;
    let mut progress = |_: &ParseState| {
        reports += 1;
        if reports > MOST_REPORTS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let mut read = |at: usize, _| source.as_bytes().get(at..).unwrap_or_default();
    parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut progress)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_language_colours_a_piece_from_the_middle_of_a_file() {
        for (path, comment) in [
            ("a.sh", "# é"),
            ("a.go", "// é"),
            ("a.js", "// é"),
            ("a.py", "# é"),
            ("a.rs", "// é"),
            ("a.tsx", "// é"),
            ("a.ts", "// é"),
        ] {
            let found = tokens(Language::of_path(path).unwrap(), &[comment, "x = \"né\";", "}"]);
            assert_eq!(found[0], [Token { bytes: 0..comment.len(), syntax: Syntax::Comment }], "{path}");
            assert!(found[1].contains(&Token { bytes: 4..9, syntax: Syntax::String }), "{path}");
        }
    }

    #[test]
    fn a_very_long_line_stays_plain_and_whole() {
        let code = format!("{}\nlet a = 1;\n", "let b = 2; ".repeat(1_000));
        let theme = Theme::terminal();
        let spans = spans(Language::Rust, &code, &theme);
        assert_eq!(spans.iter().map(|span| &*span.content).collect::<String>(), code);
        assert_eq!(spans.iter().filter(|span| span.style == theme.keyword).count(), 1);
    }
}
