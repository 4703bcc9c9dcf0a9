//! Statements, and the binding of their markers.
//!
//! Nothing that a client sends becomes CQL: a name is quoted, and a value is bound to a marker
//! or, in the operations that take no markers, quoted too.
//! Requests of one shape thus have one text, by which `query` finds the plan that it has made.

use std::borrow::Cow;
use std::sync::Arc;

use quoit_model::value::json::{from_exact_json, from_json_string};
use quoit_model::value::{quote_name, quote_text};
use quoit_query::{Client, ColumnSpec, Engine, Outcome, Parameters, Prepared, Value};
use serde_json::value::RawValue;
use smallvec::SmallVec;

use super::call::Call;
use super::problem::{Code, Problem};

/// As much as a request can hold. One named value can fill many markers.
const MAX_VALUE_BYTES: usize = 32 << 20;

/// A value whose type is not yet known.
#[derive(Clone, Copy)]
pub(super) enum Input<'a> {
    Json(&'a RawValue),
    /// As it would be in a JSON string.
    Text(&'a str),
}

pub(super) struct Statement<'a> {
    text: String,
    inputs: SmallVec<[Input<'a>; 8]>,
}

impl<'a> Statement<'a> {
    pub fn new(start: &'static str) -> Self {
        Self { text: String::with_capacity(256) + start, inputs: SmallVec::new() }
    }

    pub fn push(&mut self, cql: &'static str) -> &mut Self {
        self.text.push_str(cql);
        self
    }

    pub fn name(&mut self, name: &str) -> &mut Self {
        self.text.push_str(&quote_name(name));
        self
    }

    /// For where a plain word could be taken for a keyword that is not reserved.
    pub fn quoted_name(&mut self, name: &str) -> &mut Self {
        self.text.extend(["\"", &name.replace('"', "\"\""), "\""]);
        self
    }

    pub fn literal(&mut self, text: &str) -> &mut Self {
        self.text.push_str(&quote_text(text));
        self
    }

    pub fn number(&mut self, number: impl Into<serde_json::Number>) -> &mut Self {
        self.text.push_str(&number.into().to_string());
        self
    }

    pub fn value(&mut self, input: Input<'a>) -> &mut Self {
        self.inputs.push(input);
        self.push("?")
    }

    /// Adds each item, with a separator between them.
    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        separator: &'static str,
        mut add: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            add(self.push(if index > 0 { separator } else { "" }), item);
        }
        self
    }

    #[inline]
    pub fn bind(&self, call: &Call) -> Result<Bound<'a>, Problem> {
        let prepared = call.engine()?.recall(&self.text, call.client())?;
        Bound::new(prepared, &self.inputs)
    }

    /// Runs it at the default level, with no paging.
    pub async fn run(&self, call: &Call<'_>) -> Result<Outcome, Problem> {
        let parameters = Parameters::new(quoit_model::Consistency::Quorum);
        self.bind(call)?.run(call.engine()?, parameters, call.client()).await
    }
}

/// A plan, and a value in its wire bytes for each marker.
pub(super) struct Bound<'a> {
    prepared: Arc<Prepared>,
    values: SmallVec<[Option<Cow<'a, [u8]>>; 8]>,
}

impl<'a> Bound<'a> {
    pub fn new(prepared: Arc<Prepared>, inputs: &[Input<'a>]) -> Result<Self, Problem> {
        let (markers, mut values, mut bytes) = (&prepared.markers.specs, SmallVec::new(), 0);
        if markers.len() != inputs.len() {
            let (markers, values) = (markers.len(), inputs.len());
            let cause = format!("the statement has {markers} markers, and {values} values");
            return Err(Code::Invalid.because(cause));
        }
        for (ColumnSpec { name, kind }, input) in markers.iter().zip(inputs) {
            let value = match input {
                Input::Json(json) => from_exact_json(kind, json),
                Input::Text(text) => from_json_string(kind, text).map(Some),
            };
            let value = value.map_err(|it| Code::Invalid.because(format!("for {name}, {it}")))?;
            bytes += value.as_ref().map_or(0, |value| value.len());
            if bytes > MAX_VALUE_BYTES {
                let cause = format!("the values may add up to {} MiB", MAX_VALUE_BYTES >> 20);
                return Err(Code::TooLarge.because(cause));
            }
            values.push(value);
        }
        Ok(Self { prepared, values })
    }

    pub fn into_owned(self) -> Bound<'static> {
        let values = self.values.into_iter().map(|value| Some(value?.into_owned().into()));
        Bound { prepared: self.prepared, values: values.collect() }
    }

    #[inline]
    pub async fn run(
        &self,
        engine: &Engine,
        parameters: Parameters<'_>,
        client: Client<'_>,
    ) -> Result<Outcome, Problem> {
        let values = self.values.iter().map(|it| it.as_deref().map_or(Value::Null, Value::Bytes));
        let values = &SmallVec::<[_; 8]>::from_iter(values);
        Ok(engine.execute(&self.prepared, &Parameters { values, ..parameters }, client).await?)
    }
}
