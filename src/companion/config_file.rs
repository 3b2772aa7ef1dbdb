//! Reads `config.toml` for a companion, so that a slip or a half-saved file lets no money through.
//!
//! While the file has a mistake, no limit gets looser than it was. The last version without one is kept in the cache,
//! so that this also holds for a session that starts meanwhile.

use std::path::PathBuf;

use crate::sys::clock::Millis;
use crate::sys::config::{Config, Loaded, Problem};
use crate::sys::paths::{Paths, write_atomically};

/// A file that is being saved can look sound and still lack its end. One that loosens a limit must stand this long.
pub const SAVING: Millis = 500;

pub struct ConfigFile {
    path: PathBuf,
    last_sound: PathBuf,
    /// As it was last given out. `None` before the first reading.
    in_force: Option<Config>,
    /// A sound text that would loosen a limit, and when it was first read.
    unsettled: Option<(String, Millis)>,
}

pub struct Reading {
    pub loaded: Loaded,
    /// The file must be read again after `SAVING`.
    pub is_unsettled: bool,
}

impl ConfigFile {
    pub fn new(paths: &Paths) -> Self {
        let last_sound = paths.cache.join("last-sound-config.toml");
        Self { path: paths.config_file(), last_sound, in_force: None, unsettled: None }
    }

    pub fn read(&mut self, now: Millis) -> Reading {
        let mut loaded = Config::load(&self.path);
        let is_first = self.in_force.is_none();
        let earlier = self.in_force.take().unwrap_or_else(|| Config::load(&self.last_sound).config);
        let held = loaded.config.no_looser_than(&earlier);
        let loosens = held != loaded.config;
        let is_empty = loaded.source.trim().is_empty() && self.path.exists();
        let since =
            self.unsettled.take().filter(|(source, _)| *source == loaded.source).map_or(now, |(_, since)| since);

        if loosens && !is_first && now < since + SAVING {
            self.unsettled = Some((loaded.source.clone(), since));
            loaded.config = held;
        } else if loosens && (is_empty || !loaded.problems.is_empty()) {
            let message = if is_empty {
                "it is empty, as if half saved, so the limits stay as they were; delete it to go by the defaults"
            } else {
                "until that is mended, the limits stay as they were"
            };
            loaded.problems.push(Problem { file: self.path.clone(), line: None, message: message.to_owned() });
            self.unsettled = Some((loaded.source.clone(), since - SAVING));
            loaded.config = held;
        } else if loaded.problems.is_empty() {
            self.keep_as_sound(&loaded);
        }
        self.in_force = Some(loaded.config.clone());
        Reading { loaded, is_unsettled: self.unsettled.as_ref().is_some_and(|(_, since)| now < since + SAVING) }
    }

    fn keep_as_sound(&self, loaded: &Loaded) {
        let kept = Config::load(&self.last_sound).config;
        let config = &loaded.config;
        if (kept.limits, &kept.spending, &kept.prices) != (config.limits, &config.spending, &config.prices) {
            // Should this fail, the limits still hold in the sessions that run.
            let _ = write_atomically(&self.last_sound, loaded.source.as_bytes());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOUND: &str = "[limits]\nsession_usd = 2\n[spending]\nbudget_usd = 1\n[prices.m]\ninput = 1\noutput = 1\n";

    fn read(file: &mut ConfigFile, source: &str, now: Millis) -> Reading {
        std::fs::write(&file.path, source).unwrap();
        file.read(now)
    }

    fn bounds(reading: &Reading) -> (Option<f64>, f64, usize) {
        let config = &reading.loaded.config;
        (config.limits.session_usd, config.spending.budget_usd, config.prices.len())
    }

    #[test]
    fn no_mistake_loosens_a_limit_in_a_running_session_or_a_new_one() {
        let slips = [
            SOUND.replace("session_usd", "sesion_usd"),
            SOUND.replace("session_usd =", "session_usd:"),
            SOUND.replace("[limits]", "[limit]"),
            SOUND.replace("= 2", "= 9\nagents = x"),
            SOUND.replace("budget_usd", "budget"),
            SOUND.replace("output", "outptu"),
            SOUND[..14].to_owned(),
            String::new(),
        ];
        for slip in slips {
            let folder = tempfile::tempdir().unwrap();
            let paths = Paths::all_in(folder.path());
            let mut running = ConfigFile::new(&paths);
            read(&mut running, SOUND, 0);
            let readings = [read(&mut running, &slip, 1), running.read(9_000), ConfigFile::new(&paths).read(9_000)];
            assert_eq!(readings.each_ref().map(bounds), [(Some(2.0), 1.0, 1); 3], "{slip}");
            assert!(readings[2].loaded.problems.last().unwrap().message.contains("the limits stay"), "{slip}");
            assert!(!readings[1].is_unsettled && !readings[2].is_unsettled);
        }
    }

    #[test]
    fn a_tighter_limit_holds_at_once_and_a_looser_one_once_the_file_stands_still() {
        let folder = tempfile::tempdir().unwrap();
        let mut file = ConfigFile::new(&Paths::all_in(folder.path()));
        read(&mut file, SOUND, 0);
        let limit = |reading: Reading| (reading.loaded.config.limits.session_usd, reading.is_unsettled);
        assert_eq!(limit(read(&mut file, &SOUND.replace("= 2", "= 1\nslip"), 10)), (Some(1.0), false));
        assert_eq!(limit(read(&mut file, "[limits]\n", 20)), (Some(1.0), true));
        assert_eq!(limit(file.read(19 + SAVING)), (Some(1.0), true));
        assert_eq!(limit(file.read(20 + SAVING)), (None, false));
    }
}
