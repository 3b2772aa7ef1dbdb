//! Where a rule applies: the grammar of `scope`, and the names of tools.

use std::collections::BTreeSet;

use super::front_matter::end_of_item;
use super::globs::Globs;
use crate::sys::text::{excerpt, likely_spelling};

/// Claude Code's tools, by the names of `family`. MCP tools are known by their prefix.
const TOOLS: &str = "agent askuserquestion bash croncreate crondelete cronlist edit enterplanmode enterworktree eval exitplanmode \
    exitworktree glob grep listmcpresourcestool lsp monitor multiedit notebookedit powershell pushnotification read readmcpresourcetool \
    remotetrigger schedulewakeup sendmessage skill taskcreate taskget tasklist taskoutput taskstop taskupdate todowrite toolsearch \
    webfetch websearch workflow write";

/// Those whose calls can name a path.
const TOOLS_WITH_PATHS: [&str; 8] =
    ["edit", "enterworktree", "glob", "grep", "multiedit", "notebookedit", "read", "write"];

/// A tool's name in lower case, with the names of other harnesses and older versions turned into Claude Code's.
pub fn family(tool: &str) -> String {
    let name = tool.to_lowercase();
    match name.replace(['_', '-'], "").as_str() {
        "shell" | "sh" | "exec" | "runcommand" | "runterminalcmd" => "bash".to_owned(),
        "astedit" | "applypatch" | "patch" | "editfile" | "strreplace" => "edit".to_owned(),
        "writefile" | "createfile" => "write".to_owned(),
        "readfile" => "read".to_owned(),
        "notebook" => "notebookedit".to_owned(),
        "find" => "glob".to_owned(),
        "search" | "astgrep" => "grep".to_owned(),
        "fetch" => "webfetch".to_owned(),
        "task" => "agent".to_owned(),
        "ask" => "askuserquestion".to_owned(),
        "todo" => "todowrite".to_owned(),
        _ if name.ends_with("__eval") => "eval".to_owned(),
        // oh-my-pi has one `_` between the server and the tool, where Claude Code has two.
        _ if let Some(rest) = name.strip_prefix("mcp__") => {
            format!("mcp__{}", rest.replace('-', "_").replace("__", "_"))
        }
        plain => plain.to_owned(),
    }
}

pub fn check_tool(tool: &str) -> Result<(), String> {
    let name = family(tool);
    if let Some(rest) = name.strip_prefix("mcp__") {
        let is_whole = rest.trim_matches('_').contains('_') && rest.chars().all(|c| c.is_alphanumeric() || c == '_');
        let cause = format!("`{}` names no one tool; write `mcp__SERVER__TOOL`", excerpt(tool, 60));
        return if is_whole { Ok(()) } else { Err(cause) };
    }
    if TOOLS.split_whitespace().any(|known| known == name) {
        return Ok(());
    }
    let advice = likely_spelling(&name, TOOLS.split_whitespace().chain(["text", "thinking"]))
        .map(|likely| format!("; did you mean `{likely}`?"));
    Err(format!("Claude Code has no tool `{}`{}", excerpt(tool, 40), advice.unwrap_or_default()))
}

/// A name that is not one slip away from any of ours is taken for another harness's tool.
fn is_foreign(family: &str) -> bool {
    let mut known = TOOLS.split_whitespace().chain(["text", "thinking", "tool"]);
    let is_word = !family.is_empty() && family.chars().all(char::is_alphanumeric);
    is_word && known.all(|name| strsim::damerau_levenshtein(name, family) > 1)
}

fn takes_path(family: &str) -> bool {
    family.starts_with("mcp__") || TOOLS_WITH_PATHS.contains(&family)
}

fn is_writing(name: Option<&str>) -> bool {
    name.is_none_or(|name| name == "write" || is_edit(name))
}

/// Why a token can match nothing.
struct Unusable {
    cause: String,
    is_foreign: bool,
}

impl From<String> for Unusable {
    fn from(cause: String) -> Self {
        Self { cause, is_foreign: false }
    }
}

pub fn is_edit(family: &str) -> bool {
    matches!(family, "edit" | "multiedit" | "notebookedit")
}

#[derive(Debug, Default, PartialEq)]
pub struct Scope {
    text: bool,
    thinking: bool,
    /// A tool's family, or any tool; and a glob on its path.
    tools: Vec<(Option<String>, Option<Globs>)>,
}

impl Scope {
    /// That of a rule which names none.
    pub fn usual() -> Self {
        Self { text: true, thinking: false, tools: vec![(None, None)] }
    }

