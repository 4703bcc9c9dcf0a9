//! Bounds the time that one decision takes.

use crate::Error;

/// What conditions and changes to lists may look through. Each takes a pass over its column.
const MAX_BYTES_EXAMINED: usize = 256 << 20;

/// The stored bytes that one decision has looked through.
#[derive(Default)]
pub(super) struct Effort(usize);

impl Effort {
    pub fn spend(&mut self, bytes: usize) -> Result<(), Error> {
        self.0 += bytes;
        if self.0 > MAX_BYTES_EXAMINED {
            return Err(Error::Invalid(format!(
                "the conditions and the changes to lists would look through more than {} MiB: each \
                 takes a pass over its column",
                MAX_BYTES_EXAMINED >> 20
            )));
        }
        Ok(())
    }
}
