//! Bearer tokens, of which no node keeps a record.
//!
//! ```text
//! version (1 byte)  expiry in Unix seconds (4)  the role's name  HMAC-SHA256 (32)
//! ```
//!
//! The signature also covers the role's id and its password's hash, which the token does not hold.
//! So it dies with the role, or the password.

use aws_lc_rs::hmac;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use quoit_transport::ClusterSecret;
use tokio::sync::watch;

use super::Account;

pub(crate) const TOKEN_SECONDS: u32 = 8 * 3600;
const VERSION: u8 = 1;

/// The secrets that every node has alike.
#[derive(Clone)]
pub(crate) struct Keys {
    admin_password: watch::Receiver<String>,
    cluster_secret: Option<watch::Receiver<ClusterSecret>>,
}

impl Keys {
    pub fn new(
        admin_password: watch::Receiver<String>,
        cluster_secret: Option<watch::Receiver<ClusterSecret>>,
    ) -> Self {
        Self { admin_password, cluster_secret }
    }

    pub(super) fn admin_password(&self) -> String {
        self.admin_password.borrow().clone()
    }

    /// A copy whose [`Self::have_changed`] counts from now.
    pub(super) fn as_of_now(&self) -> Self {
        let mut copy = self.clone();
        copy.admin_password.mark_unchanged();
        copy.cluster_secret.iter_mut().for_each(watch::Receiver::mark_unchanged);
        copy
    }

    #[inline]
    pub(super) fn have_changed(&self) -> bool {
        let secret = self.cluster_secret.as_ref();
        self.admin_password.has_changed().unwrap_or(false)
            || secret.is_some_and(|secret| secret.has_changed().unwrap_or(false))
    }

    /// The first signs, and all verify.
    fn for_tokens(&self) -> Vec<hmac::Key> {
        let key = |bytes: &[u8]| hmac::Key::new(hmac::HMAC_SHA256, bytes);
        match &self.cluster_secret {
            Some(secret) => secret.borrow().keys("token").iter().map(|it| key(it)).collect(),
            None => vec![key(self.admin_password().as_bytes())],
        }
    }
}

/// What a token claims.
pub(super) struct Token {
    pub name: String,
    pub expiry: u32,
    signature: [u8; 32],
}

impl Token {
    pub fn issue(name: &str, expiry: u32, account: &Account, keys: &Keys) -> String {
        let signature = hmac::sign(&keys.for_tokens()[0], &signed(expiry, account));
        let parts = [&[VERSION], &expiry.to_be_bytes()[..], name.as_bytes(), signature.as_ref()];
        BASE64_URL_SAFE_NO_PAD.encode(parts.concat())
    }

    pub fn parse(text: &[u8]) -> Option<Self> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(text).ok()?;
        let (expiry, rest) = bytes.strip_prefix(&[VERSION])?.split_first_chunk()?;
        let (name, &signature) = rest.split_last_chunk()?;
        let name = str::from_utf8(name).ok()?.into();
        Some(Self { name, expiry: u32::from_be_bytes(*expiry), signature })
    }

    /// `account` is the one that has its name at present.
    pub fn admits(&self, account: &Account, keys: &Keys, now: u32) -> bool {
        let signed = signed(self.expiry, account);
        let has_signed = |key| hmac::verify(key, &signed, &self.signature).is_ok();
        keys.for_tokens().iter().any(has_signed) && now < self.expiry && account.can_login
    }
}

fn signed(expiry: u32, account: &Account) -> Vec<u8> {
    let (expiry, id) = (expiry.to_be_bytes(), account.id.0.to_be_bytes());
    [&[VERSION], &expiry[..], &id, account.secret.as_bytes()].concat()
}

#[cfg(test)]
mod tests {
    use quoit_model::access::RoleId;

    use super::*;

    fn keys(letters: &str) -> Keys {
        let file = String::from_iter(letters.chars().map(|it| it.to_string().repeat(32) + "\n"));
        let secret = ClusterSecret::new(file.as_bytes()).ok();
        Keys::new(watch::channel("admin's".into()).1, secret.map(|it| watch::channel(it).1))
    }

    fn account(id: u64, secret: &str) -> Account {
        Account { id: RoleId(id), secret: secret.into(), can_login: true }
    }

    #[test]
    fn a_token_lasts_as_long_as_its_time_its_role_its_password_and_its_key() {
        let ann = account(1, "hash");
        let token = Token::parse(Token::issue("ann", 100, &ann, &keys("ab")).as_bytes()).unwrap();
        let verdicts = ["a", "ba", "b", ""].map(|letters| token.admits(&ann, &keys(letters), 99));
        assert_eq!(verdicts, [true, true, false, false]);
        assert!(!token.admits(&ann, &keys("a"), 100));
        for other in [account(2, "hash"), account(1, "new"), Account { can_login: false, ..ann }] {
            assert!(!token.admits(&other, &keys("a"), 99));
        }
    }

    #[test]
    fn no_altered_token_is_admitted() {
        let (ann, keys) = (account(1, "hash"), keys("a"));
        let text = Token::issue("ann", 100, &ann, &keys).into_bytes();
        let is_anns = |text: &[u8]| {
            Token::parse(text).is_some_and(|it| it.name == "ann" && it.admits(&ann, &keys, 0))
        };
        assert!(is_anns(&text));
        for index in 0..text.len() {
            assert!(!is_anns(&text[..index]));
            for byte in (0..=u8::MAX).filter(|byte| *byte != text[index]) {
                assert!(!is_anns(&[&text[..index], &[byte], &text[index + 1..]].concat()));
            }
        }
    }
}
