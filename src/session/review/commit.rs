//! What committing the reviewed files would do, and what the person should know first.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::survey::{Surveyor, by_repository};
use crate::api::store::{Record, Store};
use crate::session::changes::{Author, ChangedFile, Scope};
use crate::session::{Origin, Session};
use crate::sys::paths::Paths;
use crate::sys::text::{self, format};
use crate::worktree::commit::{self, File, Order, Outcome};
use crate::worktree::git::Repository;
use crate::worktree::{Cause, ContentId, Version};

const SUBJECT: usize = 72;
const MOST_PROMPTS: usize = 12;
const MOST_NAMED: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub session_id: String,
    pub order: Order,
    pub warnings: Vec<String>,
    /// The agent that wrote all of it, if one did.
    pub agent_id: Option<String>,
}

/// The message of a commit that was refused, for the next try.
#[derive(Serialize, Deserialize)]
struct Unused {
    message: String,
}

impl Record for Unused {
    const KIND: &'static str = "commit_message";
}

impl Plan {
    /// One commit is in one repository: that of `selected`, if it has reviewed files.
    pub fn of(session: &Session, selected: Option<&str>, paths: &Paths) -> anyhow::Result<Self> {
        let review = Surveyor::new(paths).look(session, true);
        let is_accepted = |file: &&Arc<ChangedFile>| review.of(file).is_reviewed() && !review.of(file).is_committed;
        let accepted: Vec<_> = session.changes.files(Scope::Session).iter().filter(is_accepted).cloned().collect();
        anyhow::ensure!(!accepted.is_empty(), "no reviewed file waits to be committed");
        let repositories = by_repository(&accepted);
        let holding =
            repositories.iter().find(|(_, files)| files.iter().any(|(it, _)| Some(&*it.absolute) == selected));
        let (root, files) =
            holding.or(repositories.iter().next()).context("the reviewed files are in no repository")?;
        let repository = Repository::open(root, paths)?;
        let names: Vec<&str> = files.iter().filter_map(|(_, real)| repository.relative(real)).collect();
        let uncommitted = repository.uncommitted(&names)?;
        let in_head = match repository.head()? {
            Some(head) => repository.files_at(&head, &names, &mut (256 << 20))?,
            None => Default::default(),
        };

        let mut order = Order {
            root: root.clone(),
            git_folder: repository.git_folder.clone(),
            files: Vec::new(),
            message: String::new(),
        };
        let mut taken = Vec::new();
        let (mut mixed, mut unsure) = (Vec::new(), Vec::new());
        for (file, real) in files {
            let Some((path, is_untracked)) = repository.relative(real).and_then(|it| uncommitted.get_key_value(it))
            else {
                continue;
            };
            let version = review.of(file).version;
            match holds_others_changes(file, in_head.get(path).and_then(|it| it.version), version) {
                Some(true) => mixed.push(&*file.path),
                Some(false) => {}
                None => unsure.push(&*file.path),
            }
            order.files.push(File { path: path.clone(), version, is_untracked: *is_untracked });
            taken.push(*file);
        }
        anyhow::ensure!(
            !taken.is_empty(),
            "git has nothing to commit in the reviewed files: it ignores them, or has them"
        );
        let is_left_out = |file: &&Arc<ChangedFile>| taken.iter().all(|it| it.absolute != file.absolute);
        let left_out: Vec<&str> = accepted.iter().filter(is_left_out).map(|file| &*file.path).collect();
        let warnings = [
            ("These also hold changes that are not this session's", mixed),
            ("Not every change was recorded, so these may hold others' changes", unsure),
            ("Left out, as ignored, unchanged or in another repository", left_out),
        ];
        let warnings = warnings.into_iter().filter(|(_, names)| !names.is_empty());
        let warnings =
            warnings.map(|(words, names)| format!("{words}: {}", format::some_of(&names, MOST_NAMED))).collect();
        let unused = Store::of(paths).read::<Unused>(Some(&session.id)).ok().and_then(|rows| rows.values().next());
        order.message = unused.map_or_else(|| message(session, &taken), |unused| unused.message);
        Ok(Self { session_id: session.id.clone(), order, warnings, agent_id: only_agent(session, &taken) })
    }

    /// It needs the terminal. Returns what was said, if the commit was refused.
    pub fn carry_out(&self, paths: &Paths) -> anyhow::Result<Option<String>> {
        let store = Store::of(paths);
        match commit::run(&self.order)? {
            Outcome::Committed => {
                // At worst the next commit starts from this message.
                let _ = store.change(|change| change.remove::<Unused>(&self.session_id, ""));
                Ok(None)
            }
            Outcome::Refused { output, message } => {
                if let Some(message) = message.filter(|message| message != self.order.message.trim()) {
                    // Git still has it in `COMMIT_EDITMSG`.
                    let _ = store.change(|change| change.put(&self.session_id, "", &Unused { message }));
                }
                Ok(Some(output))
            }
        }
    }
}

/// Whether anything but the session's calls lies between `HEAD` and the file. `None` where that is not known.
fn holds_others_changes(file: &ChangedFile, in_head: Option<Version>, now: Option<Version>) -> Option<bool> {
    let history = file.history.as_ref().filter(|_| file.is_exact())?;
    let content = |version: Option<Version>| -> Option<ContentId> { version.map(|version| version.content) };
    let Some(first) = history.steps.iter().rposition(|step| content(step.before) == content(in_head)) else {
        return Some(true);
    };
    let steps = &history.steps[first..];
    let is_outside = steps.iter().any(|step| step.cause() == Cause::Outside);
    if is_outside || steps.last().is_some_and(|last| last.after != now) {
        return Some(true);
    }
    steps.iter().all(|step| !step.checkpoint.may_be_outside).then_some(false)
}

fn only_agent(session: &Session, files: &[&ChangedFile]) -> Option<String> {
    let authors: BTreeSet<Author> = files.iter().flat_map(|file| file.authors()).collect();
    let Some(Author::Agent(key)) = authors.first().filter(|_| authors.len() == 1) else { return None };
    session.agent_with_key(*key)?.id.as_deref().map(str::to_owned)
}

/// The first prompt that led to these files is the subject, and the others are a list.
fn message(session: &Session, files: &[&ChangedFile]) -> String {
    let turns: BTreeSet<u64> = files.iter().flat_map(|file| file.turns()).collect();
    let asked = turns.iter().filter_map(|at| session.turn_at(*at)).filter(|turn| turn.origin != Origin::Notification);
    // "continue" and "yes" say nothing of the change.
    let mut prompts: Vec<String> =
        asked.filter(|turn| turn.prompt.split_whitespace().count() > 1).map(|turn| text::mask(&turn.prompt)).collect();
    prompts.dedup();
    let first = prompts.first().cloned().or(session.about.title().map(text::mask)).unwrap_or_default();
    let subject = subject_of(&first);
    let rest = prompts.iter().skip(usize::from(first.chars().count() <= SUBJECT)).take(MOST_PROMPTS);
    format!("{subject}\n\n{}", rest.map(|prompt| format!("- {prompt}\n")).collect::<String>())
}

fn subject_of(prompt: &str) -> String {
    // Git would take a line that begins with `#` for a comment.
    let prompt = prompt.trim_start_matches(['#', ' ']);
    let start = text::head(prompt, SUBJECT);
    let whole_words = start.rsplit_once(' ').filter(|_| start.len() < prompt.len()).map_or(start, |(words, _)| words);
    let mut characters = whole_words.trim_end_matches(['.', ',']).chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}
