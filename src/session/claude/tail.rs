//! Reads the lines that a file has gained. A line that is still being written stays on disk, not in memory.

use std::fs::{File, Metadata};
use std::io;
use std::ops::ControlFlow;
use std::os::unix::fs::{FileExt, MetadataExt};

use crate::session::event::LINE_LIMIT_MIB;

const CHUNK: usize = 128 * 1024;
/// Chunks grow from this size, since some callers want only the start of a file.
const FIRST_CHUNK: u64 = 32 * 1024;
/// How many bytes are remembered to notice that a file was rewritten in place.
const SEAL: usize = 64;

thread_local! {
    /// Fresh memory for each file would cost about as much as reading into it.
    static SPARE_CHUNK: std::cell::Cell<Vec<u8>> = const { std::cell::Cell::new(Vec::new()) };
}

pub enum Line<'a> {
    Whole { at: u64, bytes: &'a [u8] },
    TooLong,
}

/// A last line that has no end yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unfinished {
    Short,
    /// It is past the limit already, however it goes on.
    TooLong,
}

#[derive(Debug)]
pub struct Tail {
    /// The start of the first line not yet given out.
    offset: u64,
    /// There is no newline between `offset` and here.
    searched: u64,
    /// The file's inode and the bytes before `offset`, as they were.
    seal: Option<(u64, Vec<u8>)>,
    limit: u64,
}

impl Tail {
    pub fn at(offset: u64) -> Self {
        Self { offset, searched: offset, seal: None, limit: LINE_LIMIT_MIB << 20 }
    }

    /// Starts at the first line that begins after `offset`.
    pub fn after(file: &File, offset: u64) -> io::Result<Self> {
        let length = file.metadata()?.len();
        Ok(Self::at(find_newline(file, offset, length)?.map_or(length, |newline| newline + 1)))
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The line that the last `read` left on disk, if any.
    pub fn unfinished(&self) -> Option<Unfinished> {
        match self.searched - self.offset {
            0 => None,
            length if length > self.limit => Some(Unfinished::TooLong),
            _ => Some(Unfinished::Short),
        }
    }

    /// Whether what was read so far is no longer what the file holds.
    pub fn is_outdated(&self, file: &File) -> bool {
        let Some(seal) = &self.seal else { return false };
        let current = file.metadata().and_then(|facts| self.seal_of(file, &facts));
        !current.is_ok_and(|current| current == *seal)
    }

    fn seal_of(&self, file: &File, facts: &Metadata) -> io::Result<(u64, Vec<u8>)> {
        let start = self.offset.saturating_sub(SEAL as u64);
        Ok((facts.ino(), read_range(file, start, self.offset)?))
    }

    /// Gives out each new line before `end`. `pause` is asked between chunks, with the bytes gained.
    pub fn read(
        &mut self,
        file: &File,
        end: u64,
        mut on_line: impl FnMut(Line<'_>),
        mut pause: impl FnMut(u64) -> ControlFlow<()>,
    ) -> io::Result<()> {
        let facts = file.metadata()?;
        let end = end.min(facts.len());
        if end < self.searched {
            self.searched = self.offset;
        }
        let mut chunk = SPARE_CHUNK.take();
        chunk.resize(chunk.len().max(CHUNK.min(end.saturating_sub(self.offset) as usize)), 0);
        while self.offset < end {
            let before = self.offset;
            if self.searched == self.offset {
                let wanted = self.offset.max(FIRST_CHUNK).min(end - self.offset);
                let size = chunk.len().min(wanted as usize);
                file.read_exact_at(&mut chunk[..size], self.offset)?;
                let mut start = 0;
                for newline in memchr::memchr_iter(b'\n', &chunk[..size]) {
                    on_line(Line::Whole { at: before + start as u64, bytes: &chunk[start..newline] });
                    start = newline + 1;
                }
                self.offset += start as u64;
                self.searched = if start == 0 { before + size as u64 } else { self.offset };
            }
            if self.offset == before && !self.read_long_line(file, end, &mut on_line)? {
                break;
            }
            if pause(self.offset - before).is_break() {
                break;
            }
        }
        SPARE_CHUNK.set(chunk);
        self.seal = Some(self.seal_of(file, &facts)?);
        Ok(())
    }

    /// The line at `offset`, which did not end within a chunk. False when it is not whole yet.
    fn read_long_line(&mut self, file: &File, end: u64, on_line: &mut impl FnMut(Line<'_>)) -> io::Result<bool> {
        let newline = find_newline(file, self.searched, end)?;
        let stop = newline.unwrap_or(end);
        self.searched = stop;
        if stop - self.offset > self.limit {
            if newline.is_none() {
                return Ok(false);
            }
            on_line(Line::TooLong);
        } else {
            // A last line may lack its newline for good, so one that is a whole record counts already.
            if newline.is_none() && !matches!(read_range(file, end - 1, end)?[..], [b'}' | b'\r' | 0]) {
                return Ok(false);
            }
            let bytes = read_range(file, self.offset, stop)?;
            if newline.is_none() && !super::line::ends_in_record(&bytes) {
                return Ok(false);
            }
            on_line(Line::Whole { at: self.offset, bytes: &bytes });
        }
        self.offset = newline.map_or(end, |newline| newline + 1);
        self.searched = self.offset;
        Ok(true)
    }
}

fn read_range(file: &File, start: u64, end: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (end - start) as usize];
    file.read_exact_at(&mut bytes, start)?;
    Ok(bytes)
}

fn find_newline(file: &File, start: u64, end: u64) -> io::Result<Option<u64>> {
    let (mut at, mut size) = (start, 8 << 10);
    while at < end {
        let bytes = read_range(file, at, end.min(at + size))?;
        if let Some(newline) = memchr::memchr(b'\n', &bytes) {
            return Ok(Some(at + newline as u64));
        }
        at += size;
        size = (2 * size).min(CHUNK as u64);
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_line_past_the_limit_costs_only_itself() {
        let mut file = tempfile::tempfile().unwrap();
        write!(file, "one\n{}\n{}\ntwo\n", "x".repeat(CHUNK * 3), "y".repeat(CHUNK + 1)).unwrap();
        let mut tail = Tail { limit: CHUNK as u64 * 2, ..Tail::at(0) };
        let mut lengths = Vec::new();
        let on_line = |line: Line<'_>| match line {
            Line::Whole { bytes, .. } => lengths.push(Some(bytes.len())),
            Line::TooLong => lengths.push(None),
        };
        tail.read(&file, u64::MAX, on_line, |_| ControlFlow::Continue(())).unwrap();
        assert_eq!(lengths, [Some(3), None, Some(CHUNK + 1), Some(3)]);
    }
}
