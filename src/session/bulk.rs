//! Folds whole files on all cores. Pieces are parsed side by side, and folded strictly in order.

use std::fs::File;
use std::io;
use std::ops::{ControlFlow, Range};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Arc, Mutex, mpsc};

use super::claude::line;
use super::claude::record::Record;
use super::claude::tail::Tail;
use super::model::fold::Fold;

/// Small enough that a piece and its records stay in the processor's cache.
const PIECE: u64 = 256 << 10;
const MOST_THREADS: usize = 8;

/// A stretch of one thread's file, cut without regard to lines.
struct Piece {
    thread: usize,
    file: Arc<File>,
    range: Range<u64>,
    is_last: bool,
}

/// The lines that lie wholly in a piece.
#[derive(Default)]
struct Parsed<'a> {
    range: Range<u64>,
    records: Vec<(u64, Record<'a>)>,
    damaged: u32,
}

/// What is handed from each piece to the next.
struct Baton<'a> {
    fold: &'a mut Fold,
    /// Where the first line that has not been folded begins.
    offset: u64,
}

/// Each file comes with its thread. One that cannot be read hides no other, but its error is returned.
pub fn fold_files(fold: &mut Fold, files: &[(usize, &Path)]) -> io::Result<()> {
    let (first, baton) = mpsc::channel();
    let _ = first.send(Baton { fold, offset: 0 });
    let queue = Mutex::new((files.iter().flat_map(|(thread, path)| pieces(*thread, path)), baton));
    let take = || {
        let ((next, later), mut queue) = (mpsc::channel(), queue.lock().ok()?);
        Some((queue.0.next()?, std::mem::replace(&mut queue.1, later), next))
    };
    let work = || {
        let (mut outcome, mut buffer) = (Ok(()), vec![0; PIECE as usize]);
        while let Some((piece, baton, next)) = take() {
            // What fails to be read here is tried again with the line behind it.
            let parsed = piece.as_ref().ok().and_then(|piece| parse(piece, &mut buffer));
            let Ok(mut baton) = baton.recv() else { break };
            outcome = outcome.and(piece.and_then(|piece| baton.fold(&piece, parsed.as_ref())));
            let _ = next.send(baton);
        }
        outcome
    };
    std::thread::scope(|scope| {
        let count = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        let helpers: Vec<_> = (1..count).map(|_| scope.spawn(work)).collect();
        let joined = helpers.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        joined.fold(work(), Result::and)
    })
}

/// They are of one size, because a core with a short piece could only wait for the one with a long piece before it.
fn pieces(thread: usize, path: &Path) -> Vec<io::Result<Piece>> {
    let (length, file) = match File::open(path).and_then(|file| Ok((file.metadata()?.len(), Arc::new(file)))) {
        Ok(opened) => opened,
        Err(error) => return vec![Err(error)],
    };
    let size = length.div_ceil(length.div_ceil(PIECE).max(1)).max(1);
    (0..length)
        .step_by(size as usize)
        .map(|start| start..length.min(start + size))
        .map(|range| Ok(Piece { thread, file: file.clone(), is_last: range.end == length, range }))
        .collect()
}

fn parse<'a>(piece: &Piece, buffer: &'a mut [u8]) -> Option<Parsed<'a>> {
    let Range { start, end } = piece.range;
    let bytes = &mut buffer[..(end - start) as usize];
    piece.file.read_exact_at(bytes, start).ok()?;
    let mut newlines = memchr::memchr_iter(b'\n', bytes);
    let mut from = if start == 0 { 0 } else { newlines.next()? + 1 };
    let mut parsed = Parsed { range: start + from as u64..end, ..Parsed::default() };
    for newline in newlines {
        let whole = line::parse(&bytes[from..newline], |record| parsed.records.push((start + from as u64, record)));
        parsed.damaged += u32::from(!whole);
        from = newline + 1;
    }
    parsed.range.end = start + from as u64;
    Some(parsed)
}

impl Baton<'_> {
    fn fold(&mut self, piece: &Piece, parsed: Option<&Parsed<'_>>) -> io::Result<()> {
        if piece.range.start == 0 {
            self.offset = 0;
        }
        if let Some(parsed) = parsed {
            self.catch_up(piece, parsed.range.start)?;
            parsed.records.iter().for_each(|(at, record)| self.fold.record(piece.thread, *at, record));
            self.fold.skip(parsed.damaged, 0);
            self.offset = parsed.range.end;
        }
        if piece.is_last { self.catch_up(piece, piece.range.end) } else { Ok(()) }
    }

    /// Folds a line that crosses the edge of a piece, or ends the file without a newline.
    fn catch_up(&mut self, piece: &Piece, end: u64) -> io::Result<()> {
        if self.offset == end {
            return Ok(());
        }
        let go_on = |_| ControlFlow::Continue(());
        Tail::at(self.offset).read(&piece.file, end, |line| self.fold.line(piece.thread, line), go_on)
    }
}
