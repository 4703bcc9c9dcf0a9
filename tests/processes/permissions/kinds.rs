//! Every kind of statement. A new one stops this file from compiling, and once it is added here,
//! fails the test of statements until that has a case of it.

use quoit_cql_lite::plan::{Action, Definition, Effect, Write};
use quoit_cql_lite::{Access, Backup, RingOrder};
use quoit_model::Chore;
use quoit_model::access::RoleChange;
use quoit_model::schema::SchemaChange;

macro_rules! kinds {
    ($($pattern:pat,)*) => {
        pub const KINDS: &[&str] = &[$(stringify!($pattern)),*];

        pub fn kind_of(action: &Action) -> &'static str {
            match action {
                $($pattern => stringify!($pattern),)*
            }
        }
    };
}

kinds! {
    Action::Select(_),
    Action::Inspect(_),
    Action::Write(Write { condition: Some(_), .. }),
    Action::Write(Write { effect: Effect::Put { .. }, .. }),
    Action::Write(Write { effect: Effect::InsertJson { .. }, .. }),
    Action::Write(Write { effect: Effect::DeleteRows, .. }),
    Action::Write(Write { effect: Effect::DeletePartitions, .. }),
    Action::Write(Write { effect: Effect::Increment { .. }, .. }),
    Action::Batch(_),
    Action::Use(_),
    Action::Describe(_),
    Action::Define(Definition { change: SchemaChange::CreateKeyspace { .. }, .. }),
    Action::Define(Definition { change: SchemaChange::AlterKeyspace { .. }, .. }),
    Action::Define(Definition { change: SchemaChange::DropKeyspace { .. }, .. }),
    Action::Define(Definition { change: SchemaChange::CreateTable(_), .. }),
    Action::Define(Definition { change: SchemaChange::AlterTable { .. }, .. }),
    Action::Define(Definition { change: SchemaChange::DropTable { .. }, .. }),
    Action::Define(Definition { change: SchemaChange::Truncate { .. }, .. }),
    Action::Define(Definition { change: SchemaChange::CreateIndex { .. }, .. }),
    Action::Define(Definition { change: SchemaChange::DropIndex { .. }, .. }),
    Action::Define(Definition { change: SchemaChange::CreateType(_), .. }),
    Action::Define(Definition { change: SchemaChange::AlterType { .. }, .. }),
    Action::Define(Definition { change: SchemaChange::DropType { .. }, .. }),
    Action::Access(Access::Change { change: RoleChange::Create { .. }, .. }),
    Action::Access(Access::Change { change: RoleChange::Alter { .. }, .. }),
    Action::Access(Access::Change { change: RoleChange::Drop { .. }, .. }),
    Action::Access(Access::Change { change: RoleChange::GrantRole { .. }, .. }),
    Action::Access(Access::Change { change: RoleChange::RevokeRole { .. }, .. }),
    Action::Access(Access::Change { change: RoleChange::Grant { .. }, .. }),
    Action::Access(Access::Change { change: RoleChange::Revoke { .. }, .. }),
    Action::Access(Access::ListRoles { .. }),
    Action::Access(Access::ListUsers),
    Action::Access(Access::ListPermissions { .. }),
    Action::Backup(Backup::Snapshot { .. }),
    Action::Backup(Backup::ListSnapshots { .. }),
    Action::Backup(Backup::CheckSnapshots { .. }),
    Action::Backup(Backup::DropSnapshot { .. }),
    Action::Backup(Backup::Prune { .. }),
    Action::Backup(Backup::Restore { .. }),
    Action::Backup(Backup::RestoreRoles { .. })
    | Action::Access(Access::Change { change: RoleChange::Restore { .. }, .. }),
    Action::Backup(Backup::ListRunning),
    Action::Backup(Backup::ListDropped),
    Action::Backup(Backup::Undrop { .. }),
    Action::Backup(Backup::Purge(_)),
    Action::Ring(RingOrder::Decommission(_)),
    Action::Ring(RingOrder::Remove { .. }),
    Action::Ring(RingOrder::Weight(..)),
    Action::Ring(RingOrder::Cancel),
    Action::Ring(RingOrder::Upgrade),
    Action::Ring(RingOrder::Recover(_)),
    Action::Ring(RingOrder::RemoveDeadAfter(_)),
    Action::Maintain(Chore::Flush, _),
    Action::Maintain(Chore::Compact, _),
    Action::Maintain(Chore::Verify, _),
    Action::Maintain(Chore::Repair, _),
}
