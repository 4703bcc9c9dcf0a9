//! Runs all the tasks of one life of one machine, inside a single task of tokio's.
//!
//! The tasks that are ready run in an order drawn from the seed. The order in which they were woken
//! plays no part, since tokio's `watch` picks that at random.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Wake, Waker};

use futures::future::BoxFuture;
use futures::task::AtomicWaker;
use parking_lot::Mutex;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

pub struct Processor {
    state: Mutex<State>,
    driver: AtomicWaker,
}

struct State {
    random: StdRng,
    tasks: BTreeMap<u64, (BoxFuture<'static, ()>, Waker)>,
    ready: BTreeSet<u64>,
    spawned: u64,
    /// Tokio has a task for this processor only while it has tasks of its own.
    is_driven: bool,
    is_frozen: bool,
    is_stopped: bool,
    panic: Option<String>,
}

impl Processor {
    pub fn new(seed: u64) -> Arc<Self> {
        let state = State {
            random: StdRng::seed_from_u64(seed),
            tasks: BTreeMap::new(),
            ready: BTreeSet::new(),
            spawned: 0,
            is_driven: false,
            is_frozen: false,
            is_stopped: false,
            panic: None,
        };
        Arc::new(Self { state: Mutex::new(state), driver: AtomicWaker::new() })
    }

    pub fn spawn(self: &Arc<Self>, task: BoxFuture<'static, ()>) {
        let mut state = self.state.lock();
        if state.is_stopped {
            return;
        }
        let number = state.spawned;
        state.spawned += 1;
        let bell = Bell { processor: Arc::downgrade(self), number };
        state.tasks.insert(number, (task, Arc::new(bell).into()));
        let was_driven = std::mem::replace(&mut state.is_driven, true);
        drop(state);
        if !was_driven {
            let processor = self.clone();
            let drive = std::future::poll_fn(move |context| processor.run_round(context));
            tokio::spawn(tokio::task::unconstrained(drive));
        }
        self.make_ready(number);
    }

    pub fn set_frozen(&self, is_frozen: bool) {
        self.state.lock().is_frozen = is_frozen;
        self.driver.wake();
    }

    /// Drops every task where it is, and any that is spawned later.
    pub fn stop(&self) {
        let mut state = self.state.lock();
        state.is_stopped = true;
        let tasks = std::mem::take(&mut state.tasks);
        // Dropping a task may wake or spawn others.
        drop(state);
        drop(tasks);
        self.driver.wake();
    }

    pub fn panic(&self) -> Option<String> {
        self.state.lock().panic.clone()
    }

    fn make_ready(&self, number: u64) {
        self.state.lock().ready.insert(number);
        self.driver.wake();
    }

    fn run_round(&self, context: &Context) -> Poll<()> {
        self.driver.register(context.waker());
        let mut state = self.state.lock();
        if !state.is_frozen {
            let mut round = Vec::from_iter(std::mem::take(&mut state.ready));
            round.shuffle(&mut state.random);
            drop(state);
            round.into_iter().for_each(|number| self.run(number));
            state = self.state.lock();
        }
        state.is_driven = !state.tasks.is_empty();
        if state.is_driven { Poll::Pending } else { Poll::Ready(()) }
    }

    fn run(&self, number: u64) {
        let Some((mut task, waker)) = self.state.lock().tasks.remove(&number) else { return };
        let poll = || task.as_mut().poll(&mut Context::from_waker(&waker));
        let outcome = catch_unwind(AssertUnwindSafe(poll));
        let mut state = self.state.lock();
        match outcome {
            Ok(Poll::Pending) if !state.is_stopped => _ = state.tasks.insert(number, (task, waker)),
            Ok(_) => {}
            Err(panic) => {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                let text = text.or(panic.downcast_ref::<&str>().copied());
                state.panic.get_or_insert(text.unwrap_or_default().to_owned());
            }
        }
    }
}

/// Wakes one task.
struct Bell {
    processor: Weak<Processor>,
    number: u64,
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        if let Some(processor) = self.processor.upgrade() {
            processor.make_ready(self.number);
        }
    }
}