    pub fn add_writes(&mut self, globs: &Globs) {
        self.tools.extend(["edit", "write"].map(|tool| (Some(tool.to_owned()), Some(globs.clone()))));
    }

    /// Returns what is to be said of the tokens that can match nothing.
    pub fn add_tokens(&mut self, tokens: &[String]) -> Vec<String> {
        let mut unusable = Vec::new();
        for token in tokens {
            if let Err(why) = self.add_token(token) {
                unusable.push(why);
            }
        }
        // Beside a token that can fire, a tool that only another harness has does no harm.
        unusable.into_iter().filter(|why| !why.is_foreign || self.is_empty()).map(|why| why.cause).collect()
    }

    fn add_token(&mut self, token: &str) -> Result<(), Unusable> {
        let (name, glob) = match token.split_once('(') {
            Some((name, rest)) => {
                (name, rest.strip_suffix(')').ok_or_else(|| format!("`{}` lacks its `)`", excerpt(token, 60)))?)
            }
            None => (token, ""),
        };
        let name = name.to_lowercase().replace(' ', "");
        let globs = Globs::of(&split(&[glob.to_owned()]), false)?;
        match name.strip_prefix("tool:").or(name.strip_prefix("toolcall:")).unwrap_or(&name) {
            "text" if name == "text" => self.text = true,
            "thinking" if name == "thinking" => self.thinking = true,
            "tool" | "toolcall" | "*" => self.tools.push((None, globs)),
            tool => {
                let family = family(tool);
                check_tool(tool).map_err(|cause| Unusable { cause, is_foreign: is_foreign(&family) })?;
                if globs.is_some() && !takes_path(&family) {
                    return Err(format!("`{}` matches no call, as `{family}` takes no path", excerpt(token, 60)).into());
                }
                self.tools.push((Some(family), globs));
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.tools.is_empty() && !self.has_prose()
    }

    pub fn has_paths(&self) -> bool {
        self.tools.iter().any(|(name, _)| name.as_deref().is_none_or(takes_path))
    }

    /// The endings of the files whose edits and writes it takes in, or `None` if it leaves them open.
    pub fn written_endings(&self) -> Option<BTreeSet<String>> {
        let mut endings = BTreeSet::new();
        for (_, globs) in self.tools.iter().filter(|(name, _)| is_writing(name.as_deref())) {
            endings.extend(globs.as_ref()?.endings()?);
        }
        Some(endings)
    }

    pub fn has_prose(&self) -> bool {
        self.text || self.thinking
    }

    pub fn has_writes(&self) -> bool {
        self.tools.iter().any(|(name, _)| is_writing(name.as_deref()))
    }

    pub fn has_text(&self) -> bool {
        self.text
    }

    pub fn has_thinking(&self) -> bool {
        self.thinking
    }

    /// Whether it takes in a call of this family of tools, given the spellings of the call's path.
    pub fn has_call(&self, family: &str, forms: &[String]) -> bool {
        self.globs_for(family).any(|globs| globs.is_none_or(|globs| globs.admit(forms)))
    }

    /// One item for each token that names this family of tools.
    pub fn globs_for(&self, tool: &str) -> impl Iterator<Item = Option<&Globs>> {
        let names_it = move |name: &String| name == tool || (name == "edit" && is_edit(tool));
        self.tools.iter().filter(move |(name, _)| name.as_ref().is_none_or(names_it)).map(|(_, globs)| globs.as_ref())
    }
}

/// Splits at commas outside brackets, braces and quotes.
pub fn split(values: &[String]) -> Vec<String> {
    let mut tokens = Vec::new();
    for mut rest in values.iter().map(|value| value.trim()) {
        while !rest.is_empty() {
            let quoted = ['"', '\''].into_iter().find_map(|quote| rest.strip_prefix(quote)?.split_once(quote));
            let (token, after) = quoted.unwrap_or_else(|| rest.split_at(end_of_item(rest, &[','])));
            tokens.extend(Some(token.trim().to_owned()).filter(|token| !token.is_empty()));
            rest = after.trim_start().trim_start_matches(',').trim_start();
        }
    }
    tokens
}

pub fn is_path_guard(condition: &str) -> bool {
    let is_extension = condition.strip_prefix("*.").is_some_and(|rest| !rest.is_empty());
    !condition.contains(['\\', '^', '$', '+', '|', '(', ')', ' '])
        && condition.contains(['*', '?', '[', ']', '{', '}'])
        && (condition.contains('/') || is_extension)
}
