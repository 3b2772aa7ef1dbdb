//! Styles named by meaning, from the bundled themes or the user's own.

use std::path::Path;

use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;

use crate::sys::config::{self, Problem};
use crate::sys::level::Level;
use crate::sys::paths::children;
use crate::sys::text;

const BUNDLED: [(&str, &str); 6] = [
    ("terminal", include_str!("../../../themes/terminal.toml")),
    ("light", include_str!("../../../themes/light.toml")),
    ("high-contrast", include_str!("../../../themes/high-contrast.toml")),
    ("catppuccin", include_str!("../../../themes/catppuccin.toml")),
    ("gruvbox", include_str!("../../../themes/gruvbox.toml")),
    ("nord", include_str!("../../../themes/nord.toml")),
];

macro_rules! roles {
    ($($role:ident),+) => {
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Theme {
            $(pub $role: Style,)+
            /// It names no style for changed lines, so they are tinted for the terminal.
            pub takes_tints: bool,
        }

        #[derive(Default, Deserialize)]
        #[serde(deny_unknown_fields)]
        struct File { $($role: Option<Written>),+ }

        impl Theme {
            fn apply(&mut self, file: File) {
                $(self.$role = file.$role.map_or(self.$role, |written| written.0);)+
            }

            /// For `NO_COLOR`. Bold and dim stay.
            pub fn without_colour(self) -> Self {
                Self { $($role: Style::new().add_modifier(self.$role.add_modifier),)+ takes_tints: false }
            }
        }
    };
}

roles!(
    text,
    muted,
    accent,
    heading,
    border,
    selection,
    good,
    warn,
    bad,
    code,
    low,
    medium,
    high,
    xhigh,
    max,
    added,
    removed,
    added_word,
    removed_word,
    keyword,
    string,
    comment,
    constant,
    function,
    type_name
);

impl File {
    /// A theme that says nothing of diffs and code gets them in the colours that it does name, which suit its background.
    fn completed(mut self) -> Self {
        let marked = |written: Option<Written>| written.map(|written| Written(written.0.bold().underlined()));
        self.added = self.added.or(self.good);
        self.removed = self.removed.or(self.bad);
        self.added_word = self.added_word.or(marked(self.good));
        self.removed_word = self.removed_word.or(marked(self.bad));
        self.keyword = self.keyword.or(self.code);
        self.string = self.string.or(self.warn);
        self.comment = self.comment.or(self.muted);
        self.constant = self.constant.or(self.warn);
        self.function = self.function.or(self.accent);
        self.type_name = self.type_name.or(self.accent);
        self
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
struct Written(Style);

impl TryFrom<String> for Written {
    type Error = String;

    fn try_from(words: String) -> Result<Self, String> {
        let colour = |word: &str| {
            word.parse::<Color>().map_err(|_| format!("`{word}` is no colour; use a name, 0 to 255, or #rrggbb"))
        };
        let mut style = Style::new();
        let mut words = words.split_whitespace();
        while let Some(word) = words.next() {
            style = match word {
                "bold" => style.add_modifier(Modifier::BOLD),
                "dim" => style.add_modifier(Modifier::DIM),
                "italic" => style.add_modifier(Modifier::ITALIC),
                "underline" => style.add_modifier(Modifier::UNDERLINED),
                "reverse" => style.add_modifier(Modifier::REVERSED),
                "on" => style.bg(colour(words.next().unwrap_or_default())?),
                _ => style.fg(colour(word)?),
            };
        }
        Ok(Self(style))
    }
}

impl Theme {
    pub fn terminal() -> Self {
        let mut theme = Self::default();
        theme.apply(config::parse::<File>(Path::new(""), BUNDLED[0].1).0.completed());
        theme
    }

    /// A file in `folder` wins over a bundled theme of its name.
    pub fn load(name: &str, folder: &Path) -> Result<(Self, Vec<Problem>), String> {
        let path = folder.join(format!("{name}.toml"));
        let own = std::fs::read(&path).ok().map(|bytes| text::decode_file(&bytes));
        let bundled = BUNDLED.iter().find(|(known, _)| *known == name).map(|(_, source)| *source);
        let Some(source) = own.as_deref().or(bundled) else {
            let own =
                children(folder).filter_map(|path| Some(path.file_name()?.to_str()?.strip_suffix(".toml")?.to_owned()));
            let names: Vec<String> = BUNDLED.iter().map(|(name, _)| (*name).to_owned()).chain(own).collect();
            return Err(format!("there is no theme `{}`; use one of {}", text::excerpt(name, 40), names.join(", ")));
        };
        let (file, problems): (File, _) = config::parse(&path, source);
        let mut theme = Self::terminal();
        theme.takes_tints = file.added.is_none() && file.removed.is_none();
        theme.apply(file.completed());
        Ok((theme, problems))
    }

    pub fn effort(&self, level: Option<Level>) -> Style {
        match level {
            Some(Level::Low) => self.low,
            Some(Level::Medium) => self.medium,
            Some(Level::High) => self.high,
            Some(Level::Xhigh) => self.xhigh,
            Some(Level::Max) => self.max,
            None => self.muted,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bundled_themes_are_sound_and_a_users_own_starts_from_the_default() {
        let folder = tempfile::tempdir().unwrap();
        for (name, _) in BUNDLED {
            assert_eq!(Theme::load(name, folder.path()).unwrap().1, [], "{name}");
        }
        std::fs::write(folder.path().join("mine.toml"), "accent = \"bold #ff0000 on 17\"\ngood = \"gren\"").unwrap();
        let (theme, problems) = Theme::load("mine", folder.path()).unwrap();
        assert_eq!(theme.accent, Style::new().bold().fg(Color::Rgb(255, 0, 0)).bg(Color::Indexed(17)));
        assert_eq!((theme.good, problems[0].line), (Theme::terminal().good, Some(2)));
        assert_eq!((theme.function, theme.added), (theme.accent, Theme::terminal().added));
        assert_eq!(theme.without_colour().accent, Style::new().bold());
        assert!(Theme::load("nrod", folder.path()).unwrap_err().contains("nord, mine"));
    }
}
