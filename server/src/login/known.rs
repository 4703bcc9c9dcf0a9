//! Passwords that need no slow hash. Only digests are kept, under a key that is never stored.

use std::collections::BTreeMap;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::hmac;
use parking_lot::Mutex;
use quoit_model::access::{RoleId, Roles};
use quoit_platform::Random;

use super::Account;

pub(super) struct Known {
    key: hmac::Key,
    digests: Mutex<BTreeMap<RoleId, hmac::Tag>>,
}

impl Known {
    pub fn new(random: &dyn Random) -> Self {
        let mut key = [0; 32];
        random.fill(&mut key);
        Self { key: hmac::Key::new(hmac::HMAC_SHA256, &key), digests: Mutex::default() }
    }

    pub fn recognises(&self, account: &Account, password: &[u8]) -> bool {
        let known = match account.id {
            RoleId::ADMIN => Some(self.digest(account, account.secret.as_bytes())),
            id => self.digests.lock().get(&id).copied(),
        };
        let given = self.digest(account, password);
        known.is_some_and(|known| verify_slices_are_equal(known.as_ref(), given.as_ref()).is_ok())
    }

    pub fn learn(&self, account: &Account, password: &[u8], roles: &Roles) {
        let digest = self.digest(account, password);
        let mut digests = self.digests.lock();
        digests.retain(|id, _| roles.get(*id).is_some());
        digests.insert(account.id, digest);
    }

    /// It covers the stored hash, so it fits nothing once the password has been changed.
    fn digest(&self, account: &Account, password: &[u8]) -> hmac::Tag {
        hmac::sign(&self.key, &[account.secret.as_bytes(), password].join(&0))
    }
}
