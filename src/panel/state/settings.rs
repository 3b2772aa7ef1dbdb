//! What the panel takes from the config file, the flags and the environment.

use std::sync::Arc;

use crate::panel::widgets::keys::Keymap;
use crate::panel::widgets::theme::Theme;
use crate::panel::widgets::tint::{self, Abilities, Rgb};
use crate::session::host::Managed;
use crate::sys::config::{Config, Loaded};
use crate::sys::paths::Paths;
use crate::sys::prices::Prices;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub config: Config,
    pub keymap: Keymap,
    pub theme: Theme,
    abilities: Abilities,
    pub prices: Arc<Prices>,
    pub managed: Option<Managed>,
    /// Each with its file and line.
    pub problems: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        let (config, keymap, prices, problems) = Default::default();
        Self {
            config,
            keymap,
            theme: Theme::terminal(),
            abilities: Abilities::default(),
            prices,
            problems,
            managed: None,
        }
    }
}

impl Settings {
    pub fn load(paths: &Paths, theme_flag: Option<&str>) -> Self {
        let loaded = Config::load(&paths.config_file());
        let (keymap, key_problems) = Keymap::with_changes(&loaded, &paths.config_file());
        let Loaded { config, problems, .. } = loaded;
        let mut problems: Vec<String> = problems.iter().chain(&key_problems).map(ToString::to_string).collect();
        let mut theme = match Theme::load(theme_flag.unwrap_or(&config.ui.theme), &paths.themes()) {
            Ok((theme, faults)) => {
                problems.extend(faults.iter().map(ToString::to_string));
                theme
            }
            Err(message) => {
                problems.push(format!("{}: {message}", paths.config_file().display()));
                Theme::terminal()
            }
        };
        if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
            theme = theme.without_colour();
        }
        let (prices, abilities) = (Arc::new(config.prices()), Abilities::of_environment());
        let mut settings =
            Self { prices, config, keymap, theme, abilities, problems, managed: Managed::on_disk(paths) };
        settings.tint(None);
        settings
    }

    pub fn tint(&mut self, background: Option<Rgb>) {
        if self.theme.takes_tints {
            tint::apply(&mut self.theme, background, self.abilities);
        }
    }
}
