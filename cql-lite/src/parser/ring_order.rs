//! The statements that change the ring.

use quoit_model::value::duration_seconds;

use super::Parser;
use crate::RingOrder;
use crate::ast::Form;
use crate::error::{Result, excerpt, invalid};

/// In seconds. With less, a node could be removed for restarting.
const SHORTEST_DEATH: u32 = 10;

impl Parser<'_> {
    pub(super) fn optional_ring_order(&mut self) -> Result<Option<RingOrder>> {
        Ok(Some(if self.eat_phrase(&["DECOMMISSION", "NODE"])? {
            RingOrder::Decommission(self.node()?)
        } else if self.eat_phrase(&["REMOVE", "NODE"])? {
            RingOrder::Remove { node: self.node()?, force: self.eat("FORCE") }
        } else if self.eat_phrase(&["CANCEL", "MOVE"])? {
            RingOrder::Cancel
        } else if self.eat_phrase(&["UPGRADE", "CLUSTER"])? {
            RingOrder::Upgrade
        } else if self.eat_phrase(&["RECOVER", "WITHOUT"])? {
            RingOrder::Recover(self.separated(",", Self::node)?)
        } else {
            return Ok(None);
        }))
    }

    /// From the word after ALTER.
    pub(super) fn optional_ring_setting(&mut self) -> Result<Option<RingOrder>> {
        Ok(Some(if self.eat("NODE") {
            RingOrder::Weight(self.node()?, self.weight()?)
        } else if self.eat_phrase(&["CLUSTER", "WITH", "remove_dead_after", "="])? {
            RingOrder::RemoveDeadAfter(if self.eat("NULL") { None } else { Some(self.death()?) })
        } else {
            return Ok(None);
        }))
    }

    fn node(&mut self) -> Result<String> {
        let what = "a node's name, id or address, in single quotes";
        self.constant_of(&[Form::String, Form::Uuid], what)
    }

    fn weight(&mut self) -> Result<f64> {
        ["WITH", "weight", "="].into_iter().try_for_each(|word| self.expect(word))?;
        let text = self.constant_of(&[Form::Integer, Form::Float], "a number")?;
        Ok(text.parse().unwrap_or(f64::NAN))
    }

    fn death(&mut self) -> Result<u32> {
        let text = self.constant_of(&[Form::Duration, Form::String], "a duration such as 6h")?;
        match duration_seconds(&text).and_then(|seconds| seconds.try_into().ok()) {
            Some(seconds @ SHORTEST_DEATH..) => Ok(seconds),
            _ => invalid!(
                "remove_dead_after takes a time such as 30m, 6h or 2d, of at least \
                 {SHORTEST_DEATH}s, and not {}",
                excerpt(&text)
            ),
        }
    }

    fn constant_of(&mut self, forms: &[Form], what: &'static str) -> Result<String> {
        let constant = self.checked(
            |parser| parser.optional_constant().ok_or_else(|| parser.missing(what)),
            |constant| (!forms.contains(&constant.form)).then_some(what),
        );
        Ok(constant?.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ast::Body;
    use crate::parse;

    #[test]
    fn orders_are_read_and_bad_ones_refused() {
        let id = "13814000-1dd2-11b2-8080-808080808080";
        for (text, expected) in [
            ("decommission node 'It''s'", RingOrder::Decommission("It's".into())),
            (
                &format!("REMOVE NODE {id} FORCE"),
                RingOrder::Remove { node: id.into(), force: true },
            ),
            ("ALTER NODE 'a' WITH weight = 0.5;", RingOrder::Weight("a".into(), 0.5)),
            ("CANCEL MOVE", RingOrder::Cancel),
            ("UPGRADE CLUSTER", RingOrder::Upgrade),
            ("RECOVER WITHOUT 'a', 'b'", RingOrder::Recover(vec!["a".into(), "b".into()])),
            ("ALTER CLUSTER WITH remove_dead_after = 1h1s", RingOrder::RemoveDeadAfter(Some(3601))),
            ("ALTER CLUSTER WITH remove_dead_after = null", RingOrder::RemoveDeadAfter(None)),
        ] {
            assert!(
                matches!(parse(text).unwrap().body, Body::Ring(it) if it == expected),
                "{text}"
            );
        }
        for (text, cause) in [
            ("DECOMMISSION NODE a", "single quotes"),
            ("REMOVE NODE ?", "single quotes"),
            ("ALTER NODE 'a' WITH weight = 'b'", "a number"),
            ("ALTER CLUSTER WITH remove_dead_after = 9s", "at least 10s"),
            ("ALTER CLUSTER WITH remove_dead_after = -1h", "at least 10s"),
            ("ALTER CLUSTER WITH remove_dead_after = 1mo", "such as 30m"),
        ] {
            assert!(parse(text).unwrap_err().to_string().contains(cause), "{text}");
        }
    }
}
