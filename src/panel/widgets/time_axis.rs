//! Lays lanes of time out in columns. Time in which nothing ran takes no room but for a mark.

use std::ops::Range;

use ratatui::style::Style;
use ratatui::text::Span;

use super::cells::span;
use super::theme::Theme;
use crate::session::reading::timeline::{Activity, Lane, Stretch, busy_times, length};
use crate::sys::clock::{Millis, SECOND};

pub const IDLE_MARK: &str = "┊";
const SHORTEST_MARKED: Millis = 5 * SECOND;

pub fn mark(activity: Activity, theme: &Theme) -> (&'static str, Style) {
    match activity {
        Activity::Model => ("▇", theme.accent),
        Activity::Tool => ("▃", theme.good),
        Activity::Person => ("◆", theme.warn),
        Activity::Agents => ("░", theme.muted),
    }
}

#[derive(Default)]
pub struct Axis {
    busy: Vec<Busy>,
    pub running_time: Millis,
    pub idle_time: Millis,
}

struct Busy {
    time: Range<Millis>,
    /// The running time before it.
    offset: Millis,
    idle_before: Millis,
}

impl Axis {
    pub fn of(lanes: &[Lane]) -> Self {
        let mut axis = Self::default();
        for time in busy_times(lanes) {
            let idle_before = axis.busy.last().map_or(0, |previous| time.start - previous.time.end);
            let offset = axis.running_time;
            axis.running_time += length(&time);
            axis.idle_time += idle_before;
            axis.busy.push(Busy { time, offset, idle_before });
        }
        axis
    }

    pub fn has_idle_marks(&self) -> bool {
        self.busy.iter().any(|busy| busy.idle_before >= SHORTEST_MARKED)
    }

    fn offset_of(&self, time: Millis) -> Millis {
        let earlier = &self.busy[..self.busy.partition_point(|busy| busy.time.start <= time)];
        earlier.last().map_or(0, |busy| busy.offset + time.min(busy.time.end) - busy.time.start)
    }

    /// Exactly `columns` wide. Each column shows what took most of its time, so a short stretch alone still shows.
    pub fn draw(&self, stretches: &[Stretch], columns: usize, theme: &Theme) -> Vec<Span<'static>> {
        let mut gaps: Vec<&Busy> = self.busy.iter().filter(|busy| busy.idle_before >= SHORTEST_MARKED).collect();
        gaps.sort_by_key(|busy| std::cmp::Reverse(busy.idle_before));
        gaps.truncate(columns / 6);
        gaps.sort_by_key(|busy| std::cmp::Reverse(busy.offset));

        let count = columns - gaps.len();
        let place = |offset: Millis| offset as f64 * count as f64 / self.running_time.max(1) as f64;
        let mut shares = vec![[0.0; Activity::ALL.len()]; count];
        for stretch in stretches {
            let start = place(self.offset_of(stretch.time.start));
            let end = place(self.offset_of(stretch.time.end));
            for (column, share) in shares.iter_mut().enumerate().take(end.ceil() as usize).skip(start as usize) {
                share[stretch.activity as usize] += end.min(column as f64 + 1.0) - start.max(column as f64);
            }
        }
        let mut cells: Vec<_> = shares.iter().map(|share| cell(share, theme)).collect();
        for gap in gaps {
            cells.insert((place(gap.offset).round() as usize).min(count), span(IDLE_MARK, theme.muted));
        }
        cells
    }
}

fn cell(share: &[f64; Activity::ALL.len()], theme: &Theme) -> Span<'static> {
    let present = Activity::ALL.into_iter().filter(|activity| share[*activity as usize] > 0.0);
    match present.max_by(|one, other| share[*one as usize].total_cmp(&share[*other as usize])) {
        Some(activity) => {
            let (shape, style) = mark(activity, theme);
            span(shape, style)
        }
        None => span("·", theme.border),
    }
}
