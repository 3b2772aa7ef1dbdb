//! Turns an error in a TOML file into advice.
//!
//! The parser's error has only a span and a sentence. The span says which entry is at fault. That entry alone is then
//! offered to the type again, with an error type that keeps the names which the type would have accepted.

use serde::de::value::MapDeserializer;
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use toml::de::{DeTable, DeValue};

use crate::sys::text;

/// `offset` is where in `source` the error begins.
pub fn explain<T: DeserializeOwned>(source: &str, offset: usize, error: &toml::de::Error) -> String {
    let advice = match DeTable::parse(source) {
        Ok(table) => unknown_name::<T>(table.get_ref(), offset),
        Err(_) if is_bare_value(source, offset) => {
            Some("expected a number, `true`, `false`, or text in quotes".to_owned())
        }
        Err(_) => None,
    };
    advice.unwrap_or_else(|| text::excerpt(error.message(), 200))
}

/// Whether a word without quotes stands where a value belongs. The parser takes `nord` for a misspelt `nan`.
fn is_bare_value(source: &str, offset: usize) -> bool {
    let start = source[..source.floor_char_boundary(offset)].trim_end_matches(char::is_alphabetic).len();
    let before = source[..start].rsplit('\n').next().unwrap_or_default();
    let after = source[start..].trim_start_matches(char::is_alphanumeric).trim_start_matches(' ');
    let expects_value = before.contains('=') && before.trim_end().ends_with(['=', '[', ',']);
    expects_value && source[start..].starts_with(char::is_alphabetic) && !after.starts_with('=')
}

fn unknown_name<T: DeserializeOwned>(table: &DeTable<'_>, offset: usize) -> Option<String> {
    let mut keys = Vec::new();
    let value = entry_at(table, offset, &mut keys)?;
    let entry = Entry { keys: &keys, value: value.as_str().unwrap_or_default() };
    let Err(Refusal::Unknown { noun, word, known }) = T::deserialize(entry) else { return None };
    // A value of another type has no spelling to mend.
    if !value.is_str() && !keys.contains(&word.as_str()) {
        return None;
    }
    let word = text::excerpt(&word, 60);
    Some(match text::likely_spelling(&word, known.iter().copied()) {
        Some(spelling) => format!("unknown {noun} `{word}`; did you mean `{spelling}`?"),
        None => format!("unknown {noun} `{word}`; use one of {}", known.join(", ")),
    })
}

/// The value of the entry that is written at `offset`. The keys that lead to it are added to `keys`.
fn entry_at<'a>(table: &'a DeTable<'a>, offset: usize, keys: &mut Vec<&'a str>) -> Option<&'a DeValue<'a>> {
    for (key, value) in table {
        keys.push(key.get_ref());
        let found = match value.get_ref() {
            _ if key.span().contains(&offset) => Some(value.get_ref()),
            DeValue::Table(inner) => entry_at(inner, offset, keys),
            other if value.span().contains(&offset) => Some(other),
            _ => None,
        };
        if found.is_some() {
            return found;
        }
        keys.pop();
    }
    None
}

#[derive(Debug, thiserror::Error)]
#[error("the entry was refused")]
enum Refusal {
    Unknown { noun: &'static str, word: String, known: &'static [&'static str] },
    Other,
}

impl de::Error for Refusal {
    fn custom<T: std::fmt::Display>(_: T) -> Self {
        Self::Other
    }

    fn unknown_field(field: &str, known: &'static [&'static str]) -> Self {
        Self::Unknown { noun: "key", word: field.to_owned(), known }
    }

    fn unknown_variant(variant: &str, known: &'static [&'static str]) -> Self {
        Self::Unknown { noun: "value", word: variant.to_owned(), known }
    }
}

/// A document that holds one value under nested keys.
struct Entry<'a> {
    keys: &'a [&'a str],
    value: &'a str,
}

impl<'de> Deserializer<'de> for Entry<'_> {
    type Error = Refusal;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        match self.keys.split_first() {
            Some((key, keys)) => {
                visitor.visit_map(MapDeserializer::new(std::iter::once((*key, Entry { keys, ..self }))))
            }
            None => visitor.visit_str(self.value),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        visitor.visit_some(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Refusal> {
        visitor.visit_enum(self.value.into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct newtype_struct
        seq tuple tuple_struct map struct identifier ignored_any
    }
}

impl IntoDeserializer<'_, Refusal> for Entry<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
