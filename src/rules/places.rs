//! Where rule files are looked for: our own folders, and those that oh-my-pi reads unless it is told otherwise.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::sys::git_head;
use crate::sys::paths::{Paths, children, project_root};

const INSTRUCTIONS: &str = ".github/instructions";
const INSTRUCTIONS_ENDING: &str = ".instructions.md";
const DEEPEST_INSTRUCTIONS: usize = 8;
const MARKDOWN: &[&str] = &[".md"];
const MARKDOWN_OR_MDC: &[&str] = &[".md", ".mdc"];

enum Place {
    /// A rule is named by its file, less one of these endings.
    Folder {
        path: PathBuf,
        endings: &'static [&'static str],
    },
    File {
        path: PathBuf,
        name: &'static str,
    },
}

/// The later wins. A few of them are single files, and most do not exist.
pub fn folders(paths: &Paths, project: &Path) -> Vec<PathBuf> {
    let path_of = |place| match place {
        Place::Folder { path, .. } | Place::File { path, .. } => path,
    };
    places(paths, project).into_iter().map(path_of).collect()
}

/// The file that wins each name.
pub fn files(paths: &Paths, project: &Path) -> BTreeMap<String, PathBuf> {
    let mut files = BTreeMap::new();
    for place in places(paths, project) {
        match place {
            Place::File { path, name } if path.is_file() => {
                files.insert(name.to_owned(), path);
            }
            Place::File { .. } => {}
            Place::Folder { path, endings } => {
                let mut found: Vec<PathBuf> = children(&path).collect();
                found.sort_by(|one, other| other.cmp(one));
                files.extend(found.into_iter().filter_map(|file| Some((name_of(&file, endings)?, file))));
            }
        }
    }
    files
}

/// Such a file names its paths with `applyTo`, as GitHub Copilot has it.
pub fn is_instructions(file: &Path) -> bool {
    file.ancestors().any(|folder| folder.ends_with(INSTRUCTIONS)) && name_of(file, &[INSTRUCTIONS_ENDING]).is_some()
}

fn name_of(file: &Path, endings: &[&str]) -> Option<String> {
    let whole = file.file_name()?.to_string_lossy();
    // Editors keep lock files such as `.#rule.md` beside what they edit.
    if whole.starts_with('.') {
        return None;
    }
    let ending = endings.iter().find(|ending| whole.to_ascii_lowercase().ends_with(**ending))?;
    Some(whole[..whole.len() - ending.len()].to_owned())
}

fn places(paths: &Paths, project: &Path) -> Vec<Place> {
    let project = project_root(project);
    let home = &paths.home;
    let upward = upward_from(project, home);
    let folder = |path: PathBuf| Place::Folder { path, endings: MARKDOWN_OR_MDC };

    let mut places = instruction_folders(project);
    places.push(cline(project, &upward, home));
    places.push(Place::Folder { path: project.join(".windsurf/rules"), endings: MARKDOWN });
    places.push(folder(project.join(".cursor/rules")));
    for base in [home.as_path()].into_iter().chain(upward.iter().rev().copied()) {
        places.push(folder(base.join(".agents/rules")));
        places.push(folder(base.join(".agent/rules")));
    }
    let nearest_omp = upward.iter().find(|base| base.join(".omp").is_dir()).unwrap_or(&project);
    places.push(Place::File { path: nearest_omp.join(".omp/RULES.md"), name: "RULES@project" });
    places.push(Place::File { path: home.join(".omp/agent/RULES.md"), name: "RULES" });
    places.push(folder(home.join(".omp/agent/rules")));
    places.push(folder(project.join(".omp/rules")));
    places.extend(paths.claude.first().map(|claude| folder(claude.join("ttsr"))));
    places.push(folder(project.join(".claude/ttsr")));
    places
}

/// The project and the folders above it, up to its repository's root, or else up to the home folder, which is left out.
/// What lies above both, such as `/tmp`, can be another person's.
fn upward_from<'a>(project: &'a Path, home: &'a Path) -> Vec<&'a Path> {
    let repository = git_head::root_of(project);
    let top = repository.unwrap_or(if project.starts_with(home) { home } else { project });
    project.ancestors().take_while(|folder| folder.starts_with(top)).filter(|folder| *folder != home).collect()
}

/// The nearest `.clinerules`, which is a folder or a file.
fn cline(project: &Path, upward: &[&Path], home: &Path) -> Place {
    let in_home = project.ancestors().take_while(|folder| folder.starts_with(home));
    let mut candidates = upward.iter().copied().chain(in_home).map(|base| base.join(".clinerules"));
    let path = candidates.find(|path| path.exists()).unwrap_or_else(|| project.join(".clinerules"));
    if path.is_file() { Place::File { path, name: "clinerules" } } else { Place::Folder { path, endings: MARKDOWN } }
}

fn instruction_folders(project: &Path) -> Vec<Place> {
    let top = project.join(INSTRUCTIONS);
    let mut walk = ignore::WalkBuilder::new(&top);
    walk.standard_filters(false).hidden(true).max_depth(Some(DEEPEST_INSTRUCTIONS)).sort_by_file_path(Ord::cmp);
    let below =
        walk.build().flatten().filter(|entry| entry.depth() > 0 && entry.file_type().is_some_and(|it| it.is_dir()));
    let all = below.map(ignore::DirEntry::into_path).chain([top]);
    all.map(|path| Place::Folder { path, endings: &[INSTRUCTIONS_ENDING] }).collect()
}
