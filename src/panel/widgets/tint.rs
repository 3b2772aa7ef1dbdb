//! Suits a theme to the terminal's background: tints for changed lines, and darker colours on a light one.

use ratatui::style::{Color, Style};

use super::theme::Theme;

pub type Rgb = [u8; 3];

const GREEN: Rgb = [46, 160, 67];
const RED: Rgb = [248, 81, 73];

/// What the environment says of the terminal.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Abilities {
    has_true_colour: bool,
    has_256_colours: bool,
    is_light: Option<bool>,
}

impl Abilities {
    pub fn of_environment() -> Self {
        let read = |name| std::env::var(name).unwrap_or_default();
        let background = read("COLORFGBG").rsplit(';').next().and_then(|index| index.parse::<u8>().ok());
        Self {
            has_true_colour: matches!(read("COLORTERM").as_str(), "truecolor" | "24bit"),
            has_256_colours: !["linux", "dumb", "ansi", "vt100", "vt220"].contains(&read("TERM").as_str()),
            is_light: background.map(|index| index == 7 || index > 8),
        }
    }
}

/// Where the background is not known, the theme stays as it is: a tint for the wrong one could not be read.
pub fn apply(theme: &mut Theme, background: Option<Rgb>, abilities: Abilities) {
    let Some(is_light) = background.map(is_light).or(abilities.is_light) else { return };
    let tints = match background {
        Some(ground) if abilities.has_true_colour => {
            let [line, word] = if is_light { [0.14, 0.36] } else { [0.18, 0.45] };
            [(GREEN, line), (GREEN, word), (RED, line), (RED, word)].map(|(hue, share)| mix(ground, hue, share))
        }
        _ if !abilities.has_256_colours => return,
        _ if is_light => [194, 157, 224, 217].map(Color::Indexed),
        _ => [22, 28, 52, 124].map(Color::Indexed),
    };
    let [added, added_word, removed, removed_word] = tints.map(|tint| Style::new().bg(tint));
    *theme = Theme { added, added_word: added_word.bold(), removed, removed_word: removed_word.bold(), ..*theme };
    if is_light {
        darken(theme);
    }
}

/// Many light terminals keep the bright cyan, yellow and green that were chosen for black.
fn darken(theme: &mut Theme) {
    let Theme { accent, good, warn, code, high, string, constant, .. } = theme;
    for style in [accent, good, warn, code, high, string, constant] {
        style.fg = style.fg.map(|colour| match colour {
            Color::Cyan => Color::Indexed(24),
            Color::Yellow => Color::Indexed(130),
            Color::Green => Color::Indexed(28),
            other => other,
        });
    }
}

fn is_light([red, green, blue]: Rgb) -> bool {
    0.299 * f32::from(red) + 0.587 * f32::from(green) + 0.114 * f32::from(blue) > 128.0
}

fn mix(ground: Rgb, hue: Rgb, share: f32) -> Color {
    let channel = |at: usize| (f32::from(ground[at]) * (1.0 - share) + f32::from(hue[at]) * share).round() as u8;
    Color::Rgb(channel(0), channel(1), channel(2))
}
