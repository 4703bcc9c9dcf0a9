//! The built-in functions' names, and the types of those that take only certain ones.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use quoit_model::value::Type::{self, *};
use quoit_model::value::number::{self, Math};

use super::overloads::Signature;
use crate::plan::{Fold, Function, Measure};

#[derive(Clone)]
pub(super) enum Builtin {
    /// Which of its signatures is chosen says which function it is.
    Fixed(Vec<Signature>, fn(&Signature) -> Function),
    Math(Math),
    /// A conversion of `now()`.
    Current(Function, Type),
    Token,
    Stamps(Measure),
    MaxWriteTime,
    Aggregate(Fold),
    OfCollection(Fold),
    MapKeys,
    MapValues,
    ToJson,
    FromJson,
    Siblings,
    Context,
    Versions,
    Page,
}

/// Every function, under each of its names.
pub(super) static BUILTINS: LazyLock<BTreeMap<String, Builtin>> = LazyLock::new(|| {
    let mut all = BTreeMap::new();
    // Before Cassandra 5, to_date was toDate, which is read in lower case.
    for (name, builtin) in with_two_spellings() {
        all.insert(name.replace('_', ""), builtin.clone());
        all.insert(name, builtin);
    }
    let folds = [
        ("count", Fold::Count),
        ("min", Fold::Min),
        ("max", Fold::Max),
        ("sum", Fold::Sum),
        ("avg", Fold::Average),
    ];
    for (name, fold) in folds {
        all.insert(name.into(), Builtin::Aggregate(fold));
        all.insert(format!("collection_{name}"), Builtin::OfCollection(fold));
    }
    all.insert("map_keys".into(), Builtin::MapKeys);
    all.insert("map_values".into(), Builtin::MapValues);
    all
});

fn with_two_spellings() -> Vec<(String, Builtin)> {
    use Builtin::{Current, Fixed};
    let nothing_to = |result| vec![Signature::new(&[], result)];
    let floors = vec![
        Signature::new(&[Timestamp, Duration], Timestamp),
        Signature::new(&[Timestamp, Duration, Timestamp], Timestamp),
        Signature::new(&[TimeUuid, Duration], Timestamp),
        Signature::new(&[TimeUuid, Duration, Timestamp], Timestamp),
        Signature::new(&[Date, Duration], Date),
        Signature::new(&[Date, Duration, Date], Date),
        Signature::new(&[Time, Duration], Time),
    ];
    let moments = [TimeUuid, Timestamp, Date];
    let named = [
        ("token", Builtin::Token),
        ("writetime", Builtin::Stamps(Measure::WriteTime)),
        ("ttl", Builtin::Stamps(Measure::Ttl)),
        ("maxwritetime", Builtin::MaxWriteTime),
        ("siblings", Builtin::Siblings),
        ("context", Builtin::Context),
        ("versions", Builtin::Versions),
        ("page", Builtin::Page),
        ("to_json", Builtin::ToJson),
        ("from_json", Builtin::FromJson),
        ("uuid", Fixed(nothing_to(Uuid), |_| Function::Uuid)),
        ("now", Fixed(nothing_to(TimeUuid), |_| Function::Now)),
        ("current_timeuuid", Fixed(nothing_to(TimeUuid), |_| Function::Now)),
        ("current_date", Current(Function::ToDate, Date)),
        ("current_time", Current(Function::ToTime, Time)),
        ("current_timestamp", Current(Function::ToTimestamp, Timestamp)),
        ("min_timeuuid", Fixed(each_to(&[Timestamp], &TimeUuid), |_| Function::MinTimeUuid)),
        ("max_timeuuid", Fixed(each_to(&[Timestamp], &TimeUuid), |_| Function::MaxTimeUuid)),
        ("to_date", Fixed(each_to(&[TimeUuid, Timestamp], &Date), |_| Function::ToDate)),
        ("to_timestamp", Fixed(each_to(&[TimeUuid, Date], &Timestamp), |_| Function::ToTimestamp)),
        ("to_unix_timestamp", Fixed(each_to(&moments, &BigInt), |_| Function::ToTimestamp)),
        ("floor", Fixed(floors, |signature| Function::Floor(signature.result.clone()))),
        ("abs", Builtin::Math(Math::Abs)),
        ("exp", Builtin::Math(Math::Exp)),
        ("log", Builtin::Math(Math::Log)),
        ("log10", Builtin::Math(Math::Log10)),
        ("round", Builtin::Math(Math::Round)),
    ];
    let mut all: Vec<_> = named.into_iter().map(|(name, builtin)| (name.into(), builtin)).collect();
    for (name, kind) in Type::scalar_names().filter_map(|name| Some((name, Type::scalar(name)?))) {
        if kind == Blob {
            continue;
        }
        let reinterpret = |signature: &Signature| Function::Reinterpret(signature.result.clone());
        all.push((format!("blob_as_{name}"), Fixed(each_to(&[Blob], &kind), reinterpret)));
        all.push((format!("{name}_as_blob"), Fixed(each_to(&[kind], &Blob), reinterpret)));
    }
    all
}

fn each_to(parameters: &[Type], result: &Type) -> Vec<Signature> {
    parameters.chunks(1).map(|parameter| Signature::new(parameter, result.clone())).collect()
}

/// From each type of number to itself.
pub(super) fn numeric() -> Vec<Signature> {
    number::TYPES.map(|kind| Signature { parameters: vec![kind.clone()], result: kind }).into()
}

pub(super) fn casts_to(to: &Type) -> Vec<Signature> {
    let printable = [Ascii, Boolean, Date, Inet, Time, Timestamp, TimeUuid, Uuid];
    let mut from = match to {
        Ascii | Text => [&number::TYPES[..], &printable].concat(),
        Date | Timestamp => vec![TimeUuid, Timestamp, Date],
        _ if to.is_number() && *to != Counter => number::TYPES.into(),
        _ => Vec::new(),
    };
    from.retain(|kind| kind != to);
    each_to(&from, to)
}
