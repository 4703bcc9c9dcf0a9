//! Scans and index lookups, which cross the stretches of two rings.

use quoit_coordinator::{Lookup, Wanted};
use quoit_metadata::{RingChange, Step};
use quoit_model::Consistency::{One, Quorum};
use quoit_model::data::ReadRequest;
use quoit_model::key::{Key, KeyRange};
use quoit_model::schema::{NewIndex, Replication, SchemaChange, Table};
use quoit_model::testing::families::web_table;
use quoit_model::testing::full_scan;
use quoit_model::value::{Type, sortable};
use quoit_model::{Generation, Token};

use crate::cluster::Setup;
use crate::steps::KEY;
use crate::world::World;

impl World {
    /// Puts a table with an index in the place of the plain one. Returns a lookup of the value 1.
    async fn index_values(&self) -> Lookup {
        let (keyspace, name) = (String::from("app"), String::from("rows"));
        let table =
            Table { keyspace: keyspace.clone(), name: name.clone(), ..web_table(Generation(0)) };
        let index = NewIndex { name: None, column: "c2".into(), target: None, sai_class: None };
        let changes = [
            SchemaChange::DropTable { keyspace: keyspace.clone(), name: name.clone() },
            SchemaChange::CreateTable(table),
            SchemaChange::CreateIndex { keyspace, table: name, index },
        ];
        for change in changes {
            self.nodes[0].change_schema(change).await.unwrap();
        }
        let (table, value) = (self.policy(0).table, sortable(&Type::Blob, &[1]));
        let (table, index) = (table.generation, table.indexes[0].generation);
        Lookup {
            table,
            index,
            wanted: Wanted::Equal(value),
            within: KeyRange::all(),
            limit: 100,
            now: 0,
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_scan_finds_every_row_once_at_every_step_whatever_its_ranges_and_limit() {
    let (world, all) = (World::start_with(5, 0, Setup::default()).await, [0, 1, 2, 3, 4]);
    world.wish(0, RingChange::Decommission(world.id(4))).await;
    let mut tokens = Vec::new();
    for step in 0..7 {
        for key in (0..20).map(|it| [step, it]) {
            world.mark_down(&[1 + usize::from(key[1] % 4)]);
            world.nodes[0].write(world.row(&key, 1), Quorum).await.unwrap();
            tokens.push(Token::of(&key));
        }
        tokens.sort_unstable();
        world.mark_down(&[1 + usize::from(step % 4)]);
        let range =
            |pair: &[Token]| KeyRange { start: Key::token(pair[0]), end: Key::token(pair[1]) };
        let ranges = tokens.chunks(2).map(range).collect();
        let whole = ReadRequest { row_limit: 1 + u32::from(step), ..full_scan(world.table(0)) };
        let half = ReadRequest { ranges, ..whole.clone() };
        for (scan, stride) in [(whole, 1), (half, 2)] {
            let seen = world.read(0, &scan, Quorum).await.unwrap();
            let seen = seen.iter().map(|it| quoit_model::key::token_of(&it.0));
            assert!(seen.eq(tokens.iter().copied().step_by(stride)), "step {step}");
        }
        world.advance(if step < 6 { &all } else { &all[..4] }).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_narrow_stretch_costs_a_scan_no_round_trip() {
    let world = World::start_with(6, 0, Setup::default()).await;
    let placement = world.policy(0).placement;
    let stretches = Vec::from_iter(placement.stretches_from(Token::MIN).map(|it| it.0));
    let wide = stretches.iter().filter(|it| it.start().0.abs_diff(it.end().0) > 100).count();
    let (mut rest, mut reads) = (full_scan(world.table(0)), 1);
    while rest.advance(&world.nodes[0].read(&rest.clone(), Quorum).await.unwrap()) {
        reads += 1;
    }
    assert!(
        reads <= wide + 1 && 2 * reads < stretches.len(),
        "{reads}, {wide} of {}",
        stretches.len()
    );
}

#[tokio::test(start_paused = true)]
async fn a_joint_scan_or_lookup_follows_the_new_replicas_where_the_old_do_not_change() {
    let (world, all) = (World::start().await, [0, 1, 2]);
    let lookup = world.index_values().await;
    world.replicate(Replication::Simple(1)).await;
    world.advance_to(Some(Step::ReadBoth), &all).await;
    for key in (0..20).map(|it| [it]) {
        let owner = world.nodes_in(world.policy(0).also_read().unwrap(), &key)[0];
        world.mark_down(&[(owner + 1) % 3, (owner + 2) % 3]);
        world.nodes[owner].write(world.row(&key, 1), One).await.unwrap();
    }
    world.mark_down(&[]);
    assert_eq!(world.read(0, &full_scan(world.table(0)), One).await.unwrap().len(), 20);
    assert_eq!(world.nodes[0].look_up(&lookup, One).await.unwrap().keys.len(), 20);
}

#[tokio::test(start_paused = true)]
async fn m1_a_stale_coordinators_lookup_asks_the_new_replicas() {
    let (world, [a, b, c, _]) = World::with_leaver(Setup::default()).await;
    let lookup = world.index_values().await;
    world.advance_without(a, Step::Switch).await;
    world.mark_down(&[a, b]);
    world.nodes[c].write(world.row(KEY, 1), Quorum).await.unwrap();
    world.mark_down(&[c]);
    assert_eq!(world.step(a), None);
    let lookup = Lookup { within: KeyRange::under(Key::partition(KEY)), ..lookup };
    assert_eq!(world.nodes[a].look_up(&lookup, Quorum).await.unwrap().keys.len(), 1);
}
