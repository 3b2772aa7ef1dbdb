//! Keys and what they are bound to: the table's defaults, with the user's changes.

use std::path::Path;

use crokey::KeyCombination;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::key_table::{IN_THE_BOX, TABLE, Usual, Verb};
use crate::sys::config::{Loaded, Problem};
use crate::sys::text;

#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    pub action: Verb,
    pub group: &'static str,
    pub keys: Vec<Key>,
    pub short: &'static str,
    pub help: &'static str,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    pub written: String,
    code: KeyCode,
    modifiers: KeyModifiers,
}

impl TryFrom<String> for Key {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        // crokey reads `G` as `g`.
        let single = written.parse::<char>().ok().map(|c| KeyCombination::new(KeyCode::Char(c), KeyModifiers::NONE));
        let parsed =
            single.or_else(|| crokey::parse(&written.replace('+', "-")).ok()).filter(|key| key.codes.len() == 1);
        let key = parsed
            .ok_or_else(|| format!("`{}` is no key; write one like x, X, ctrl-x or f5", text::excerpt(&written, 30)))?;
        let (code, modifiers) = normal(*key.codes.first(), key.modifiers);
        Ok(Self { written, code, modifiers })
    }
}

/// Terminals differ on whether they report Shift with a character that already shows it.
fn normal(code: KeyCode, modifiers: KeyModifiers) -> (KeyCode, KeyModifiers) {
    match code {
        KeyCode::Char(c) if modifiers.contains(KeyModifiers::SHIFT) => {
            (KeyCode::Char(c.to_ascii_uppercase()), modifiers - KeyModifiers::SHIFT)
        }
        KeyCode::BackTab => (code, modifiers - KeyModifiers::SHIFT),
        _ => (code, modifiers),
    }
}

impl Key {
    pub fn label(&self) -> String {
        let symbols = [("enter", "⏎"), ("up", "↑"), ("down", "↓"), ("left", "←"), ("right", "→"), ("backtab", "⇧tab")];
        let symbol = symbols.iter().find(|(name, _)| *name == self.written).map(|(_, symbol)| (*symbol).to_owned());
        symbol.unwrap_or_else(|| self.written.replace("ctrl-", "^").replace("-enter", "-⏎"))
    }

