//! Each thread's own plans of the statements that it runs most.
//!
//! Running a shared plan takes the cache's lock and raises two reference counts. With many cores
//! on one statement, those three words would set the pace.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use quick_cache::unsync::Cache;
use thread_local::ThreadLocal;

use super::cache::ByMemory;
use crate::{Prepared, PreparedId};

const BYTES_PER_THREAD: u64 = 256 << 10;
/// So planning costs little even when the statements do not all fit.
const MISSES_PER_COPY: u32 = 256;

#[derive(Default)]
pub(crate) struct Copies(ThreadLocal<Own>);

#[repr(align(128))]
struct Own {
    plans: RefCell<Cache<u128, Arc<Prepared>, ByMemory>>,
    misses: Cell<u32>,
}

impl Default for Own {
    fn default() -> Self {
        let plans = Cache::with_weighter(BYTES_PER_THREAD, ByMemory).into();
        Self { plans, misses: 0.into() }
    }
}

impl Copies {
    /// It may be of an older schema.
    #[inline]
    pub fn get(&self, key: &PreparedId) -> Option<Arc<Prepared>> {
        self.0.get()?.plans.borrow().get(&u128::from_ne_bytes(*key)).cloned()
    }

    /// Notes that this thread had to use `shared`, and now and then has it planned again.
    pub fn miss(
        &self,
        key: &PreparedId,
        shared: &Prepared,
        plan: impl FnOnce() -> Option<Prepared>,
    ) {
        let own = self.0.get_or_default();
        own.misses.set((own.misses.get() + 1) % MISSES_PER_COPY);
        if own.misses.get() == 0
            && shared.weight() <= BYTES_PER_THREAD / 8
            && let Some(copy) = plan().filter(|copy| copy.shape == shared.shape)
        {
            own.plans.borrow_mut().insert(u128::from_ne_bytes(*key), copy.into());
        }
    }
}
