//! What the network does to each message.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use quoit_model::NodeId;
use quoit_transport::Service;
use quoit_transport::simulated::{Courier, Message};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use tokio::time::Instant;

use crate::journal::{Event, Journal};

/// The services that carry clients' writes.
const MAY_STRAGGLE: [Service; 4] =
    [Service::Data, Service::Paxos, Service::Update, Service::BatchLog];

/// The chance of each mishap, for each message. By default there are none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Climate {
    drop: f64,
    duplicate: f64,
    delay: f64,
    long_delay: f64,
}

impl Climate {
    pub fn echoing() -> Self {
        Self { duplicate: 1.0, ..Self::default() }
    }

    pub fn random(random: &mut SmallRng) -> Self {
        let mut chance = |most: f64| [0.0, most / 6.0, most][random.random_range(0..3)];
        let (drop, duplicate) = (chance(0.25), chance(0.2));
        Self { drop, duplicate, delay: chance(0.5), long_delay: chance(0.2) }
    }
}

/// Holds up one service's messages to one node. Unlike a partition, it lets a move go on.
#[derive(Clone, Copy, Debug)]
pub struct Jam {
    pub to: NodeId,
    pub service: Service,
    pub until: Instant,
    /// If not, they all arrive when it ends.
    pub is_lossy: bool,
}

/// A script's say in how long a message takes.
pub type Rule = Box<dyn FnMut(&Message) -> Option<Duration> + Send>;

pub struct Weather {
    journal: Arc<Journal>,
    state: Mutex<State>,
}

struct State {
    random: SmallRng,
    climate: Climate,
    rule: Rule,
    held_until: Option<Instant>,
    silenced: Option<Service>,
    jams: Vec<Jam>,
    last_arrivals: BTreeMap<(NodeId, NodeId), Instant>,
}

impl Weather {
    pub fn new(seed: u64, journal: Arc<Journal>) -> Self {
        let state = State {
            random: SmallRng::seed_from_u64(seed),
            climate: Climate::default(),
            rule: Box::new(|_| None),
            held_until: None,
            silenced: None,
            jams: Vec::new(),
            last_arrivals: BTreeMap::new(),
        };
        Self { journal, state: Mutex::new(state) }
    }

    pub fn set_climate(&self, climate: Climate) {
        self.journal.tell(format_args!("{climate:?}"));
        self.state.lock().climate = climate;
    }

    /// While this is set, some reads and writes do not arrive until then.
    pub fn hold_some_until(&self, time: Option<Instant>) {
        self.state.lock().held_until = time;
    }

    /// Loses every message of a service.
    pub fn silence(&self, service: Option<Service>) {
        self.state.lock().silenced = service;
    }

    pub fn jam(&self, jam: Jam) {
        self.journal.count(Event::ServiceJammed);
        let jams = &mut self.state.lock().jams;
        jams.retain(|it| it.until > Instant::now());
        jams.push(jam);
    }

    pub fn set_rule(&self, rule: Rule) {
        self.state.lock().rule = rule;
    }

    fn befalls(&self, random: &mut SmallRng, chance: f64, event: Event) -> bool {
        random.random_bool(chance).then(|| self.journal.count(event)).is_some()
    }
}

impl Courier for Weather {
    fn delays(&self, message: &Message) -> Vec<Duration> {
        let Message { from, to, service, bytes } = message;
        self.journal.trace((from, to, service, bytes));
        let State { random, climate, rule, held_until, silenced, jams, last_arrivals } =
            &mut *self.state.lock();
        if *silenced == Some(*service) {
            return Vec::new();
        }
        let is_in_the_way =
            |it: &&Jam| (it.to, it.service) == (*to, *service) && it.until > Instant::now();
        if let Some(jam) = jams.iter().find(is_in_the_way) {
            return Vec::from_iter((!jam.is_lossy).then(|| jam.until - Instant::now()));
        }
        if let Some(delay) = rule(message) {
            return vec![delay];
        }
        if let Some(time) = held_until.filter(|_| MAY_STRAGGLE.contains(service))
            && self.befalls(random, 0.05, Event::MessageDelayedForLong)
        {
            return vec![time.saturating_duration_since(Instant::now())];
        }
        if self.befalls(random, climate.drop, Event::MessageDropped) {
            return Vec::new();
        }
        // The real transport never repeats a request, and updates alone rely on that.
        let is_duplicated = *service != Service::Update
            && self.befalls(random, climate.duplicate, Event::MessageDuplicated);
        let delay = |_| {
            let millis = if self.befalls(random, climate.long_delay, Event::MessageDelayedForLong) {
                2000..30_000
            } else if self.befalls(random, climate.delay, Event::MessageDelayed) {
                5..300
            } else {
                1..4
            };
            let delay = Duration::from_millis(random.random_range(millis));
            let arrival = Instant::now() + delay;
            if last_arrivals.insert((*from, *to), arrival).is_some_and(|last| arrival < last) {
                self.journal.count(Event::MessageReordered);
            }
            delay
        };
        (0..=usize::from(is_duplicated)).map(delay).collect()
    }
}
