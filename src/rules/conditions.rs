//! Sifts a rule's patterns, globs and scope. A part that cannot work costs only itself, unless nothing is left to fire.

use super::engine::Triggers;
use super::fields::Fields;
use super::front_matter::Fault;
use super::globs::Globs;
use super::scope::{self, Scope};
use super::{ast, pattern};

pub struct Conditions {
    pub triggers: Triggers,
    /// Any edit or write to these paths matches.
    pub guards: Option<Globs>,
    pub scope: Scope,
    pub globs: Option<Globs>,
}

impl Conditions {
    /// `flaws` gets the parts that are left out. The error is the one that leaves nothing.
    pub fn read(fields: &Fields<'_>, is_instructions: bool, flaws: &mut Vec<Fault>) -> Result<Self, Fault> {
        let key = if fields.list("condition")?.1.is_empty() { "ttsrtrigger" } else { "condition" };
        let (line, conditions) = fields.list(key)?;
        let (written_guards, written_regexes): (Vec<String>, Vec<String>) =
            conditions.into_iter().partition(|condition| scope::is_path_guard(condition));
        let guards =
            Globs::of(&sift(&written_guards, line, Globs::check, flaws), false).map_err(|cause| (line, cause))?;

        let (scope_line, tokens) = fields.list("scope")?;
        let tokens = scope::split(&tokens);
        let mut scope = Scope::default();
        if tokens.is_empty() && written_guards.is_empty() {
            scope = Scope::usual();
        }
        if let Some(guards) = &guards {
            scope.add_writes(guards);
        }
        flaws.extend(scope.add_tokens(&tokens).into_iter().map(|cause| (scope_line, cause)));
        if scope.is_empty() {
            return Err(last_of(flaws));
        }

        let globs = read_globs(fields, is_instructions, &scope, flaws)?;
        let regexes = sift(&written_regexes, line, pattern::check, flaws);
        let (ast_line, written_ast) = fields.list("astcondition")?;
        let ast = sift_ast(&written_ast, ast_line, &scope, globs.as_ref(), flaws);
        let has_only_guards = written_regexes.is_empty() && !written_guards.is_empty();
        // Beside a regex, even a bad one, a glob only says where to look.
        let guards = if has_only_guards { guards } else { None };
        let only_asks = fields.text("question")?.is_some() && written_ast.is_empty() && !has_only_guards;
        if regexes.is_empty() && ast.is_empty() && guards.is_none() && !only_asks {
            return Err(last_of(flaws));
        }
        Ok(Self { triggers: Triggers { regexes, ast }, guards, scope, globs })
    }
}

fn sift(
    written: &[String],
    line: usize,
    check: impl Fn(&str) -> Result<(), String>,
    flaws: &mut Vec<Fault>,
) -> Vec<String> {
    let mut sound = Vec::new();
    for text in written {
        match check(text) {
            Ok(()) => sound.push(text.clone()),
            Err(cause) => flaws.push((line, cause)),
        }
    }
    sound
}

fn last_of(flaws: &mut Vec<Fault>) -> Fault {
    flaws.pop().unwrap_or_else(|| (1, "nothing in it can fire".to_owned()))
}

fn read_globs(
    fields: &Fields<'_>,
    is_instructions: bool,
    scope: &Scope,
    flaws: &mut Vec<Fault>,
) -> Result<Option<Globs>, Fault> {
    let (line, values) = fields.list(if is_instructions { "applyto" } else { "globs" })?;
    let written = scope::split(&values);
    let applies_to_all = is_instructions && written.iter().any(|glob| ["*", "**", "**/*"].contains(&glob.as_str()));
    if written.is_empty() || applies_to_all {
        return Ok(None);
    }
    if !scope.has_paths() {
        return Err((line, "`globs` needs a path, but nothing in the scope has one".to_owned()));
    }
    let sound = sift(&written, line, Globs::check, flaws);
    let includes = |globs: &[String]| globs.iter().any(|glob| !glob.starts_with('!'));
    // With no glob left to narrow it, the rule would fire everywhere.
    if sound.is_empty() || (includes(&written) && !includes(&sound)) {
        return Err(last_of(flaws));
    }
    Globs::of(&sound, false).map_err(|cause| (line, cause))
}

/// Keeps the patterns that can match in some file that the rule sees.
fn sift_ast(
    written: &[String],
    line: usize,
    scope: &Scope,
    globs: Option<&Globs>,
    flaws: &mut Vec<Fault>,
) -> Vec<String> {
    if written.is_empty() {
        return Vec::new();
    }
    if !scope.has_writes() {
        flaws.push((line, "`astCondition` needs edits or writes in the scope".to_owned()));
        return Vec::new();
    }
    let endings = match (scope.written_endings(), globs.and_then(Globs::endings)) {
        (Some(of_scope), Some(of_globs)) => Some(&of_scope & &of_globs),
        (of_scope, of_globs) => of_scope.or(of_globs),
    };
    let Some(endings) = endings else { return sift(written, line, ast::check, flaws) };
    if endings.is_empty() {
        flaws.push((line, "no file fits both `scope` and `globs`".to_owned()));
        return Vec::new();
    }
    let (known, unknown): (Vec<String>, Vec<String>) = endings.into_iter().partition(|ending| ast::reads(ending));
    if !unknown.is_empty() {
        flaws.push((line, ast::cannot_read(&unknown)));
    }
    if known.is_empty() {
        return Vec::new();
    }
    sift(written, line, |pattern| ast::check_for(pattern, &known), flaws)
}
