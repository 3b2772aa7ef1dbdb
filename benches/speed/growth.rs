//! What happens to the panel when one measure of a session grows.

use crate::data::{self, Shape};
use crate::probe::{self, Screen, binary, median};
use crate::session::{append_to_screen, key_to_frame};
use crate::support::stage::Stage;

pub fn measure() {
    println!("\nAt ten times the size");
    println!("  {:<30}first screen, ms   all read, ms   key to frame, ms   append, ms   own memory, MiB", "");
    let small = Shape { output: 5, agents: 1, ..Shape::default() };
    for times in [1, 10] {
        one(&format!("{times} times the output"), Shape { turns: 200, output: 200 * times, ..small });
    }
    for turns in [1_000, 10_000] {
        one(&format!("{turns} turns"), Shape { turns, ..small });
    }
    for rounds in [10, 100] {
        one(&format!("{} calls in each of 50 turns", 8 * rounds), Shape { turns: 50, rounds, ..small });
    }
    for agents in [300, 1_000, 3_000] {
        one(&format!("{agents} finished agents"), Shape { turns: 50, agents, ..small });
    }
}

fn one(title: &str, shape: Shape) {
    let stage = Stage::bare();
    let path = data::session(&stage.home, 0, shape);
    let command = stage.command(binary(), &["--follow", &data::id(0)]);
    let first_screen = median(5, || Screen::open(&command).time_until(data::NEWEST));
    let mut screen = Screen::open(&command);
    let Some(all_read) = screen.time_within_patience(&format!("{} ended", shape.agents)) else {
        return println!("  {title:<30}{first_screen:>16.1}   not read in {} s", probe::PATIENCE.as_secs());
    };
    screen.rest();
    let key = key_to_frame(&mut screen);
    let append = append_to_screen(&mut screen, &path, "ours");
    let memory = probe::own_memory(screen.pid);
    println!("  {title:<30}{first_screen:>16.1}{all_read:>15.0}{key:>19.1}{append:>13.1}{memory:>19.1}");
}
