//! ast-grep conditions, in the language that a file's ending names.

use std::ops::Range;

use ast_grep_core::tree_sitter::{LanguageExt, StrDoc};
use ast_grep_core::{AstGrep, Pattern};
use ast_grep_language::SupportLang::{self, Go, JavaScript, Python, Rust, Tsx, TypeScript};

const LONGEST: usize = 2_000;

fn language_of(path: &str) -> Option<SupportLang> {
    match path.rsplit_once('.')?.1 {
        "rs" => Some(Rust),
        "ts" | "mts" | "cts" => Some(TypeScript),
        "tsx" => Some(Tsx),
        "js" | "jsx" | "mjs" | "cjs" => Some(JavaScript),
        "py" | "pyi" => Some(Python),
        "go" => Some(Go),
        _ => None,
    }
}

pub fn check(pattern: &str) -> Result<(), String> {
    let parses = |language| compile(pattern, language).is_some();
    if pattern.len() <= LONGEST && [Rust, TypeScript, Tsx, Python, Go].into_iter().any(parses) {
        return Ok(());
    }
    Err(format!(
        "`{}` is not one piece of Rust, TypeScript, JavaScript, Python or Go",
        crate::sys::text::excerpt(pattern, 60)
    ))
}

fn compile(pattern: &str, language: SupportLang) -> Option<Pattern> {
    // Alone, Go reads `fmt.Println(x)` as a conversion to a type.
    let as_call = || Pattern::contextual(&format!("func _() {{ {pattern} }}"), "call_expression", Go).ok();
    let is_call =
        language == Go && pattern.ends_with(')') && !pattern.split('(').next().unwrap_or_default().contains(' ');
    is_call
        .then(as_call)
        .flatten()
        .or_else(|| Pattern::try_new(pattern, language).ok())
        .filter(|pattern| !pattern.has_error())
}

pub struct Tree(AstGrep<StrDoc<SupportLang>>);

impl Tree {
    pub fn parse(path: &str, code: &str) -> Option<Self> {
        Some(Self(language_of(path)?.ast_grep(code)))
    }

    pub fn find(&self, pattern: &str) -> Option<Range<usize>> {
        Some(self.0.root().find(compile(pattern, *self.0.lang())?)?.range())
    }
}
