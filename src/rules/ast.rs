//! ast-grep conditions, in the language that a file's ending names.

use std::ops::Range;

use ast_grep_core::tree_sitter::{LanguageExt, StrDoc};
use ast_grep_core::{AstGrep, Pattern};
use ast_grep_language::SupportLang::{self, Go, JavaScript, Python, Rust, Tsx, TypeScript};

use crate::sys::text::excerpt;

const LONGEST: usize = 2_000;
const LANGUAGES: &str = "Rust, TypeScript, JavaScript, Python or Go";

fn language_of(ending: &str) -> Option<SupportLang> {
    match ending {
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
    Err(format!("`{}` is not one piece of {LANGUAGES}", excerpt(pattern, 60)))
}

pub fn reads(ending: &str) -> bool {
    language_of(ending).is_some()
}

pub fn cannot_read(endings: &[String]) -> String {
    format!("`astCondition` cannot read {} files, only {LANGUAGES}", listed(endings))
}

/// As `check`, for a rule that sees only files with these endings.
pub fn check_for(pattern: &str, endings: &[String]) -> Result<(), String> {
    let mut languages = endings.iter().filter_map(|ending| language_of(ending));
    if pattern.len() <= LONGEST && languages.any(|language| compile(pattern, language).is_some()) {
        return Ok(());
    }
    Err(format!("`{}` is not one piece of the code in {} files", excerpt(pattern, 60), listed(endings)))
}

fn listed(endings: &[String]) -> String {
    excerpt(&format!(".{}", endings.join(", .")), 60)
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
        Some(Self(language_of(path.rsplit_once('.')?.1)?.ast_grep(code)))
    }

    pub fn find(&self, pattern: &str) -> Option<Range<usize>> {
        Some(self.0.root().find(compile(pattern, *self.0.lang())?)?.range())
    }
}
