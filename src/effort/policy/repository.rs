//! A glance at a repository's file names, short enough never to be felt.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

const MOST_FILES: usize = 500;
const LONGEST: Duration = Duration::from_millis(50);

pub fn count_present(folder: &Path, mut names: BTreeSet<&str>) -> usize {
    let began = Instant::now();
    let entries = ignore::Walk::new(folder).take_while(|_| began.elapsed() < LONGEST).flatten();
    let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())).take(MOST_FILES);
    files.filter(|file| file.file_name().to_str().is_some_and(|name| names.remove(name))).count()
}
