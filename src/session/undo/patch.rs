//! Changes as a patch that git takes. Reversed, it undoes exactly the files that it names.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::Plan;
use crate::api::socket::undo::{Reversal, Undo};
use crate::session::Session;
use crate::session::changes::align::{self, Mark};
use crate::session::changes::pieces::Pieces;
use crate::session::changes::{ChangedFile, Scope};
use crate::session::reading::diff::{self, FileDiff, MOST_LINES};
use crate::session::reading::unified::{self, quoted};
use crate::sys::git_head;
use crate::sys::paths::Paths;
use crate::worktree::git::{self, Repository};
use crate::worktree::{FileKind, Sighting, real_path};

#[derive(Default)]
pub struct SessionPatch {
    pub text: Vec<u8>,
    /// Sentences.
    pub left_out: Vec<String>,
}

/// Where the patch will be applied.
struct Ground {
    /// Its paths are from here.
    top: PathBuf,
    repository: Option<Repository>,
    /// Git passes over what lies outside the folder that it is run in, and says nothing.
    reach: PathBuf,
}

/// `undo` and `scope` name the same edits. `here` is the folder in which git will be run.
pub fn of_session(
    session: &Session,
    scope: Scope,
    undo: Undo,
    here: &Path,
    paths: &Paths,
) -> anyhow::Result<SessionPatch> {
    let ground = session.about.cwd.as_deref().map(Path::new).filter(|folder| folder.is_dir()).map(|folder| {
        let folder = real_path(folder);
        let top = git_head::root_of(&folder).unwrap_or(&folder).to_owned();
        let reach =
            if here.starts_with(&top) && git_head::root_of(here) == Some(&top) { here.to_owned() } else { top.clone() };
        Ground { repository: git_head::root_of(&top).and_then(|root| Repository::open(root, paths).ok()), top, reach }
    });
    let plan = Plan::of(session, &Reversal::Undo(Undo { skip_conflicts: true, ..undo }))?;
    let mut patch = SessionPatch::default();
    for file in session.changes.files(scope) {
        match of_file(file, &plan, ground.as_ref())? {
            Ok(text) => patch.text.extend(text),
            Err(reason) => patch.left_out.push(format!("{} is not in the patch: {reason}", file.path)),
        }
    }
    Ok(patch)
}

fn of_file(file: &ChangedFile, plan: &Plan, ground: Option<&Ground>) -> anyhow::Result<Result<Vec<u8>, String>> {
    // Git refuses a whole patch for one path outside.
    const OUTSIDE: &str = "it is outside the session's folder";
    let Some(ground) = ground else {
        return if file.is_inside() { told(file, &file.path) } else { Ok(Err(OUTSIDE.to_owned())) };
    };
    let absolute = Path::new(&*file.absolute);
    let real = absolute.parent().map(real_path).unwrap_or_default().join(absolute.file_name().unwrap_or_default());
    let Some(name) = real.strip_prefix(&ground.top).ok().and_then(Path::to_str) else {
        return Ok(Err(OUTSIDE.to_owned()));
    };
    if !real.starts_with(&ground.reach) {
        return Ok(Err(format!("git would pass over it in this folder; run this in {}", ground.top.display())));
    }
    if file.is_exact() {
        let named = format!("{}: ", plan.name(&file.absolute));
        if let Some(reason) = plan.left_out.iter().find_map(|sentence| sentence.strip_prefix(&named)) {
            return Ok(Err(reason.to_owned()));
        }
        let planned = plan.files.binary_search_by(|planned| planned.path.as_str().cmp(&file.absolute));
        let Ok(planned) = planned.map(|index| &plan.files[index]) else {
            return Ok(Err("its changes are no longer in it".to_owned()));
        };
        return Ok(between(name, &planned.then, &planned.now).ok_or_else(|| "it is binary".to_owned()));
    }
    let fits = |text: &[u8]| match &ground.repository {
        Some(repository) => repository.can_reverse(text),
        None => git::can_reverse_in(&ground.top, text),
    };
    let misfit = || "the file is not as its recorded edits left it, or is not UTF-8".to_owned();
    Ok(told(file, name)?.and_then(|text| if text.is_empty() || fits(&text) { Ok(text) } else { Err(misfit()) }))
}

