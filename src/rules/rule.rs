//! One rule: what its keys mean, and why it cannot fire if it cannot.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::conditions::Conditions;
use super::engine::Triggers;
use super::fields::Fields;
use super::front_matter::{self, Fault};
use super::globs::Globs;
use super::scope::{self, Scope};
use super::subject::{Source, Subject};
use super::{Action, places};
use crate::sys::text::{decode_file, excerpt};

/// The tools whose arguments can be matched while they stream.
const LONG_CALLS: [&str; 4] = ["Write", "Edit", "NotebookEdit", "Bash"];
const LARGEST_FILE_KIB: u64 = 256;
const FLAWS_TOLD: usize = 5;
const TRIGGERS: [&str; 4] = ["condition", "ttsrtrigger", "astcondition", "question"];

#[derive(Debug, PartialEq)]
pub struct Rule {
    pub name: String,
    pub path: PathBuf,
    pub description: Option<String>,
    pub body: String,
    pub enabled: bool,
    /// The error has the file, the line and the cause.
    pub logic: Result<Logic, String>,
    /// The parts that cannot work and are left out, each with its line.
    flaws: Vec<Fault>,
}

#[derive(Debug, PartialEq)]
pub struct Logic {
    pub(super) triggers: Triggers,
    guards: Option<Globs>,
    scope: Scope,
    globs: Option<Globs>,
    agents: Option<Globs>,
    denies: bool,
    interrupts_prose: bool,
    repeat: Option<Repeat>,
    pub question: Option<String>,
    pub threshold: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeat {
    Always,
    Once,
    AfterTurns(u32),
}

impl Repeat {
    /// `last` is the turn in which the rule last fired.
    pub fn allows(self, last: Option<u32>, turn: u32) -> bool {
        match (self, last) {
            (Self::Always, _) | (_, None) => true,
            (Self::Once, _) => false,
            (Self::AfterTurns(gap), Some(last)) => turn.saturating_sub(last) >= gap,
        }
    }
}

impl Rule {
    /// `None` for plain guidance, which has no trigger.
    pub fn read(name: &str, path: &Path) -> Option<Self> {
        match read_small(path) {
            Ok(bytes) => Self::parse(name, path, &decode_file(&bytes?)),
            Err(cause) => Some(Self::blank(name, path).refused(&cause)),
        }
    }

    fn blank(name: &str, path: &Path) -> Self {
        Self {
            name: excerpt(name, 100),
            path: path.to_owned(),
            description: None,
            body: String::new(),
            enabled: true,
            logic: Err(String::new()),
            flaws: Vec::new(),
        }
    }

    pub fn refused(self, cause: &str) -> Self {
        Self { logic: Err(format!("{}: {cause}", self.path.display())), ..self }
    }

    /// All that is wrong with it. A rule with a fault still fires as far as it can, if it has its `logic`.
    pub fn fault(&self) -> Option<String> {
        let mut parts: Vec<String> = self.logic.as_ref().err().cloned().into_iter().collect();
        for (line, cause) in self.flaws.iter().take(FLAWS_TOLD) {
            let place =
                if parts.is_empty() { format!("{}:{line}", self.path.display()) } else { format!("line {line}") };
            parts.push(format!("{place}: {cause}"));
        }
        if self.flaws.len() > FLAWS_TOLD {
            parts.push(format!("and {} more", self.flaws.len() - FLAWS_TOLD));
        }
        if self.logic.is_ok() && !parts.is_empty() {
            parts.push("its other parts can fire".to_owned());
        }
        if parts.is_empty() { None } else { Some(parts.join("; ")) }
    }

    pub fn parse(name: &str, path: &Path, source: &str) -> Option<Self> {
        let mut rule = Self::blank(name, path);
        let logic = match front_matter::parse(source) {
            Ok((fields, body)) => {
                rule.body = body;
                rule.take(&Fields(&fields)).transpose()?
            }
            Err(fault) if is_meant_as_rule(source) => Err(fault),
            Err(_) => return None,
        };
        rule.logic = logic.map_err(|(line, cause)| format!("{}:{line}: {cause}", path.display()));
        Some(rule)
    }

    fn take(&mut self, fields: &Fields<'_>) -> Result<Option<Logic>, Fault> {
        if TRIGGERS.into_iter().all(|key| fields.list(key).is_ok_and(|(_, values)| values.is_empty())) {
            return fields.misspelt_trigger().map_or(Ok(None), Err);
        }
        self.description = fields.text("description").ok().flatten().map(|text| excerpt(&text, 200));
        let flags = [
            ("true", true),
            ("yes", true),
            ("on", true),
            ("1", true),
            ("false", false),
            ("no", false),
            ("off", false),
            ("0", false),
        ];
        self.enabled = fields.choice("enabled", &flags)?.unwrap_or(true);
        let Conditions { triggers, guards, scope, globs } =
            Conditions::read(fields, places::is_instructions(&self.path), &mut self.flaws)?;
        let modes = [("always", true), ("tool-only", true), ("never", false), ("prose-only", false)];
        let on_prose = [("always", true), ("tool-only", false), ("never", false), ("prose-only", true)];
        let gap = fields.number("repeatgap", 0.0..=1e6)?.map(|gap| Repeat::AfterTurns(gap as u32));
        let logic = Logic {
            triggers,
            guards,
            scope,
            globs,
            agents: fields.parsed("agents", |agents| Globs::of(&scope::split(&agents), true))?,
            denies: fields.choice("interruptmode", &modes)?.unwrap_or(true),
            interrupts_prose: fields.choice("interruptmode", &on_prose)?.unwrap_or(true),
            repeat: fields
                .choice("repeatmode", &[("once", Repeat::Once), ("after-gap", gap.unwrap_or(Repeat::AfterTurns(10)))])?
                .or(gap),
            question: fields.text("question")?,
            threshold: fields.number("threshold", 0.0..=1.0)?.unwrap_or(0.7),
        };
        Ok(Some(logic))
    }

