//! A [`Value`] as a serde deserializer, which gives errors their place and setting.

use serde::de::value::StrDeserializer;
use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, IntoDeserializer, MapAccess, SeqAccess,
    VariantAccess, Visitor,
};

use crate::units::parse_number;
use crate::value::{Entry, Kind, Value};
use crate::{Error, InputFile, Place, Result, same_key, shorthand};

/// The known spelling of a name, or the name as written.
fn spelling<'a>(name: &'a str, known: &[&'static str]) -> StrDeserializer<'a, Error> {
    known.iter().copied().find(|known| same_key(known, name)).unwrap_or(name).into_deserializer()
}

impl Value {
    fn number(&self) -> Result<f64> {
        let text = self.text().ok_or_else(|| self.mismatch("a number"))?;
        parse_number(text).map_err(|cause| self.error(cause))
    }

    fn whole_number(&self) -> Result<i128> {
        if let Some(Ok(exact)) = self.text().map(|text| text.replace('_', "").parse()) {
            return Ok(exact);
        }
        let number = self.number()?;
        if number.fract() == 0.0 {
            Ok(number as i128)
        } else {
            Err(self.mismatch("a whole number"))
        }
    }

    fn visit_entries<'de, V: Visitor<'de>>(
        &self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let entries = self.expect_entries()?.iter();
        visitor
            .visit_map(Entries { entries, fields, current: None })
            .map_err(|error| error.or_at(&self.place))
    }
}

macro_rules! whole_numbers {
    ($($method:ident $visit:ident $type:ty;)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            let number = self.whole_number()?;
            visitor.$visit(<$type>::try_from(number).map_err(|_| match number {
                ..0 => self.mismatch("a number that is not negative"),
                _ => self.mismatch(&format!("a number up to {}", <$type>::MAX)),
            })?)
        }
    )*};
}

impl<'de> Deserializer<'de> for &Value {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match &self.kind {
            Kind::Null => visitor.visit_unit(),
            Kind::List(_) => self.deserialize_seq(visitor),
            Kind::Map(_) => self.deserialize_map(visitor),
            Kind::Scalar { text, quoted: true } => visitor.visit_str(text),
            Kind::Scalar { text, .. } => {
                if let Ok(number) = text.parse() {
                    visitor.visit_u64(number)
                } else if let Some(number) = text.parse().ok().filter(|x: &f64| x.is_finite()) {
                    visitor.visit_f64(number)
                } else if let Ok(flag) = text.parse() {
                    visitor.visit_bool(flag)
                } else {
                    visitor.visit_str(text)
                }
            }
        }
    }

    whole_numbers! {
        deserialize_u8 visit_u8 u8;
        deserialize_u16 visit_u16 u16;
        deserialize_u32 visit_u32 u32;
        deserialize_u64 visit_u64 u64;
        deserialize_i32 visit_i32 i32;
        deserialize_i64 visit_i64 i64;
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_f64(self.number()?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.text().map(str::to_lowercase).as_deref() {
            Some("true" | "yes" | "on") => visitor.visit_bool(true),
            Some("false" | "no" | "off") => visitor.visit_bool(false),
            _ => Err(self.mismatch("true or false")),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_str(self.text().ok_or_else(|| self.mismatch("a single value"))?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        if name == shorthand::MARK && self.entries().is_none() {
            return visitor.visit_some(self);
        }
        if name != InputFile::MARK {
            return visitor.visit_newtype_struct(self);
        }
        let InputFile(path) = self.file().ok_or_else(|| self.mismatch("a file's path"))?;
        visitor.visit_newtype_struct(path.to_string_lossy().into_deserializer())
    }

    /// A lone value counts as a list of one.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let items = match &self.kind {
            Kind::List(items) => items,
            Kind::Null => &[][..],
            _ => std::slice::from_ref(self),
        };
        visitor.visit_seq(Items(items.iter().enumerate()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.visit_entries(&[], visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.visit_entries(fields, visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let (name, place, details) = self.choice()?;
        let none = Value { kind: Kind::Null, place: place.clone() };
        visitor.visit_enum(Choice { name, place, details: details.unwrap_or(&none), variants })
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i128 u128 f32 char bytes byte_buf unit unit_struct tuple tuple_struct identifier
        ignored_any
    }
}

struct Items<'a>(std::iter::Enumerate<std::slice::Iter<'a, Value>>);

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some((index, item)) = self.0.next() else { return Ok(None) };
        let locate = |error: Error| error.or_at(&item.place).under(&index.to_string());
        seed.deserialize(item).map(Some).map_err(locate)
    }
}

struct Entries<'a> {
    entries: std::slice::Iter<'a, Entry>,
    fields: &'static [&'static str],
    current: Option<&'a Entry>,
}

impl<'de> MapAccess<'de> for Entries<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.current = self.entries.next();
        let Some(Entry { key, place, .. }) = self.current else { return Ok(None) };
        seed.deserialize(spelling(key, self.fields)).map(Some).map_err(|error| error.or_at(place))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        let Entry { key, value, .. } = self.current.expect("serde asks for the key first");
        seed.deserialize(value).map_err(|error| error.or_at(&value.place).under(key))
    }
}

struct Choice<'a> {
    name: &'a str,
    place: &'a Place,
    details: &'a Value,
    variants: &'static [&'static str],
}

impl Choice<'_> {
    fn locate<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| error.or_at(&self.details.place).under(self.name))
    }
}

impl<'de> EnumAccess<'de> for Choice<'_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self)> {
        let name = spelling(self.name, self.variants);
        Ok((seed.deserialize(name).map_err(|error| error.or_at(self.place))?, self))
    }
}

impl<'de> VariantAccess<'de> for Choice<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<()> {
        self.locate(self.details.expect_keys(&[]))
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        self.locate(seed.deserialize(self.details))
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.locate(self.details.deserialize_seq(visitor))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.locate(self.details.visit_entries(fields, visitor))
    }
}
