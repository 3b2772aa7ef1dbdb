//! Folds whole files on all cores. Pieces are parsed side by side, and folded strictly in order.

use std::fs::File;
use std::io;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{Arc, Mutex, mpsc};

use super::fold::Fold;
use super::line;
use super::tail::{Line, Tail};

/// Small enough that a piece and its records stay in the processor's cache.
const PIECE: u64 = 240 << 10;
const MOST_THREADS: usize = 8;

/// Whole lines of one thread's file.
struct Piece {
    thread: usize,
    file: Arc<File>,
    start: u64,
    end: u64,
}

/// Each file comes with its thread. One that cannot be read hides no other, but its error is returned.
pub fn fold_files(fold: &mut Fold, files: &[(usize, &Path)]) -> io::Result<()> {
    // The fold is handed from each piece to the next, like a baton.
    let (first, baton) = mpsc::channel();
    let _ = first.send(fold);
    let queue = Mutex::new((files.iter().flat_map(|(thread, path)| pieces(*thread, path)), baton));
    let take = || {
        let ((next, later), mut queue) = (mpsc::channel(), queue.lock().ok()?);
        Some((queue.0.next()?, std::mem::replace(&mut queue.1, later), next))
    };
    let work = || {
        let mut outcome = Ok(());
        while let Some((piece, baton, next)) = take() {
            let mut texts = Vec::new();
            let thread =
                piece.and_then(|piece| read(&piece, &mut texts).map(|()| piece.thread)).unwrap_or_else(|error| {
                    (outcome, texts) = (Err(error), Vec::new());
                    0
                });
            let (mut records, mut damaged) = (Vec::with_capacity(texts.len()), 0);
            for (at, text) in texts.iter().flatten() {
                damaged += u32::from(!line::records(text, |record| records.push((*at, record))));
            }
            let Ok(fold) = baton.recv() else { break };
            records.iter().for_each(|(at, record)| fold.record(thread, *at, record));
            fold.skip(damaged, texts.iter().filter(|text| text.is_none()).count() as u32);
            let _ = next.send(fold);
        }
        outcome
    };
    std::thread::scope(|scope| {
        // One more than there are cores, since one is usually waiting for the baton.
        let count = (1 + std::thread::available_parallelism().map_or(1, usize::from)).min(MOST_THREADS);
        let workers: Vec<_> = (0..count).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn pieces(thread: usize, path: &Path) -> impl Iterator<Item = io::Result<Piece>> {
    let (mut opened, mut start) =
        (Some(File::open(path).and_then(|file| Ok((file.metadata()?.len(), Arc::new(file))))), 0);
    std::iter::from_fn(move || {
        let cut = |(length, file): (u64, Arc<File>)| {
            let end = if length < start + PIECE { length } else { Tail::after(&file, start + PIECE)?.offset() };
            Ok((length, Piece { thread, file, start, end }))
        };
        Some(opened.take()?.and_then(cut).map(|(length, piece)| {
            (start, opened) = (piece.end, (piece.end < length).then(|| Ok((length, piece.file.clone()))));
            piece
        }))
    })
}

/// Each line's place and text; `None` for one that is too long.
fn read(piece: &Piece, texts: &mut Vec<Option<(u64, String)>>) -> io::Result<()> {
    let keep = |found: Line<'_>| match found {
        Line::Whole { at, bytes } => line::with_short_text(bytes, |text| texts.push(Some((at, text.to_owned())))),
        Line::TooLong => texts.push(None),
    };
    Tail::at(piece.start).read(&piece.file, piece.end, keep, |_| ControlFlow::Continue(()))
}
