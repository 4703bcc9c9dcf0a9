//! What the audit log is told of a statement.

use quoit_cql_lite::plan::Action;
use quoit_cql_lite::{Access, Backup, RingOrder};
use quoit_model::access::{Resource, RoleChange};
use quoit_monitor::Event;

use crate::{Client, Engine, Error};

impl Engine {
    #[cold]
    pub(crate) fn audit(&self, event: Event, client: &Client, what: impl FnOnce() -> String) {
        let Some(monitor) = self.monitor() else { return };
        let who = client.asker.name(&self.coordinator().metadata().state().roles);
        monitor.audit().note_with(event, &who, client.address, what);
    }
}

/// What to log of a statement that ended with this error or none, and how to say that it ended.
/// Other errors' words may quote a value.
#[inline]
pub(crate) fn verdict(action: Option<&Action>, error: Option<&Error>) -> Option<(Event, String)> {
    match error {
        Some(error @ (Error::Unauthorized(_) | Error::LoggedOut)) => {
            Some((Event::Refusal, error.to_string()))
        }
        _ if !action.is_some_and(is_change) => None,
        None => Some((Event::Change, "done".into())),
        Some(Error::Invalid(_) | Error::Config(_) | Error::AlreadyExists { .. })
        | Some(Error::Unprepared(_) | Error::Protocol(_)) => {
            Some((Event::FailedChange, "not valid".into()))
        }
        Some(_) => Some((Event::Change, "failed, and may yet take effect".into())),
    }
}

#[inline]
pub(crate) fn is_change(action: &Action) -> bool {
    match action {
        Action::Select(_) | Action::Inspect(_) | Action::Write(_) | Action::Batch(_) => false,
        Action::Use(_) | Action::Describe(_) => false,
        Action::Backup(
            Backup::ListSnapshots { .. } | Backup::ListRunning | Backup::ListDropped,
        ) => false,
        Action::Access(access) => matches!(access, Access::Change { .. }),
        Action::Define(_) | Action::Backup(_) | Action::Ring(_) | Action::Maintain(..) => true,
    }
}

/// The constants that say what a statement acts on. Its text is logged with none.
pub(crate) fn particulars(action: &Action) -> Option<String> {
    match action {
        Action::Ring(order) => match order {
            RingOrder::Decommission(node) | RingOrder::Remove { node, .. } => Some(node.clone()),
            RingOrder::Weight(node, weight) => Some(format!("{node}, {weight}")),
            RingOrder::Recover(nodes) => Some(nodes.join(", ")),
            RingOrder::RemoveDeadAfter(seconds) => seconds.map(|it| format!("{it}s")),
            RingOrder::Cancel | RingOrder::Upgrade => None,
        },
        Action::Backup(
            Backup::Snapshot { url, name, .. }
            | Backup::CheckSnapshots { url, name }
            | Backup::RestoreRoles { url, name }
            | Backup::Restore { url, name, .. },
        ) => Some(name.iter().fold(place(url), |place, name| format!("{place}, {name}"))),
        Action::Backup(Backup::DropSnapshot { url, name }) => {
            Some(format!("{name}, {}", place(url)))
        }
        Action::Backup(Backup::Prune { url, keep }) => Some(format!("{}, {keep}", place(url))),
        Action::Backup(Backup::ListSnapshots { url }) => Some(place(url)),
        Action::Access(Access::Change { change, .. }) => roles_in(change),
        _ => None,
    }
}

/// A role's name may have been written as a string, and its powers always are constants.
fn roles_in(change: &RoleChange) -> Option<String> {
    use RoleChange::*;
    Some(match change {
        Create { name, attributes } | Alter { name, attributes } => {
            let powers = [("LOGIN", attributes.can_login), ("SUPERUSER", attributes.is_superuser)];
            let given = powers.into_iter().filter_map(|(power, value)| Some((power, value?)));
            given.fold(name.clone(), |all, (power, value)| format!("{all}, {power} = {value}"))
        }
        GrantRole { role, member } | RevokeRole { role, member } => format!("{role}, {member}"),
        Grant { resource: Resource::Role(on), role, .. }
        | Revoke { resource: Resource::Role(on), role, .. } => format!("{on}, {role}"),
        Drop { name: role } | Grant { role, .. } | Revoke { role, .. } => role.clone(),
        Restore { .. } => return None,
    })
}

/// A URL, unless it has a part in which people put credentials.
fn place(url: &str) -> String {
    if url.contains(['@', '?']) { "?" } else { url }.into()
}
