//! Where a rule applies: the grammar of `scope`, and globs on paths and on agent types.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::front_matter::end_of_item;

use crate::sys::text::{excerpt, likely_spelling};

/// Claude Code's tools, by the names of `family`. MCP tools are known by their prefix.
const TOOLS: &str = "agent askuserquestion bash croncreate crondelete cronlist edit enterplanmode enterworktree eval exitplanmode \
    exitworktree glob grep listmcpresourcestool lsp monitor multiedit notebookedit powershell pushnotification read readmcpresourcetool \
    remotetrigger schedulewakeup sendmessage skill taskcreate taskget tasklist taskoutput taskstop taskupdate todowrite toolsearch \
    webfetch websearch workflow write";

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
        _ if name.starts_with("mcp__") => name,
        plain => plain.to_owned(),
    }
}

pub fn check_tool(tool: &str) -> Result<(), String> {
    let name = family(tool);
    if name.starts_with("mcp__") || TOOLS.split_whitespace().any(|known| known == name) {
        return Ok(());
    }
    let advice = likely_spelling(&name, TOOLS.split_whitespace().chain(["text", "thinking"]))
        .map(|likely| format!("; did you mean `{likely}`?"));
    Err(format!("Claude Code has no tool `{}`{}", excerpt(tool, 40), advice.unwrap_or_default()))
}

pub fn is_edit(family: &str) -> bool {
    matches!(family, "edit" | "multiedit" | "notebookedit")
}

#[derive(Debug, PartialEq)]
pub struct Scope {
    text: bool,
    thinking: bool,
    /// A tool's family, or any tool; and a glob on its path.
    tools: Vec<(Option<String>, Option<Globs>)>,
}

impl Scope {
    pub fn parse(values: &[String]) -> Result<Self, String> {
        let tokens = split(values);
        if tokens.is_empty() {
            return Ok(Self { text: true, thinking: false, tools: vec![(None, None)] });
        }
        let mut scope = Self { text: false, thinking: false, tools: Vec::new() };
        for token in &tokens {
            let (name, glob) = match token.split_once('(') {
                Some((name, rest)) => (
                    name,
                    Some(rest.strip_suffix(')').ok_or_else(|| format!("`{}` lacks its `)`", excerpt(token, 60)))?),
                ),
                None => (token.as_str(), None),
            };
            let name = name.to_lowercase().replace(' ', "");
            let globs = Globs::of(&split(&glob.map(str::to_owned).into_iter().collect::<Vec<_>>()), false)?;
            match name.strip_prefix("tool:").or(name.strip_prefix("toolcall:")).unwrap_or(&name) {
                "text" if name == "text" => scope.text = true,
                "thinking" if name == "thinking" => scope.thinking = true,
                "tool" | "toolcall" | "*" => scope.tools.push((None, globs)),
                tool => scope.tools.push((Some(family(tool)), globs)),
            }
        }
        let mut unknown: Vec<String> =
            scope.tools.iter().filter_map(|(name, _)| check_tool(name.as_deref()?).err()).collect();
        // Beside a token that can fire, a tool that only another harness has does no harm.
        if unknown.len() == tokens.len() {
            return Err(unknown.swap_remove(0));
        }
        Ok(scope)
    }

    pub fn has_tools(&self) -> bool {
        !self.tools.is_empty()
    }

    pub fn has_prose(&self) -> bool {
        self.text || self.thinking
    }

    pub fn has_writes(&self) -> bool {
        self.tools.iter().any(|(name, _)| name.as_deref().is_none_or(|name| name == "write" || is_edit(name)))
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

/// One that begins with `!` excludes.
#[derive(Debug)]
pub struct Globs {
    written: Vec<String>,
    include: GlobSet,
    exclude: GlobSet,
}

impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

impl Globs {
    /// `None` for an empty list.
    pub fn of(written: &[String], any_case: bool) -> Result<Option<Self>, String> {
        let [mut include, mut exclude] = [GlobSetBuilder::new(), GlobSetBuilder::new()];
        for text in written {
            if text.len() > 1_000 {
                return Err("a glob may have at most 1,000 bytes".to_owned());
            }
            let (set, text) = text.strip_prefix('!').map_or((&mut include, text.as_str()), |rest| (&mut exclude, rest));
            let text = text.strip_prefix("./").unwrap_or(text);
            let text = if text.ends_with('/') { format!("{text}**") } else { text.to_owned() };
            let glob = GlobBuilder::new(&text)
                .literal_separator(true)
                .case_insensitive(any_case)
                .empty_alternates(true)
                .build();
            set.add(glob.map_err(|error| format!("bad glob `{}`: {}", excerpt(&text, 60), error.kind()))?);
        }
        let build = |set: GlobSetBuilder| set.build().map_err(|error| error.to_string());
        Ok(Some(Self { written: written.to_vec(), include: build(include)?, exclude: build(exclude)? })
            .filter(|_| !written.is_empty()))
    }

    /// Whether any spelling of a path is included, and none excluded.
    pub fn admit(&self, forms: &[String]) -> bool {
        forms.iter().any(|form| self.include.is_empty() || self.include.is_match(form))
            && !forms.iter().any(|form| self.exclude.is_match(form))
    }
}
