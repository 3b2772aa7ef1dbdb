//! Combines one file's patches into their net change, and keeps track of which patch wrote or removed each line.
//!
//! Only the regions that patches touched are known. Patches form a chain for as long as each fits what the earlier ones
//! left. One that does not, because something else changed the file, begins a new chain. The counts in a list and the
//! lines of a diff both come from here, so they agree.

use std::ops::Range;

use super::align::{self, Mark, Step};
use super::patch::{Line, Patch, Stretch};

#[derive(Default)]
pub struct NetChange {
    pub chains: Vec<Chain>,
}

#[derive(Default)]
pub struct Chain {
    /// In the file's order, and never touching. A chain without line numbers has one.
    pub regions: Vec<Region>,
    pub is_numbered: bool,
    /// The hash of the whole file as the last patch left it.
    after: Option<u64>,
}

#[derive(Default)]
pub struct Region {
    /// How many lines come before it in the file as it is now.
    pub start: u64,
    /// How many lines it has now.
    length: u64,
    /// Its old and its new lines, in order.
    cells: Vec<Cell>,
}

#[derive(Clone, Copy)]
pub struct Cell {
    /// Its mark is that of the net change.
    line: Line,
    /// The patch that has its text, and the line there.
    pub patch: usize,
    pub index: usize,
    /// The patch that wrote or removed it.
    pub by: usize,
}

/// A region's net change: a cell for each step.
pub struct Net {
    pub steps: Vec<Step>,
    pub cells: Vec<Cell>,
}

impl NetChange {
    pub fn of<'a>(patches: impl Iterator<Item = &'a Patch>) -> Self {
        let mut combined = Self::default();
        for (number, patch) in patches.enumerate() {
            if patch.stretches.iter().all(|stretch| stretch.start.is_some()) {
                combined.add_numbered(number, patch);
                continue;
            }
            for stretch in &patch.stretches {
                combined.add_unnumbered(&cells_of(number, patch, stretch));
            }
        }
        combined
    }

    fn add_numbered(&mut self, number: usize, patch: &Patch) {
        if !self.chains.last().is_some_and(|chain| chain.admits(patch)) {
            self.chains.push(Chain { is_numbered: true, ..Chain::default() });
        }
        let Some(chain) = self.chains.last_mut() else { return };
        // From the end, so that the places of the others stay right.
        for stretch in patch.stretches.iter().rev() {
            chain.apply(stretch.start.unwrap_or(0), &cells_of(number, patch, stretch));
        }
        chain.after = patch.after;
    }

    /// Its place is where a recent chain has its old lines. Failing that, it stands alone.
    fn add_unnumbered(&mut self, cells: &[Cell]) {
        const CHAINS_SEARCHED: usize = 16;
        let wanted: Vec<u32> = old_side(cells).map(|cell| cell.line.likeness).collect();
        for chain in self.chains.iter_mut().rev().take(CHAINS_SEARCHED) {
            if let Some(start) = chain.find(&wanted) {
                chain.apply(start, cells);
                chain.after = None;
                return;
            }
        }
        let mut chain = Chain::default();
        chain.apply(0, cells);
        self.chains.push(chain);
    }
}

fn cells_of(number: usize, patch: &Patch, stretch: &Stretch) -> Vec<Cell> {
    let cell = |index| Cell { line: patch.lines[index], patch: number, index, by: number };
    (stretch.first..stretch.first + stretch.length).map(cell).collect()
}

fn old_side(cells: &[Cell]) -> impl Iterator<Item = &Cell> {
    cells.iter().filter(|cell| cell.line.mark != Mark::Added)
}

fn new_side(cells: &[Cell]) -> impl Iterator<Item = &Cell> {
    cells.iter().filter(|cell| cell.line.mark != Mark::Removed)
}

impl Cell {
    fn marked(mut self, mark: Mark, by: usize) -> Self {
        self.line.mark = mark;
        self.by = by;
        self
    }
}

impl Chain {
    fn admits(&self, patch: &Patch) -> bool {
        if !self.is_numbered {
            return false;
        }
        if let (Some(left), Some(found)) = (self.after, patch.before) {
            return left == found;
        }
        patch.stretches.iter().all(|stretch| {
            let old: Vec<Cell> = old_side(&cells_of(0, patch, stretch)).copied().collect();
            let start = stretch.start.unwrap_or(0);
            // A patch that makes the file, or replaces text unknown, says that there is nothing else in it.
            let is_whole = old.is_empty() && start == 0 && patch.after.is_some();
            if is_whole {
                return self.regions.iter().all(|region| region.length == 0);
            }
            self.regions[self.touching(start, old.len() as u64)].iter().all(|region| {
                let known = new_side(&region.cells).skip(start.saturating_sub(region.start) as usize);
                let stated = old.iter().skip(region.start.saturating_sub(start) as usize);
                known.zip(stated).all(|(known, stated)| known.line.likeness == stated.line.likeness)
            })
        })
    }