    fn is(&self, other: &Self) -> bool {
        (self.code, self.modifiers) == (other.code, other.modifiers)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Keymap {
    pub browse: Vec<Binding>,
    /// In the send box.
    pub compose: Vec<Binding>,
}

impl Default for Keymap {
    fn default() -> Self {
        let binding = |usual: &Usual| {
            let keys = usual.keys.iter().filter_map(|key| Key::try_from((*key).to_owned()).ok());
            Binding {
                action: usual.verb,
                group: usual.group,
                keys: keys.collect(),
                short: usual.short,
                help: usual.help,
            }
        };
        let (compose, browse) = TABLE.iter().map(binding).partition(|binding| binding.group == IN_THE_BOX);
        Self { browse, compose }
    }
}

pub fn is_plain(key: KeyEvent) -> bool {
    (key.modifiers - KeyModifiers::SHIFT).is_empty()
}

/// What the key would add to a text.
pub fn character(key: KeyEvent) -> Option<char> {
    key.code.as_char().filter(|_| is_plain(key))
}

pub fn lookup(bindings: &[Binding], event: KeyEvent) -> Option<Verb> {
    let pressed = normal(event.code, event.modifiers);
    bindings
        .iter()
        .find(|binding| binding.keys.iter().any(|key| (key.code, key.modifiers) == pressed))
        .map(|it| it.action)
}

impl Keymap {
    /// A key that the user gives to one action is taken from any other.
    pub fn with_changes(loaded: &Loaded, file: &Path) -> (Self, Vec<Problem>) {
        let mut keymap = Self::default();
        let mut problems = Vec::new();
        for (name, keys) in &loaded.config.keys {
            let parsed: Result<Vec<Key>, String> =
                keys.get_ref().as_slice().iter().cloned().map(Key::try_from).collect();
            if let Err(message) = parsed.and_then(|parsed| keymap.bind(name, &parsed)) {
                problems.push(Problem::at(file, &loaded.source, keys.span().start, message));
            }
        }
        (keymap, problems)
    }

    fn bind(&mut self, name: &str, keys: &[Key]) -> Result<(), String> {
        let has_it = |table: &&mut Vec<Binding>| table.iter().any(|binding| binding.action.name() == name);
        let Some(table) = [&mut self.browse, &mut self.compose].into_iter().find(has_it) else {
            let names: Vec<&str> = self.browse.iter().chain(&self.compose).map(|it| it.action.name()).collect();
            let advice = text::likely_spelling(name, names)
                .map_or_else(|| "docs/keys.md lists them".to_owned(), |likely| format!("did you mean `{likely}`?"));
            return Err(format!("unknown action `{}`; {advice}", text::excerpt(name, 40)));
        };
        for binding in table {
            if binding.action.name() == name {
                binding.keys = keys.to_vec();
            } else {
                binding.keys.retain(|key| !keys.iter().any(|taken| taken.is(key)));
            }
        }
        Ok(())
    }

    pub fn binding(&self, verb: Verb) -> Option<&Binding> {
        self.browse.iter().chain(&self.compose).find(|binding| binding.action == verb)
    }

    /// The first key of an action, for a hint.
    pub fn label(&self, verb: Verb) -> String {
        self.binding(verb).and_then(|binding| binding.keys.first()).map(Key::label).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `UPDATE_KEYS=1` writes the list in `docs/keys.md` anew.
    #[test]
    fn no_key_is_bound_twice_and_the_docs_list_every_binding() {
        let keymap = Keymap::default();
        let mut tables = String::new();
        for bindings in [&keymap.browse, &keymap.compose] {
            for group in bindings.chunk_by(|one, next| one.group == next.group) {
                let mut actions = Vec::new();
                for binding in group {
                    for key in &binding.keys {
                        assert_eq!(lookup(bindings, KeyEvent::new(key.code, key.modifiers)), Some(binding.action));
                    }
                    let keys = binding.keys.iter().map(|key| format!("`{}` ", key.written));
                    actions.push(keys.chain([binding.action.name().to_owned()]).collect::<String>());
                }
                tables += &format!("- **{}:** {}.\n", group[0].group, actions.join(", "));
            }
        }
        let bound = keymap.browse.iter().chain(&keymap.compose).map(|binding| binding.keys.len());
        assert_eq!(bound.sum::<usize>(), TABLE.iter().map(|usual| usual.keys.len()).sum::<usize>());

        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/keys.md");
        let docs = std::fs::read_to_string(path).unwrap();
        let start = docs.find("- **").unwrap();
        let end = start + docs[start..].find("\n## ").unwrap();
        if std::env::var_os("UPDATE_KEYS").is_some() {
            std::fs::write(path, [&docs[..start], &tables, &docs[end..]].concat()).unwrap();
        } else {
            assert_eq!(docs[start..end], tables, "run `UPDATE_KEYS=1 cargo test --lib keys`");
        }
    }

    #[test]
    fn users_rebind_and_hear_of_their_mistakes() {
        let source = "[keys]\nsend = [\"x\", \"ctrl-s\"]\nqiut = \"Q\"\nzoom = \"hyper-z\"\n".to_owned();
        let loaded = Loaded { config: toml::from_str(&source).unwrap(), source, problems: Vec::new() };
        let (keymap, problems) = Keymap::with_changes(&loaded, Path::new("c"));
        let press = |c| lookup(&keymap.browse, KeyEvent::from(KeyCode::Char(c)));
        assert_eq!([press('x'), press('s'), press('z')], [Some(Verb::Send), None, Some(Verb::Zoom)]);
        assert_eq!(problems[0].to_string(), "c:3: unknown action `qiut`; did you mean `quit`?");
        assert_eq!(problems[1].line, Some(4));
    }
}