/// From the diff that the panel shows.
fn told(file: &ChangedFile, name: &str) -> anyhow::Result<Result<Vec<u8>, String>> {
    Ok(match diff::read(file)? {
        FileDiff::Text(_) if file.edits.iter().any(|edit| edit.patch.is_partial) => {
            Err("not all its changed lines are recorded".to_owned())
        }
        FileDiff::Text(diff) => Ok(unified::patch(file, name, &diff).into_bytes()),
        FileDiff::Binary => Err("it is binary".to_owned()),
        FileDiff::NotKept => Err("its contents were not kept".to_owned()),
        FileDiff::TooHuge => Err(format!("more than {MOST_LINES} of its lines changed")),
    })
}

/// `None` where either is binary.
pub fn between(name: &str, old: &Sighting, new: &Sighting) -> Option<Vec<u8>> {
    let modes = [old, new].map(|side| match side.version?.kind {
        FileKind::Plain => Some("100644"),
        FileKind::Executable => Some("100755"),
        FileKind::Link => Some("120000"),
    });
    if let [Some(before), Some(after)] = modes
        && before != after
        && modes.contains(&Some("120000"))
    {
        let nothing = Sighting::default();
        return Some([between(name, old, &nothing)?, between(name, &nothing, new)?].concat());
    }
    let [old, new] = [old, new].map(|side| Pieces::new(side.version, side.bytes.clone()));
    if old.is_opaque || new.is_opaque {
        return None;
    }
    let [a, b] = ["a", "b"].map(|side| quoted(&format!("{side}/{name}")));
    let (header, from, to) = match modes {
        [None, Some(mode)] => (format!("new file mode {mode}\n"), "/dev/null", &*b),
        [Some(mode), None] => (format!("deleted file mode {mode}\n"), &*a, "/dev/null"),
        [Some(before), Some(after)] if before != after => (format!("old mode {before}\nnew mode {after}\n"), &*a, &*b),
        _ => (String::new(), &*a, &*b),
    };
    let mut text = format!("diff --git {a} {b}\n{header}").into_bytes();
    let steps = align::align(&old.hashes(), &new.hashes());
    for (index, hunk) in align::hunks(&steps).into_iter().enumerate() {
        if index == 0 {
            writeln!(text, "--- {from}\n+++ {to}").ok()?;
        }
        let numbers = diff::empty_hunk(&steps[hunk.clone()], 0, 0);
        writeln!(
            text,
            "@@ -{},{} +{},{} @@",
            numbers.old_start, numbers.old_lines, numbers.new_start, numbers.new_lines
        )
        .ok()?;
        for step in &steps[hunk] {
            let (sign, line) = match step.mark {
                Mark::Same => (b' ', old.get(step.old)?),
                Mark::Removed => (b'-', old.get(step.old)?),
                Mark::Added => (b'+', new.get(step.new)?),
            };
            text.push(sign);
            text.extend(line);
            if !line.ends_with(b"\n") {
                text.extend(b"\n\\ No newline at end of file\n");
            }
        }
    }
    Some(text)
}

/// What a plan would do to each file, for a person: a heading, and lines that are not yet safe to print.
pub fn preview(plan: &Plan) -> impl Iterator<Item = (String, Vec<String>)> {
    plan.files.iter().map(|file| {
        let what = match (file.now.version, file.then.version) {
            (None, _) => "comes back",
            (_, None) => "is removed",
            (Some(now), Some(then)) if now.content == then.content => "changes its mode",
            _ => "changes",
        };
        let lines = match between("", &file.now, &file.then) {
            Some(text) => String::from_utf8_lossy(&text)
                .lines()
                .skip_while(|line| !line.starts_with("@@"))
                .map(str::to_owned)
                .collect(),
            None => vec![" (binary)".to_owned()],
        };
        (format!("{} {what}", plan.name(&file.path)), lines)
    })
}