    fn touching(&self, start: u64, length: u64) -> Range<usize> {
        let first = self.regions.partition_point(|region| region.start + region.length < start);
        first..self.regions.partition_point(|region| region.start <= start + length).max(first)
    }

    fn find(&self, wanted: &[u32]) -> Option<u64> {
        if wanted.is_empty() {
            return None;
        }
        self.regions.iter().find_map(|region| {
            let lines: Vec<u32> = new_side(&region.cells).map(|cell| cell.line.likeness).collect();
            let offset = lines.windows(wanted.len()).position(|window| window == wanted)?;
            Some(region.start + offset as u64)
        })
    }

    fn apply(&mut self, start: u64, cells: &[Cell]) {
        let old: Vec<Cell> = old_side(cells).map(|cell| cell.marked(Mark::Same, cell.by)).collect();
        let touching = self.touching(start, old.len() as u64);
        let place = touching.start;
        let mut region = Region::joined(self.regions.drain(touching), start, &old);
        let length_before = region.length;
        region.apply(start, cells);
        for later in &mut self.regions[place..] {
            later.start = later.start + region.length - length_before;
        }
        self.regions.insert(place, region);
    }
}

impl Region {
    /// One region of several, with the lines of `old`, which begin at `start`, around them and between them.
    fn joined(parts: impl Iterator<Item = Self>, start: u64, old: &[Cell]) -> Self {
        let mut parts = parts.peekable();
        let mut joined = Self { start: parts.peek().map_or(start, |first| first.start.min(start)), ..Self::default() };
        let fill_until = |joined: &mut Self, end: u64| {
            for line in joined.start + joined.length..end {
                joined.cells.push(old[(line - start) as usize]);
                joined.length += 1;
            }
        };
        for mut part in parts {
            fill_until(&mut joined, part.start);
            joined.length += part.length;
            joined.cells.append(&mut part.cells);
        }
        fill_until(&mut joined, start + old.len() as u64);
        joined
    }

    fn apply(&mut self, start: u64, changes: &[Cell]) {
        let mut cells = Vec::with_capacity(self.cells.len() + changes.len());
        let mut changes = changes.iter().copied().peekable();
        let mut line = self.start;
        for cell in &self.cells {
            if cell.line.mark == Mark::Removed {
                cells.push(*cell);
                continue;
            }
            let mut removal = None;
            if line >= start {
                while let Some(added) = changes.next_if(|change| change.line.mark == Mark::Added) {
                    cells.push(added);
                }
                removal = changes.next().filter(|change| change.line.mark == Mark::Removed);
            }
            match removal {
                None => cells.push(*cell),
                Some(_) if cell.line.mark == Mark::Added => {}
                Some(removal) => cells.push(cell.marked(Mark::Removed, removal.by)),
            }
            line += 1;
        }
        cells.extend(changes);
        self.length = new_side(&cells).count() as u64;
        self.cells = cells;
    }

    /// Compares the old lines with the new ones afresh, since a later patch may have put back what an earlier removed.
    pub fn net(&self) -> Net {
        let old: Vec<Cell> = old_side(&self.cells).copied().collect();
        let new: Vec<Cell> = new_side(&self.cells).copied().collect();
        let [old_hashes, new_hashes] = [&old, &new].map(|side| side.iter().map(|it| it.line.hash).collect::<Vec<_>>());
        let steps = align::align(&old_hashes, &new_hashes);
        if steps.len() >= self.cells.len() {
            return self.as_applied();
        }
        // A line that no patch changed can count as moved here. It goes to the patch that changed the line before it.
        let mut by = self.cells.iter().find(|cell| cell.line.mark != Mark::Same).map_or(0, |cell| cell.by);
        let mut cells = Vec::with_capacity(steps.len());
        for step in &steps {
            let cell = if step.mark == Mark::Added { new[step.new] } else { old[step.old] };
            if cell.line.mark != Mark::Same {
                by = cell.by;
            }
            cells.push(cell.marked(step.mark, by));
        }
        Net { steps, cells }
    }

    fn as_applied(&self) -> Net {
        let mut cells = self.cells.clone();
        for changed in cells.split_mut(|cell| cell.line.mark == Mark::Same) {
            changed.sort_by_key(|cell| cell.line.mark == Mark::Added);
        }
        Net { steps: align::steps(cells.iter().map(|cell| cell.line.mark)), cells }
    }
}
