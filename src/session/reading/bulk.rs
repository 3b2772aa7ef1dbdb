//! Folds whole files on all cores. Pieces are parsed side by side, and folded strictly in order.
//!
//! The order is kept by a baton, which holds the fold. A worker takes the next piece and parses it, waits for the baton
//! from the worker of the piece before, folds its records, and hands the baton on.

use std::fs::File;
use std::io;
use std::ops::{ControlFlow, Range};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};

use super::skipped::Skipped;
use crate::session::claude::record::Record;
use crate::session::claude::tail::Tail;
use crate::session::claude::{events, line};
use crate::session::fold::Fold;

/// Small enough that a piece and its records stay in the processor's cache.
const PIECE: u64 = 256 << 10;
const MOST_WORKERS: usize = 8;

/// A file, and the thread of the fold that it belongs to.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub thread: usize,
    pub path: &'a Path,
}

pub struct Failure<'a> {
    pub path: &'a Path,
    pub error: io::Error,
}

/// A stretch of a file, cut without regard to lines.
struct Piece<'a> {
    input: Input<'a>,
    file: Arc<File>,
    range: Range<u64>,
    is_last: bool,
}

/// The lines that lie wholly in a piece.
struct Parsed<'a> {
    range: Range<u64>,
    /// Each with the offset of its line.
    records: Vec<(u64, Record<'a>)>,
    damaged: u32,
}

struct Baton<'a> {
    fold: &'a mut Fold,
    skipped: &'a mut Skipped,
    /// Where the first line that has not been folded begins.
    offset: u64,
}

/// The pieces that no worker has taken yet.
struct Queue<'a, 'b> {
    /// A file is opened only when its turn comes, since a session may have more agents than a process may have files.
    inputs: std::slice::Iter<'a, Input<'a>>,
    pieces: std::vec::IntoIter<Piece<'a>>,
    /// Where the baton will arrive for the next piece.
    baton: Receiver<Baton<'b>>,
    failures: Vec<Failure<'a>>,
}

struct Job<'a, 'b> {
    piece: Piece<'a>,
    from_previous: Receiver<Baton<'b>>,
    to_next: Sender<Baton<'b>>,
}

/// A file that cannot be read hides no other.
pub fn fold_files<'a>(fold: &mut Fold, skipped: &mut Skipped, inputs: &'a [Input<'a>]) -> Vec<Failure<'a>> {
    let (to_first, baton) = mpsc::channel();
    let _ = to_first.send(Baton { fold, skipped, offset: 0 });
    let queue =
        Mutex::new(Queue { inputs: inputs.iter(), pieces: Vec::new().into_iter(), baton, failures: Vec::new() });
    let workers = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_WORKERS);
    std::thread::scope(|scope| {
        for _ in 1..workers {
            scope.spawn(|| work(&queue));
        }
        work(&queue);
    });
    queue.into_inner().map(|queue| queue.failures).unwrap_or_default()
}

fn work(queue: &Mutex<Queue<'_, '_>>) {
    let mut buffer = vec![0; PIECE as usize];
    let next_job = || queue.lock().ok()?.next_job();
    while let Some(job) = next_job() {
        // What fails to be read here is tried again with the line behind it.
        let parsed = parse(&job.piece, &mut buffer);
        let Ok(mut baton) = job.from_previous.recv() else { return };
        if let Err(error) = baton.fold(&job.piece, parsed.as_ref())
            && let Ok(mut queue) = queue.lock()
        {
            queue.failures.push(Failure { path: job.piece.input.path, error });
        }
        let _ = job.to_next.send(baton);
    }
}

impl<'a, 'b> Queue<'a, 'b> {
    fn next_job(&mut self) -> Option<Job<'a, 'b>> {
        loop {
            if let Some(piece) = self.pieces.next() {
                let (to_next, from_this) = mpsc::channel();
                let from_previous = std::mem::replace(&mut self.baton, from_this);
                return Some(Job { piece, from_previous, to_next });
            }
            let input = *self.inputs.next()?;
            match cut(input) {
                Ok(pieces) => self.pieces = pieces.into_iter(),
                Err(error) => self.failures.push(Failure { path: input.path, error }),
            }
        }
    }
}

/// Pieces are of one size, because a core with a short piece could only wait for the one with a long piece before it.
fn cut(input: Input<'_>) -> io::Result<Vec<Piece<'_>>> {
    let file = Arc::new(File::open(input.path)?);
    let length = file.metadata()?.len();
    let count = length.div_ceil(PIECE).max(1);
    let size = length.div_ceil(count).max(1);
    let piece = |start: u64| {
        let end = length.min(start + size);
        Piece { input, file: file.clone(), range: start..end, is_last: end == length }
    };
    Ok((0..length).step_by(size as usize).map(piece).collect())
}

fn parse<'a>(piece: &Piece<'_>, buffer: &'a mut [u8]) -> Option<Parsed<'a>> {
    let Range { start, end } = piece.range;
    let bytes = &mut buffer[..(end - start) as usize];
    piece.file.read_exact_at(bytes, start).ok()?;
    let mut newlines = memchr::memchr_iter(b'\n', bytes);
    let first_line = if start == 0 { 0 } else { newlines.next()? + 1 };
    let mut line_start = first_line;
    let mut records = Vec::new();
    let mut damaged = 0;
    for newline in newlines {
        let at = start + line_start as u64;
        let is_whole = line::parse(&bytes[line_start..newline], |record| records.push((at, std::mem::take(record))));
        damaged += u32::from(!is_whole);
        line_start = newline + 1;
    }
    Some(Parsed { range: start + first_line as u64..start + line_start as u64, records, damaged })
}

impl Baton<'_> {
    fn fold(&mut self, piece: &Piece<'_>, parsed: Option<&Parsed<'_>>) -> io::Result<()> {
        if piece.range.start == 0 {
            self.offset = 0;
        }
        if let Some(parsed) = parsed {
            self.catch_up(piece, parsed.range.start)?;
            for (at, record) in &parsed.records {
                events::of_record(*at, record, |event| self.fold.take(piece.input.thread, event));
            }
            self.skipped.damaged += parsed.damaged;
            self.offset = parsed.range.end;
        }
        if piece.is_last {
            self.catch_up(piece, piece.range.end)?;
        }
        Ok(())
    }

    /// Folds a line that crosses the edge of a piece, or ends the file without a newline.
    fn catch_up(&mut self, piece: &Piece<'_>, end: u64) -> io::Result<()> {
        if self.offset == end {
            return Ok(());
        }
        let thread = piece.input.thread;
        let mut tail = Tail::at(self.offset);
        let go_on = |_| ControlFlow::Continue(());
        tail.read(&piece.file, end, |line| self.skipped.fold_line(self.fold, thread, line), go_on)?;
        self.skipped.note_end(thread, &tail);
        Ok(())
    }
}
