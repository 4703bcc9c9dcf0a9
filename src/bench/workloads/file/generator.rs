//! Values for a file's markers. A marker is given a number, and its type turns that into a value.
//! The same number gives the same value, so a read finds the row that a load wrote.

use std::net::Ipv6Addr;
use std::num::NonZeroU32;

use anyhow::{Result, bail, ensure};
use quoit_model::value::timeuuid;
use scylla::frame::response::result::{CollectionType, ColumnType, NativeType};
use scylla::value::{
    Counter, CqlDate, CqlDecimal, CqlDuration, CqlTime, CqlTimestamp, CqlTimeuuid, CqlValue,
    CqlVarint,
};
use serde::Deserialize;
use uuid::{Builder, Uuid};

use crate::bench::data::Data;
use crate::bench::values::{VALUE_SIZES, next_version, noise, random_bytes};

/// Of a text or a blob that is a key, or part of something.
pub const SMALL: usize = 16;
const ELEMENTS: u16 = 3;
const LETTERS: &[u8; 32] = b"0123456789abcdefghijklmnopqrstuv";

#[derive(Clone, Copy, Deserialize)]
#[serde(
    untagged,
    expecting = "a number; or \"row\", \"partition\", \"position\", \"new\", \"random\" or \"now\"; \
                 or a table with any of from, modulo, plus, size and elements"
)]
pub enum Recipe {
    Plain(Source),
    Detailed(Details),
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Details {
    from: Option<Source>,
    modulo: Option<NonZeroU32>,
    #[serde(default)]
    plus: i64,
    size: Option<usize>,
    elements: Option<u16>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Row,
    Partition,
    Position,
    /// Past the last row, and another for each request.
    New,
    Random,
    Now,
    #[serde(untagged)]
    Constant(i64),
}

/// What a statement is run for.
#[derive(Clone, Copy)]
pub struct Turn {
    pub row: i64,
    /// Unlike that of any other turn of the run.
    pub number: i64,
}

pub struct Generator {
    kind: ColumnType<'static>,
    source: Source,
    details: Details,
    size: usize,
    /// Keeps one marker's random numbers apart from another's.
    stream: u64,
}

impl Generator {
    /// `size` is that of its texts and blobs, unless the recipe has one.
    pub fn new(
        name: &str,
        kind: &ColumnType<'static>,
        recipe: Option<Recipe>,
        size: usize,
    ) -> Result<Self> {
        let details = match recipe {
            Some(Recipe::Plain(source)) => Details { from: Some(source), ..Details::default() },
            Some(Recipe::Detailed(details)) => details,
            None => Details::default(),
        };
        let source = details.from.unwrap_or(match (name, kind) {
            ("[limit]" | "[per_partition_limit]", _) => Source::Constant(100),
            ("[ttl]", _) => Source::Constant(86_400),
            ("[timestamp]", _) => Source::Now,
            (_, ColumnType::Native(NativeType::Counter)) => Source::Constant(1),
            _ => Source::Row,
        });
        let size = details.size.unwrap_or(size);
        let stream = xxhash_rust::xxh3::xxh3_64(name.as_bytes());
        let generator = Self { kind: kind.clone(), source, details, size, stream };
        ensure!(generator.weight(kind) <= *VALUE_SIZES.end() as f64, "it would exceed 16 MiB");
        generator.value_of(kind, 0)?;
        Ok(generator)
    }

    /// Whether a later request for the same row is given the same value.
    pub fn is_repeatable(&self) -> bool {
        !matches!(self.source, Source::New | Source::Random | Source::Now)
    }

    pub fn value(&self, data: &Data, turn: Turn) -> CqlValue {
        let number = match self.source {
            Source::Row => data.first_key + turn.row,
            Source::Partition => data.place(turn.row).0,
            Source::Position => data.place(turn.row).1,
            Source::New => (data.first_key + data.rows).wrapping_add(turn.number),
            Source::Random => (data.keys.draw(turn.number, self.stream) >> 1) as i64,
            Source::Now => match self.kind {
                ColumnType::Native(NativeType::Timestamp) => next_version() as i64 / 1000,
                ColumnType::Native(NativeType::Date) => next_version() as i64 / 86_400_000_000,
                _ => next_version() as i64,
            },
            Source::Constant(number) => number,
        };
        let number = self.details.modulo.map_or(number, |it| number.rem_euclid(it.get().into()));
        let value = self.value_of(&self.kind, number.wrapping_add(self.details.plus));
        value.expect("the type was tried when the generator was made")
    }

    fn elements(&self) -> u16 {
        self.details.elements.unwrap_or(ELEMENTS)
    }

