//! Changes one setting in the config file, and leaves the rest as the person wrote it.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::Context;
use toml_edit::{DocumentMut, Item, Value};

use super::{Limit, Switch};
use crate::sys::paths;
use crate::sys::text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setting {
    Switch(Switch, bool),
    /// Without a value, its line is removed.
    Limit(Limit, Option<f64>),
}

pub fn save(path: &Path, setting: Setting) -> anyhow::Result<()> {
    let plain = |number: f64| if number.fract() == 0.0 { Value::from(number as i64) } else { Value::from(number) };
    let (table, key, value) = match setting {
        Setting::Switch(switch, on) => (switch.about().table, "enabled".to_owned(), Some(Value::from(on))),
        Setting::Limit(name, value) => ("limits", name.to_string(), value.map(plain)),
    };
    let source = match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        bytes => text::decode_file(&bytes.with_context(|| format!("cannot read {}", path.display()))?),
    };
    let broken =
        || format!("{} has a mistake, so it was left alone; `claude-mods-tui doctor` gives the line", path.display());
    let mut document: DocumentMut = source.parse().ok().with_context(broken)?;
    let table = document.entry(table).or_insert_with(toml_edit::table).as_table_like_mut().with_context(broken)?;
    if let Some(mut value) = value {
        let item = table.entry(&key).or_insert(Item::None);
        *value.decor_mut() = item.as_value().map(|old| old.decor().clone()).unwrap_or_default();
        *item = Item::Value(value);
    } else {
        table.remove(&key);
    }
    // The file may be a link into the person's dotfiles.
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    paths::write_atomically(&target, document.to_string().as_bytes())
        .with_context(|| format!("cannot write {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_links_stay_and_a_broken_file_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let (real, link) = (folder.path().join("real.toml"), folder.path().join("config.toml"));
        std::fs::write(&real, "# mine\n[effort]\nenabled = true # for now\n").unwrap();
        std::os::unix::fs::symlink(&real, &link).unwrap();
        save(&link, Setting::Switch(Switch::Effort, false)).unwrap();
        save(&link, Setting::Switch(Switch::Resume, false)).unwrap();
        assert_eq!(
            std::fs::read_to_string(&real).unwrap(),
            "# mine\n[effort]\nenabled = false # for now\n\n[resume]\nenabled = false\n"
        );
        std::fs::write(&real, "[effort").unwrap();
        assert!(save(&link, Setting::Switch(Switch::Effort, true)).is_err());
        assert_eq!(std::fs::read_to_string(&real).unwrap(), "[effort");
    }
}