    /// What the model is told.
    pub fn words(&self, action: Action) -> String {
        let body = self.guidance();
        match action {
            Action::Deny => format!(
                "The project rule \"{}\" stopped this call. Follow the rule rather than work round it.\n\n{body}",
                self.name
            ),
            Action::Remind => {
                format!("The project rule \"{}\" applies to what you have just done.\n\n{body}", self.name)
            }
        }
    }

    /// For work that went on before the rule could see it.
    pub fn late_words(&self) -> String {
        format!(
            "The project rule \"{}\" could not check your work in time, and some of it breaks the rule. Put right what \
             has taken effect.\n\n{}",
            self.name,
            self.guidance()
        )
    }

    pub fn guidance(&self) -> &str {
        if self.body.is_empty() { self.description.as_deref().unwrap_or_default() } else { &self.body }
    }
}

/// Whether a file whose front matter cannot be read has to be reported, rather than taken for guidance.
fn is_meant_as_rule(source: &str) -> bool {
    // The trigger may be in the part that is missing.
    if front_matter::is_cut_off(source) {
        return true;
    }
    let has_front_matter = source.trim_start().starts_with("---");
    // In plain prose, "Question:" is only a word.
    let is_trigger = |key: &str| TRIGGERS.contains(&key) && (has_front_matter || key != "question");
    source.lines().take(40).filter_map(front_matter::split_key).any(|(key, _)| is_trigger(&key))
}

/// `None` for a folder, a pipe or a device, which could block for ever.
fn read_small(path: &Path) -> Result<Option<Vec<u8>>, String> {
    let unreadable = |error: std::io::Error| format!("cannot be read: {error}");
    if !path.metadata().map_err(unreadable)?.is_file() {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take((LARGEST_FILE_KIB << 10) + 1).read_to_end(&mut bytes))
        .map_err(unreadable)?;
    if bytes.len() as u64 > LARGEST_FILE_KIB << 10 {
        Err(format!("a rule file may have at most {LARGEST_FILE_KIB} KiB"))
    } else {
        Ok(Some(bytes))
    }
}

impl Logic {
    pub fn applies_to(&self, agent: &str) -> bool {
        self.agents.as_ref().is_none_or(|agents| agents.admit(&[agent.to_owned()]))
    }

    pub fn hears_prose(&self) -> bool {
        self.scope.has_prose() && self.globs.is_none() && (self.question.is_some() || !self.triggers.regexes.is_empty())
    }

    pub fn cuts_prose(&self) -> bool {
        self.interrupts_prose && self.question.is_none() && self.hears_prose()
    }

    /// An ast-grep pattern needs the whole text.
    pub fn cuts_calls(&self) -> bool {
        let has_trigger = self.guards.is_some() || !self.triggers.regexes.is_empty();
        self.denies
            && self.question.is_none()
            && has_trigger
            && LONG_CALLS.into_iter().any(|tool| self.hears_tool(tool))
    }

    /// Whether some call of this tool could fire the rule. A shell command can write files.
    pub fn hears_tool(&self, tool: &str) -> bool {
        let family = scope::family(tool);
        self.scope.globs_for(&family).next().is_some() || (family == "bash" && self.hears_tool("Write"))
    }

    /// Whether a file that a shell command has changed could fire the rule.
    pub fn hears_shell_edits(&self) -> bool {
        self.scope.globs_for("edit").chain(self.scope.globs_for("write")).next().is_some()
    }

    fn guards(&self, subject: &Subject, forms: &[String]) -> bool {
        subject.writes() && self.guards.as_ref().is_some_and(|guards| guards.admit(forms))
    }

    fn has_patterns(&self) -> bool {
        !self.triggers.regexes.is_empty() || !self.triggers.ast.is_empty()
    }

    pub(super) fn covers(&self, subject: &Subject, forms: &[String]) -> bool {
        let is_named = match subject.source {
            Source::Text => self.scope.has_text(),
            Source::Thinking => self.scope.has_thinking(),
            Source::Tool(_) | Source::Redirection => self.scope.has_call(&subject.family, forms),
            Source::ShellEdit => self.scope.has_call("edit", forms) || self.scope.has_call("write", forms),
        };
        let in_scope = is_named && (self.has_patterns() || self.guards.is_none());
        (in_scope || self.guards(subject, forms)) && self.globs.as_ref().is_none_or(|globs| globs.admit(forms))
    }

    /// A path guard, or a question with no condition in front of it.
    pub(super) fn needs_no_match(&self, subject: &Subject, forms: &[String]) -> bool {
        self.guards(subject, forms) || !self.has_patterns()
    }

    pub fn action_on(&self, subject: &Subject) -> Action {
        let is_call = matches!(subject.source, Source::Tool(_) | Source::Redirection);
        if self.denies && is_call && self.question.is_none() { Action::Deny } else { Action::Remind }
    }

    /// A shell command's edit cannot be denied, but a rule that would have denied it speaks as often as it denies.
    pub fn repeat_on(&self, subject: &Subject) -> Repeat {
        let would_deny = subject.source == Source::ShellEdit && self.denies && self.question.is_none();
        self.repeat(if would_deny { Action::Deny } else { self.action_on(subject) })
    }

    pub fn repeat(&self, action: Action) -> Repeat {
        self.repeat.unwrap_or(if action == Action::Deny { Repeat::Always } else { Repeat::Once })
    }
}