    /// About the bytes of a value.
    fn weight(&self, kind: &ColumnType) -> f64 {
        let elements = f64::from(self.elements());
        match kind {
            ColumnType::Native(NativeType::Ascii | NativeType::Text | NativeType::Blob) => {
                self.size.max(1) as f64
            }
            ColumnType::Collection { typ: CollectionType::Map(key, value), .. } => {
                elements * (self.weight(key) + self.weight(value))
            }
            ColumnType::Collection {
                typ: CollectionType::List(it) | CollectionType::Set(it),
                ..
            } => elements * self.weight(it),
            ColumnType::Vector { typ, dimensions } => f64::from(*dimensions) * self.weight(typ),
            ColumnType::Tuple(kinds) => kinds.iter().map(|it| self.weight(it)).sum(),
            ColumnType::UserDefinedType { definition, .. } => {
                definition.field_types.iter().map(|(_, it)| self.weight(it)).sum()
            }
            _ => 8.0,
        }
    }

    /// A collection holds the values of this number and the next few.
    fn value_of(&self, kind: &ColumnType, number: i64) -> Result<CqlValue> {
        let run = |kind: &ColumnType, count: u16| -> Result<Vec<_>> {
            (0..count).map(|it| self.value_of(kind, number.wrapping_add(it.into()))).collect()
        };
        Ok(match kind {
            ColumnType::Native(kind) => self.scalar(kind, number)?,
            ColumnType::Collection { typ: CollectionType::List(kind), .. } => {
                CqlValue::List(run(kind, self.elements())?)
            }
            ColumnType::Collection { typ: CollectionType::Set(kind), .. } => {
                CqlValue::Set(run(kind, self.elements())?)
            }
            ColumnType::Collection { typ: CollectionType::Map(key, value), .. } => {
                let (keys, values) = (run(key, self.elements())?, run(value, self.elements())?);
                CqlValue::Map(keys.into_iter().zip(values).collect())
            }
            ColumnType::Vector { typ, dimensions } => CqlValue::Vector(run(typ, *dimensions)?),
            ColumnType::Tuple(kinds) => {
                let fields = kinds.iter().map(|kind| self.value_of(kind, number).map(Some));
                CqlValue::Tuple(fields.collect::<Result<_>>()?)
            }
            ColumnType::UserDefinedType { definition, .. } => {
                let fields = definition.field_types.iter();
                let fields = fields
                    .map(|(name, it)| Ok((name.to_string(), Some(self.value_of(it, number)?))));
                CqlValue::UserDefinedType {
                    keyspace: definition.keyspace.to_string(),
                    name: definition.name.to_string(),
                    fields: fields.collect::<Result<_>>()?,
                }
            }
            other => bail!("no values can be made for {other:?}"),
        })
    }

    fn scalar(&self, kind: &NativeType, number: i64) -> Result<CqlValue> {
        const NANOS_A_DAY: i64 = 86_400_000_000_000;
        let bytes = || random_bytes(noise(number as u64, 0), self.size);
        let text = || bytes().iter().map(|it| char::from(LETTERS[usize::from(it % 32)])).collect();
        let bits = noise(number as u64, 1);
        Ok(match kind {
            NativeType::Ascii => CqlValue::Ascii(text()),
            NativeType::Text => CqlValue::Text(text()),
            NativeType::Blob => CqlValue::Blob(bytes()),
            NativeType::Boolean => CqlValue::Boolean(number & 1 == 1),
            NativeType::TinyInt => CqlValue::TinyInt(number as i8),
            NativeType::SmallInt => CqlValue::SmallInt(number as i16),
            NativeType::Int => CqlValue::Int(number as i32),
            NativeType::BigInt => CqlValue::BigInt(number),
            NativeType::Counter => CqlValue::Counter(Counter(number)),
            NativeType::Varint => CqlValue::Varint(CqlVarint::from_signed_bytes_be(digits(number))),
            NativeType::Decimal => {
                CqlValue::Decimal(CqlDecimal::from_signed_be_bytes_and_exponent(digits(number), 2))
            }
            NativeType::Float => CqlValue::Float(number as f32),
            NativeType::Double => CqlValue::Double(number as f64),
            NativeType::Timestamp => CqlValue::Timestamp(CqlTimestamp(number)),
            NativeType::Date => CqlValue::Date(CqlDate((number as u32).wrapping_add(1 << 31))),
            NativeType::Time => CqlValue::Time(CqlTime(number.rem_euclid(NANOS_A_DAY))),
            NativeType::Duration => CqlValue::Duration(CqlDuration {
                months: 0,
                days: 0,
                nanoseconds: number & i64::MAX,
            }),
            NativeType::Inet => {
                CqlValue::Inet(Ipv6Addr::from(0xfd << 120 | u128::from(number as u64)).into())
            }
            NativeType::Uuid => {
                let random = Uuid::from_u64_pair(bits, number as u64).into_bytes();
                CqlValue::Uuid(Builder::from_random_bytes(random).into_uuid())
            }
            NativeType::Timeuuid => {
                let ticks = number.rem_euclid(1 << 55) * 10;
                let tail = (bits >> 2 | 1 << 63).to_be_bytes();
                CqlValue::Timeuuid(CqlTimeuuid::from_bytes(timeuuid::at(ticks, tail)))
            }
            other => bail!("no values can be made for {other:?}"),
        })
    }
}

fn digits(number: i64) -> Vec<u8> {
    bigdecimal::num_bigint::BigInt::from(number).to_signed_bytes_be()
}
