//! Feeds libFuzzer's inputs to the parsers. `scripts/fuzz` runs it.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| claude_mods_tui::fuzz::feed(input));
