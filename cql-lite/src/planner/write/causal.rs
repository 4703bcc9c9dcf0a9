//! What a causal table asks of a write.

use crate::ast::{self, Expr, Operation, Verb};
use crate::error::{Result, invalid};
use crate::plan::{Effect, Term, Write};
use crate::planner::restrictions::names_of;

/// Checks a write that is sound otherwise.
pub(super) fn check(written: &ast::Write, write: &Write) -> Result<()> {
    let table = &write.table;
    if !table.options.is_causal {
        return match write.context {
            Some(_) => {
                invalid!("USING CONTEXT needs a causal table, and {} is not one", table.name)
            }
            None => Ok(()),
        };
    }
    if matches!(write.effect, Effect::DeleteRows) && write.rows.width() < table.clustering().len() {
        invalid!(
            "a causal table takes no range deletes: name one row, with values for ({})",
            names_of(table.clustering())
        );
    }
    let has_context = write.context.as_ref().is_some_and(|context| *context != Term::Null);
    if !has_context && deletes(&written.verb) {
        invalid!(
            "in a causal table, a delete removes only what a read saw: SELECT context(), and give it \
             with USING CONTEXT"
        );
    }
    if has_context && write.lists_keys() {
        invalid!("a context is of one row, so USING CONTEXT cannot go with IN");
    }
    Ok(())
}

fn deletes(verb: &Verb) -> bool {
    match verb {
        Verb::Insert(_) | Verb::InsertJson { .. } => false,
        Verb::Delete(_) => true,
        Verb::Change(operations, _) => operations
            .iter()
            .any(|(_, it)| matches!(it, Operation::Delete | Operation::Set(Expr::Null))),
    }
}
