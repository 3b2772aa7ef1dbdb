//! Syntax colour, from the grammars that bat and delta use. Each is loaded when its first line is coloured.

use std::ops::Range;
use std::sync::LazyLock;

use ratatui::style::Style;
use ratatui::text::Span;
use two_face::re_exports::syntect::easy::ScopeRangeIterator;
use two_face::re_exports::syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

use super::theme::Theme;

/// In bytes. A longer line is data or minified code, and stays plain.
pub const LONGEST_LINE: usize = 400;
/// Of one block of code in an answer.
const MOST_LINES: usize = 300;

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// The first that fits a scope decides. `None` keeps it plain.
static SCOPES: LazyLock<Vec<(Scope, Option<Syntax>)>> = LazyLock::new(|| {
    let groups = [
        ("comment markup.quote", Some(Syntax::Comment)),
        ("keyword.operator.word", Some(Syntax::Keyword)),
        ("keyword.operator meta.interpolation meta.template.expression string.unquoted.plain", None),
        (
            "entity.name.tag meta.mapping.key entity.other.attribute-name support.type.property-name",
            Some(Syntax::Function),
        ),
        (
            "entity.name.function support.function variable.function support.macro markup.underline.link",
            Some(Syntax::Function),
        ),
        ("keyword storage markup.heading entity.name.section entity.name.table", Some(Syntax::Keyword)),
        ("string markup.raw", Some(Syntax::String)),
        ("constant support.constant variable.language markup.bold markup.italic", Some(Syntax::Constant)),
        ("entity.name support.type support.class entity.other.inherited-class", Some(Syntax::Type)),
    ];
    let scopes = |(names, syntax): (&'static str, _)| {
        names.split(' ').filter_map(move |name| Some((Scope::new(name).ok()?, syntax)))
    };
    groups.into_iter().flat_map(scopes).collect()
});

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

/// Colours lines one after another. They may begin anywhere in a file.
#[derive(Clone)]
pub struct Highlighter {
    parser: ParseState,
    scopes: ScopeStack,
}

impl Highlighter {
    pub fn for_path(path: &str) -> Option<Self> {
        let name = path.rsplit('/').next()?;
        // A grammar's "extensions" include whole names, such as `Makefile`.
        let by_name = GRAMMARS.find_syntax_by_extension(name);
        by_name.or_else(|| GRAMMARS.find_syntax_by_extension(name.rsplit_once('.')?.1)).map(Self::new)
    }

    /// By the word after a code fence.
    pub fn named(name: &str) -> Option<Self> {
        let name = match name {
            "" => return None,
            "shell" | "console" => "sh",
            "csharp" => "cs",
            "golang" => "go",
            other => other,
        };
        GRAMMARS.find_syntax_by_token(name).map(Self::new)
    }

    fn new(grammar: &SyntaxReference) -> Self {
        Self { parser: ParseState::new(grammar), scopes: ScopeStack::new() }
    }

    pub fn line(&mut self, line: &str) -> Vec<Token> {
        let ended = format!("{}\n", if line.len() > LONGEST_LINE { "" } else { line });
        let steps = self.parser.parse_line(&ended, &GRAMMARS).unwrap_or_default();
        let mut tokens: Vec<Token> = Vec::new();
        for (bytes, step) in ScopeRangeIterator::new(&steps, &ended) {
            let _ = self.scopes.apply(step);
            let bytes = bytes.start..bytes.end.min(ended.len() - 1);
            let Some(syntax) = self.syntax().filter(|_| !bytes.is_empty()) else { continue };
            match tokens.last_mut() {
                Some(last) if last.syntax == syntax && last.bytes.end == bytes.start => last.bytes.end = bytes.end,
                _ => tokens.push(Token { bytes, syntax }),
            }
        }
        tokens
    }

    /// By the innermost scope that is known.
    fn syntax(&self) -> Option<Syntax> {
        let known = |scope: &Scope| SCOPES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
        self.scopes.as_slice().iter().rev().find_map(known)?.1
    }

    /// A whole text in its colours, with its line ends.
    pub fn spans(mut self, code: &str, theme: &Theme) -> Vec<Span<'static>> {
        let mut spans = Vec::new();
        for (index, line) in code.lines().enumerate() {
            let mut done = 0;
            for Token { bytes, syntax } in if index < MOST_LINES { self.line(line) } else { Vec::new() } {
                spans.push(Span::raw(line[done..bytes.start].to_owned()));
                done = bytes.end;
                spans.push(Span::styled(line[bytes].to_owned(), syntax.style(theme)));
            }
            spans.push(Span::raw(format!("{}\n", &line[done..])));
        }
        spans
    }
}

impl Syntax {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_common_languages_colour_a_piece_from_the_middle_of_a_file() {
        let comments = [
            ("sh py rb yml toml", "# é"),
            ("go js ts tsx rs cs swift java kt c cpp", "// é"),
            ("sql", "-- é"),
            ("css", "/* é */"),
        ];
        for (extensions, comment) in comments {
            for extension in extensions.split(' ') {
                let found = Highlighter::for_path(&format!("src/a.{extension}")).expect(extension).line(comment);
                assert_eq!(found, [Token { bytes: 0..comment.len(), syntax: Syntax::Comment }], "{extension}");
            }
        }
        assert_eq!(Highlighter::for_path("README.md").unwrap().line("# Title")[0].syntax, Syntax::Keyword);
        assert!(Highlighter::for_path("a/Dockerfile").is_some() && Highlighter::for_path("a.unknown").is_none());
    }

    #[test]
    fn a_very_long_line_stays_plain_and_whole() {
        let code = format!("{}\nlet a = 1;\n", "let b = 2; ".repeat(1_000));
        let theme = Theme::terminal();
        let spans = Highlighter::named("rust").unwrap().spans(&code, &theme);
        assert_eq!(spans.iter().map(|span| &*span.content).collect::<String>(), code);
        assert_eq!(spans.iter().filter(|span| span.style == theme.keyword).count(), 1);
    }
}
