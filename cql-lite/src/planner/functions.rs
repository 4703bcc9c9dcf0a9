//! The built-in functions' names and types.

use quoit_model::schema::Role;
use quoit_model::value::Type;

use super::terms::{Scope, accepts, can_spell};
use crate::ast::Expr;
use crate::error::{Result, excerpt, invalid, unsupported};
use crate::plan::{Function, Term};

impl Scope<'_> {
    pub fn call(&mut self, name: &str, arguments: &[Expr]) -> Result<(Term, Type)> {
        use Type::{BigInt, Blob, Date, Time, TimeUuid, Timestamp, Uuid};
        let now = || vec![Term::Call(Function::Now, Vec::new())];
        let mut taking = |kinds: &[Type]| self.arguments(name, arguments, kinds);
        // Most functions have an old name and a new one, as toDate and to_date.
        let (function, arguments, kind) = match &name.replace('_', "")[..] {
            "writetime" => return Ok((Term::WriteTime(self.cell(name, arguments)?), BigInt)),
            "ttl" => return Ok((Term::Ttl(self.cell(name, arguments)?), Type::Int)),
            "count" => invalid!("count can only be a selector of its own, with one argument"),
            "now" | "currenttimeuuid" => (Function::Now, taking(&[])?, TimeUuid),
            "uuid" => (Function::Uuid, taking(&[])?, Uuid),
            "currentdate" => (Function::ToDate, taking(&[]).map(|_| now())?, Date),
            "currenttime" => (Function::ToTime, taking(&[]).map(|_| now())?, Time),
            "currenttimestamp" => (Function::ToTimestamp, taking(&[]).map(|_| now())?, Timestamp),
            "mintimeuuid" => (Function::MinTimeUuid, taking(&[Timestamp])?, TimeUuid),
            "maxtimeuuid" => (Function::MaxTimeUuid, taking(&[Timestamp])?, TimeUuid),
            "todate" => {
                (Function::ToDate, self.any_of(name, arguments, &[TimeUuid, Timestamp])?, Date)
            }
            "totimestamp" => {
                (Function::ToTimestamp, self.any_of(name, arguments, &[TimeUuid, Date])?, Timestamp)
            }
            "tounixtimestamp" => (
                Function::ToTimestamp,
                self.any_of(name, arguments, &[TimeUuid, Timestamp, Date])?,
                BigInt,
            ),
            "token" => {
                let kinds: Vec<_> =
                    self.table.partition_key().iter().map(|column| column.kind.clone()).collect();
                (Function::Token, self.arguments(name, arguments, &kinds)?, BigInt)
            }
            other => {
                let from_blob =
                    other.strip_prefix("blobas").and_then(Type::scalar).map(|kind| (Blob, kind));
                let to_blob =
                    other.strip_suffix("asblob").and_then(Type::scalar).map(|kind| (kind, Blob));
                let Some((from, to)) = from_blob.or(to_blob) else {
                    return unsupported(format!("the function {}", excerpt(name)));
                };
                (Function::Reinterpret(to.clone()), taking(&[from])?, to)
            }
        };
        Ok((Term::Call(function, arguments), kind))
    }

    fn arguments(
        &mut self,
        function: &str,
        arguments: &[Expr],
        kinds: &[Type],
    ) -> Result<Vec<Term>> {
        if arguments.len() != kinds.len() {
            invalid!("{function} takes {} argument(s), not {}", kinds.len(), arguments.len());
        }
        let plan = |(index, (argument, kind))| {
            self.term(argument, &format!("arg{index}(system.{function})"), kind)
        };
        arguments.iter().zip(kinds).enumerate().map(plan).collect()
    }

    /// Plans a single argument, which must fit exactly one of `kinds`.
    fn any_of(&mut self, function: &str, arguments: &[Expr], kinds: &[Type]) -> Result<Vec<Term>> {
        let fitting: Vec<_> = match arguments {
            [Expr::Constant(constant)] => {
                kinds.iter().filter(|kind| can_spell(constant.form, kind)).cloned().collect()
            }
            [argument] => match self.typed_term(argument)? {
                (term, actual) if kinds.iter().any(|kind| accepts(kind, &actual)) => {
                    return Ok(vec![term]);
                }
                _ => Vec::new(),
            },
            _ => Vec::new(),
        };
        if fitting.len() != 1 {
            let kinds: Vec<_> = kinds.iter().map(Type::to_string).collect();
            invalid!(
                "{function} takes one argument, which is clearly one of: {}",
                kinds.join(", ")
            );
        }
        self.arguments(function, arguments, &fitting)
    }

    /// The column that `writetime` or `ttl` asks about.
    fn cell(&self, function: &str, arguments: &[Expr]) -> Result<usize> {
        let [Expr::Column(name)] = arguments else {
            invalid!("{function} takes the name of one column");
        };
        let index = self.column(name)?;
        match self.table.columns[index].role {
            Role::Static | Role::Regular => Ok(index),
            _ => invalid!("{name} has no {function}, because it is in the PRIMARY KEY"),
        }
    }
}
