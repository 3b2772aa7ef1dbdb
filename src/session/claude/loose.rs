//! Fields that never fail to parse. Their types change between versions, and one odd field must not cost its record.

use std::borrow::Cow;

use super::skim::{Raw, Read, Skim};

/// `None` when the field is absent or has a shape that `T` does not take.
#[derive(Debug)]
pub struct Loose<T>(pub Option<T>);

pub type Text<'a> = Loose<Cow<'a, str>>;

impl<T> Default for Loose<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl Text<'_> {
    pub fn get(&self) -> Option<&str> {
        self.0.as_deref().filter(|text| !text.is_empty())
    }

    pub fn text(&self) -> &str {
        self.get().unwrap_or_default()
    }

    pub fn owned(&self) -> Option<String> {
        self.get().map(str::to_owned)
    }
}

impl Loose<bool> {
    pub fn is_set(&self) -> bool {
        self.0 == Some(true)
    }
}

impl Loose<f64> {
    pub fn count(&self) -> Option<u64> {
        self.0.map(|number| number as u64)
    }
}

/// A place that a JSON value is read into. A value of a shape that it does not take is passed over.
pub trait Field<'a>: Default {
    fn read(&mut self, json: &mut Skim<'a>) -> Read;
}

/// Declares a struct that is read from an object: each field with its key. Its lifetime, if any, is `'a`.
macro_rules! object {
    ($(#[$doc:meta])* $visible:vis struct $name:ident $(<$life:lifetime>)? {
        $($key:literal => $field_visible:vis $field:ident: $kind:ty,)+
    }) => {
        $(#[$doc])*
        #[derive(Default)]
        $visible struct $name $(<$life>)? {
            $($field_visible $field: $kind,)+
        }

        impl<'a> $crate::session::claude::loose::Object<'a> for $name $(<$life>)? {
            fn fill(&mut self, json: &mut $crate::session::claude::skim::Skim<'a>) -> $crate::session::claude::skim::Read {
                json.members(|json, key| match key {
                    $($key => $crate::session::claude::loose::Field::read(&mut self.$field, json),)+
                    _ => json.pass_over().map(drop),
                })
            }
        }
    };
}
pub(crate) use object;

pub trait Object<'a>: Default {
    fn fill(&mut self, json: &mut Skim<'a>) -> Read;
}

impl<'a, T: Object<'a>> Field<'a> for Loose<T> {
    fn read(&mut self, json: &mut Skim<'a>) -> Read {
        if json.peek()? == b'{' { self.0.get_or_insert_default().fill(json) } else { json.pass_over().map(drop) }
    }
}

impl<'a, T: Object<'a>> Field<'a> for Loose<Vec<T>> {
    fn read(&mut self, json: &mut Skim<'a>) -> Read {
        if json.peek()? != b'[' {
            return json.pass_over().map(drop);
        }
        // Nearly every list has one item.
        let items = self.0.insert(Vec::with_capacity(1));
        json.items(|json| match json.peek()? {
            b'{' => items.push_mut(T::default()).fill(json),
            _ => json.pass_over().map(drop),
        })
    }
}

impl<'a> Field<'a> for Text<'a> {
    fn read(&mut self, json: &mut Skim<'a>) -> Read {
        if json.peek()? == b'"' { json.text().map(|text| self.0 = Some(text)) } else { json.pass_over().map(drop) }
    }
}

impl Field<'_> for Loose<f64> {
    fn read(&mut self, json: &mut Skim<'_>) -> Read {
        self.0 = match json.peek()? {
            b'-' | b'0'..=b'9' => json.number().ok(),
            b'"' => json.text()?.parse().ok().filter(|number: &f64| number.is_finite()),
            _ => json.pass_over().map(|_| None)?,
        };
        Ok(())
    }
}

impl Field<'_> for Loose<bool> {
    fn read(&mut self, json: &mut Skim<'_>) -> Read {
        json.pass_over().map(|raw| self.0 = Some(raw.0 == b"true"))
    }
}

impl<'a> Field<'a> for Option<Raw<'a>> {
    fn read(&mut self, json: &mut Skim<'a>) -> Read {
        *self = Some(json.pass_over()?).filter(|raw| raw.0 != b"null");
        Ok(())
    }
}

/// Parses a part that was put aside unread.
pub fn part<'a, T>(raw: Option<Raw<'a>>) -> Option<T>
where
    Loose<T>: Field<'a>,
{
    let mut field = Loose::default();
    field.read(&mut Skim::new(raw?.0)).ok().and(field.0)
}
