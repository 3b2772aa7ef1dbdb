//! What screens are made of. Nothing here knows which session is shown.

pub mod body;
pub mod canvas;
pub mod cells;
mod changed_words;
pub mod diff;
pub mod diff_view;
pub mod facts;
pub mod field;
pub mod highlight;
pub mod key_table;
pub mod keys;
pub mod list;
mod long_line;
pub mod markdown;
pub mod reader;
pub mod scroll;
pub mod theme;
pub mod time_axis;
pub mod tint;
pub mod wrap;
