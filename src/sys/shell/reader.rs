//! Turns the grammar's tree into commands.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::command::{Assignment, Command, Join, Kind, Redirection, Stream};
use super::outline;
use super::words::{Scope, Words, children};

/// Commands that are nested deeper than this are left out.
const DEEPEST: usize = 32;
/// Processor time for one line. The grammar's recovery from errors can take quadratic time.
const PATIENCE: Duration = Duration::from_secs(1);
/// The clock is read each time the grammar asks for this many bytes.
const CHUNK: usize = 4_096;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the shell command could not be parsed within a second")]
pub struct TooInvolved;

pub fn parse(source: &str) -> Result<Vec<Command>, TooInvolved> {
    let outline = outline::of(source);
    let tree = tree_of(&outline.code).ok_or(TooInvolved)?;
    let mut reader = Reader { source, words: Words::new(source), documents: outline.documents };
    Ok(reader.commands(vec![tree.root_node()], 0))
}

fn tree_of(code: &[u8]) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar is tested");
    let time_used = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
    let deadline = time_used() + PATIENCE;
    let is_late = || time_used() > deadline;
    let mut read =
        |at: usize, _| if is_late() { &[] } else { code.get(at..code.len().min(at + CHUNK)).unwrap_or_default() };
    let mut progress = |_: &ParseState| if is_late() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    let tree = parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut progress)));
    if is_late() { None } else { tree }
}

struct Reader<'a> {
    source: &'a str,
    words: Words<'a>,
    documents: HashMap<usize, String>,
}

fn compound_kind(node: Node<'_>) -> Option<Kind> {
    match node.kind() {
        "subshell" => Some(Kind::Subshell),
        "compound_statement" => Some(Kind::Block),
        "for_statement" | "c_style_for_statement" | "while_statement" => Some(Kind::Loop),
        "if_statement" | "case_statement" => Some(Kind::Branch),
        "function_definition" => Some(Kind::Function),
        "command_substitution" | "process_substitution" => Some(Kind::Substitution),
        _ => None,
    }
}

fn join_of(node: Node<'_>) -> Option<Join> {
    match node.kind() {
        "|" | "|&" => Some(Join::Pipe),
        "&&" => Some(Join::And),
        "||" => Some(Join::Or),
        "&" => Some(Join::Background),
        _ => None,
    }
}

