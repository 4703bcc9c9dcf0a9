//! Hashes new passwords, one at a time, since any role may change its own as often as it likes.

use std::sync::Arc;

use quoit_coordinator::RequestError;
use quoit_model::access::{Password, PasswordHash};
use quoit_platform::Platform;
use tokio::sync::{Mutex, Semaphore};

use crate::Error;

const MAX_WAITING: usize = 32;

pub(crate) struct Hasher {
    places: Semaphore,
    turn: Arc<Mutex<()>>,
}

impl Default for Hasher {
    fn default() -> Self {
        Self { places: Semaphore::new(MAX_WAITING), turn: Arc::default() }
    }
}

impl Hasher {
    pub async fn hash(
        &self,
        password: Password,
        platform: &Platform,
    ) -> Result<PasswordHash, Error> {
        let Ok(_place) = self.places.try_acquire() else {
            let cause = "too many passwords are being set at once: try again";
            return Err(RequestError::Overloaded(cause.into()).into());
        };
        let (turn, salt) = (self.turn.clone().lock_owned().await, platform.random.bytes16());
        let hashed = platform.blocking(move || {
            // The work goes on if its client leaves, so it is the work that holds the turn.
            let _turn = turn;
            bcrypt::hash_with_salt(password.expose(), PasswordHash::COST, salt)
        });
        let hashed = hashed.await.map_err(|_| Error::Server("cannot hash the password".into()))?;
        // It is the only version that Cassandra reads.
        Ok(PasswordHash::new(hashed.format_for_version(bcrypt::Version::TwoA))?)
    }
}
