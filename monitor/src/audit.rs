//! The audit log: who logged in, who was refused, and who changed what.
//!
//! Anyone who can connect can fail as often as they like, so failures and logins have only so many
//! lines a minute, and each client only a part of those. Changes are never left out.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

const TARGET: &str = "quoit::audit";
const WINDOW: Duration = Duration::from_secs(60);
const MAX_WHO_BYTES: usize = 256;
const MAX_WHAT_BYTES: usize = 1500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    Login,
    FailedLogin,
    /// Of a request, for want of a login or a permission.
    Refusal,
    /// To the schema, the roles or the ring, or a backup or a chore. It has, or may have, been made.
    Change,
    /// One that was allowed, but was not valid.
    FailedChange,
}

impl Event {
    fn name(self) -> &'static str {
        match self {
            Self::Login => "login",
            Self::FailedLogin => "failed_login",
            Self::Refusal => "refusal",
            Self::Change => "change",
            Self::FailedChange => "failed_change",
        }
    }

    /// How many lines a window may have, and how many of them may be of one address.
    fn ration(self) -> Option<(u32, u32)> {
        match self {
            Self::Login => Some((1000, 100)),
            Self::FailedLogin | Self::Refusal | Self::FailedChange => Some((100, 20)),
            Self::Change => None,
        }
    }
}

#[derive(Default)]
pub struct Audit(Mutex<BTreeMap<Event, Window>>);

struct Window {
    end: Instant,
    lines: u32,
    lines_of: BTreeMap<IpAddr, u32>,
    unlogged: u64,
}

impl Audit {
    /// `what` must hold no secret and no value.
    pub fn note(&self, event: Event, who: &str, from: IpAddr, what: &str) {
        self.note_with(event, who, from, || what.into());
    }

    /// Puts `what` into words only if it gets a line.
    pub fn note_with(&self, event: Event, who: &str, from: IpAddr, what: impl FnOnce() -> String) {
        if self.admit(event, from, Instant::now()) {
            let what = what();
            let (who, what) = (clip(who, MAX_WHO_BYTES), clip(&what, MAX_WHAT_BYTES));
            // Unlike the message, a field that is a string is quoted and escaped in each format.
            tracing::info!(target: TARGET, event = event.name(), who, %from, what, "audit");
        }
    }

    fn admit(&self, event: Event, from: IpAddr, now: Instant) -> bool {
        let Some((of_all, of_one)) = event.ration() else { return true };
        self.close_windows(now);
        let mut windows = self.0.lock();
        let fresh = || Window { end: now + WINDOW, lines: 0, lines_of: [].into(), unlogged: 0 };
        let window = windows.entry(event).or_insert_with(fresh);
        if window.lines == of_all || window.lines_of.get(&from) == Some(&of_one) {
            window.unlogged += 1;
            return false;
        }
        window.lines += 1;
        *window.lines_of.entry(from).or_default() += 1;
        true
    }

    /// Says what the windows that have ended left out.
    pub(crate) fn close_windows(&self, now: Instant) {
        let ended = Vec::from_iter(self.0.lock().extract_if(.., |_, window| now >= window.end));
        for (event, Window { unlogged, .. }) in ended.into_iter().filter(|it| it.1.unlogged > 0) {
            tracing::warn!(target: TARGET, event = event.name(), unlogged, "audit");
        }
    }
}

/// As much as fits once it is escaped.
fn clip(text: &str, max_bytes: usize) -> &str {
    let mut bytes = 0;
    let is_beyond = |(_, c): &(usize, char)| {
        bytes += c.escape_debug().len().max(c.len_utf8());
        bytes > max_bytes
    };
    &text[..text.char_indices().find(is_beyond).map_or(text.len(), |(at, _)| at)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_has_few_lines_and_hides_neither_other_clients_nor_changes() {
        let (audit, now) = (Audit::default(), Instant::now());
        let lines = |event, client: u8, at| {
            (0..500).filter(|_| audit.admit(event, [10, 0, 0, client].into(), at)).count()
        };
        assert_eq!([1, 1, 2].map(|client| lines(Event::Refusal, client, now)), [20, 0, 20]);
        assert_eq!((3..100).map(|client| lines(Event::Refusal, client, now)).sum::<usize>(), 60);
        assert_eq!(audit.0.lock()[&Event::Refusal].unlogged, 100 * 500 - 100);
        assert_eq!([Event::FailedLogin, Event::Change].map(|it| lines(it, 1, now)), [20, 500]);
        assert_eq!(lines(Event::Refusal, 1, now + WINDOW), 20);
    }

    #[test]
    fn escapes_count_towards_the_limit() {
        assert_eq!(["abcdefg", "ééé", "a\u{1b}b"].map(|it| clip(it, 5)), ["abcde", "éé", "a"]);
    }
}