impl Reader<'_> {
    /// The commands of one level. A long list is a deep tree, so this keeps its own stack.
    fn commands(&mut self, mut pending: Vec<Node<'_>>, depth: usize) -> Vec<Command> {
        let mut commands: Vec<Command> = Vec::new();
        pending.reverse();
        while let Some(node) = pending.pop() {
            if let Some(kind) = compound_kind(node) {
                commands.push(self.compound(node, kind, depth));
                continue;
            }
            match (node.kind(), commands.last_mut()) {
                ("command" | "declaration_command" | "unset_command" | "variable_assignments", _) => {
                    commands.push(self.simple(&children(node), depth))
                }
                ("variable_assignment", _) => commands.push(self.simple(&[node], depth)),
                ("test_command", _) => {
                    let words = self.words.text(node).split_whitespace().map(str::to_owned).collect();
                    commands.push(Command { words, inner: self.substitutions(&[node], depth), ..Command::default() });
                }
                ("redirected_statement", _) if node.child_by_field_name("body").is_none() => {
                    commands.push(self.simple(&children(node), depth))
                }
                // The grammar hangs a redirection on a whole list, but it belongs to the last command.
                ("file_redirect", Some(last)) => {
                    last.inner.extend(self.substitutions(&[node], depth));
                    self.redirect(node, last);
                }
                (_, last) => {
                    if let Some(join) = join_of(node)
                        && let Some(last) = last
                    {
                        last.after = join;
                    }
                    pending.extend(children(node).into_iter().rev());
                }
            }
        }
        for index in 1..commands.len() {
            commands[index].before = commands[index - 1].after;
        }
        commands
    }

    fn compound(&mut self, node: Node<'_>, kind: Kind, depth: usize) -> Command {
        if depth >= DEEPEST {
            return Command { kind, ..Command::default() };
        }
        self.words.scopes.push(Scope::new());
        if let Some(variable) = node.child_by_field_name("variable") {
            self.words.set(self.words.text(variable), None);
        }
        let inner = self.commands(children(node), depth + 1);
        for (name, value) in self.words.scopes.pop().unwrap_or_default() {
            match kind {
                Kind::Subshell | Kind::Substitution => {}
                Kind::Block => self.words.set(&name, value),
                // The assignment may or may not have run.
                _ => self.words.set(&name, None),
            }
        }
        Command { kind, inner, ..Command::default() }
    }

    fn substitutions(&mut self, parts: &[Node<'_>], depth: usize) -> Vec<Command> {
        let mut found = Vec::new();
        let mut pending: Vec<_> = parts.iter().rev().copied().collect();
        while let Some(node) = pending.pop() {
            match compound_kind(node) {
                Some(kind) => found.push(self.compound(node, kind, depth)),
                None => pending.extend(children(node).into_iter().rev()),
            }
        }
        found
    }

    fn simple(&mut self, parts: &[Node<'_>], depth: usize) -> Command {
        let mut command = Command { inner: self.substitutions(parts, depth), ..Command::default() };
        let mut assigned = Scope::new();
        let is_special =
            |part: &Node<'_>| matches!(part.kind(), "variable_assignment" | "file_redirect" | "comment" | "subshell");
        for run in parts.chunk_by(|one, next| !is_special(one) && !is_special(next)) {
            match run[0].kind() {
                "variable_assignment" => self.assign(run[0], &mut command, &mut assigned),
                "file_redirect" => self.redirect(run[0], &mut command),
                "comment" | "subshell" => {}
                _ => {
                    let nodes: Vec<_> = run
                        .iter()
                        .flat_map(|part| if part.kind() == "command_name" { children(*part) } else { vec![*part] })
                        .collect();
                    command.words.extend(self.words.of(&nodes).into_iter().flat_map(|word| word.fields()));
                }
            }
        }
        match command.words.first().map(String::as_str) {
            None | Some("export" | "declare" | "typeset" | "local" | "readonly") => {
                for (name, value) in assigned {
                    self.words.set(&name, value);
                }
            }
            Some("read" | "unset") => {
                for name in &command.words[1..] {
                    self.words.set(name, None);
                }
            }
            // An assignment in front of a program is for that program alone.
            Some(_) => {}
        }
        command
    }

    fn assign(&mut self, node: Node<'_>, command: &mut Command, assigned: &mut Scope) {
        let [name, operator, value @ ..] = &children(node)[..] else { return };
        let name = self.words.text(*name).to_owned();
        let word = self.words.of(value).pop().unwrap_or_default();
        let is_known = operator.kind() == "=" && !word.is_unknown;
        assigned.insert(name.clone(), if is_known { Some(word.text.clone()) } else { None });
        if command.words.is_empty() {
            command.assignments.push(Assignment { name, value: word.text });
        } else {
            command.words.push(format!("{name}{}{}", operator.kind(), word.text));
        }
    }

    fn redirect(&mut self, node: Node<'_>, command: &mut Command) {
        let parts = children(node);
        let Some(at) = parts.iter().position(|part| !part.is_named()) else { return };
        let operator = parts[at];
        let from = match parts[..at].first().map(|descriptor| self.words.text(*descriptor)) {
            _ if operator.kind().starts_with('&') => Stream::Both,
            None if operator.kind().starts_with('<') => Stream::Other,
            None | Some("1") => Stream::Output,
            Some("2") => Stream::Errors,
            Some(_) => Stream::Other,
        };
        let mut words = self.words.of(&parts[at + 1..]).into_iter();
        let target =
            if operator.kind().ends_with('-') { "-".to_owned() } else { words.next().unwrap_or_default().text };
        // The grammar counts the arguments that follow a redirection as part of it.
        command.words.extend(words.flat_map(|word| word.fields()));
        let written = self.source.get(operator.start_byte()..).unwrap_or_default();
        command.redirections.push(match operator.kind() {
            _ if written.starts_with("<<<") => Redirection::Here { text: target + "\n" },
            _ if written.starts_with("<<") => {
                Redirection::Here { text: self.documents.remove(&operator.start_byte()).unwrap_or_default() }
            }
            "<" => Redirection::Read { path: target },
            ">&" if target != "-" && target.parse::<u32>().is_err() => {
                Redirection::Write { from: Stream::Both, path: target }
            }
            ">&" | "<&" | ">&-" | "<&-" => Redirection::Duplicate { from, to: target },
            _ => Redirection::Write { from, path: target },
        });
    }
}
