use super::*;

fn replica(number: u128, datacenter: &str) -> Replica {
    Replica { id: NodeId(uuid::Uuid::from_u128(number)), datacenter: datacenter.into() }
}

/// Node 2 coordinates, with nodes 1 to 3 in its datacentre and 4 and 5 in another.
fn plan(consistency: Consistency, down: &[u128], slow: &[u128]) -> Quorum {
    let replication = Replication::ByDatacenter([("east".into(), 3), ("west".into(), 2)].into());
    let replicas: Vec<_> =
        (1..=5).map(|n| replica(n, if n <= 3 { "east" } else { "west" })).collect();
    let health = |id: NodeId| match id.0.as_u128() {
        number if down.contains(&number) => Health::Down,
        number if slow.contains(&number) => Health::Slow,
        _ => Health::Good,
    };
    Quorum::plan((consistency, Epoch(1)), (&replication, &replicas), &replicas[1], health).unwrap()
}

/// How many were required and how many are up, if that is too few.
fn lack(consistency: Consistency, down: &[u128]) -> Option<(u32, u32)> {
    let quorum = plan(consistency, down, &[]);
    let Shortfall { required, received, .. } = quorum.shortfall(|index| quorum.is_up(index));
    (received < required).then_some((required, received))
}

#[test]
fn asks_itself_first_then_its_datacentre_and_the_slow_last() {
    let order = |quorum: Quorum| Vec::from_iter(quorum.seats.iter().map(|it| it.node.0.as_u128()));
    assert_eq!(order(plan(Consistency::Quorum, &[], &[])), [2, 3, 1, 4, 5]);
    assert_eq!(order(plan(Consistency::Two, &[4], &[3])), [2, 1, 5, 3, 4]);
}

#[test]
fn each_level_counts_the_replicas_that_it_names() {
    assert_eq!(lack(Consistency::Quorum, &[1, 3]), None);
    assert_eq!(lack(Consistency::Quorum, &[1, 3, 4]), Some((3, 2)));
    assert_eq!(lack(Consistency::LocalQuorum, &[1, 4, 5]), None);
    assert_eq!(lack(Consistency::LocalQuorum, &[1, 3]), Some((2, 1)));
    assert_eq!(lack(Consistency::EachQuorum, &[1]), None);
    assert_eq!(lack(Consistency::EachQuorum, &[5]), Some((2, 1)));
    assert_eq!(lack(Consistency::All, &[5]), Some((5, 4)));
    assert_eq!(lack(Consistency::Count(4), &[5]), None);
    assert_eq!(lack(Consistency::Count(4), &[1, 5]), Some((4, 3)));
}

/// Nodes 0 to 3 are in the east, and 4 to 7 in the west. A set of them is a bit for each.
fn set(nodes: u8) -> (Replication, Vec<Replica>) {
    let site = |node| if node < 4 { "east" } else { "west" };
    let replicas = (0..8).filter(|it| nodes >> it & 1 == 1).map(|it| replica(it, site(it)));
    let counts = [("east", nodes & 15), ("west", nodes >> 4)];
    let counts = counts.map(|(name, nodes)| (name.into(), nodes.count_ones() as u16));
    (Replication::ByDatacenter(counts.into()), replicas.collect())
}

/// Node 0 coordinates.
fn among(level: Consistency, old: u8, new: Option<u8>) -> Quorum {
    let (old, local, health) = (set(old), replica(0, "east"), |_| Health::Good);
    let mut quorum = Quorum::plan((level, Epoch(1)), (&old.0, &old.1), &local, health).unwrap();
    if let Some(new) = new.map(set) {
        quorum.join(&old.1, (&new.0, &new.1), &local, health).unwrap();
    }
    quorum
}

fn is_met_by(quorum: &Quorum, nodes: u8) -> bool {
    quorum.is_met(|seat| nodes >> quorum.seats[seat].node.0.as_u128() & 1 == 1)
}

#[test]
fn a_joint_quorum_is_exactly_a_quorum_of_each_set_and_so_meets_those_of_either() {
    use Consistency::{EachQuorum, LocalQuorum};
    use rand::{RngExt, SeedableRng};
    let mut random = rand::rngs::StdRng::seed_from_u64(0);
    for _ in 0..200 {
        let [old, new] = [(); 2].map(|()| random.random::<u8>() | 1 << random.random_range(0..4));
        for level in [Consistency::Quorum, LocalQuorum, EachQuorum] {
            let sides = [old, new].map(|it| among(level, it, None));
            let joint = among(level, old, Some(new));
            for nodes in 0..=u8::MAX {
                let is_met = is_met_by(&joint, nodes);
                assert_eq!(is_met, sides.iter().all(|it| is_met_by(it, nodes)));
                assert!(!is_met || !sides.iter().any(|it| is_met_by(it, !nodes)));
            }
        }
    }
}

#[test]
fn a_local_write_in_a_datacentre_that_is_given_up_must_reach_another() {
    let mut quorum = among(Consistency::LocalQuorum, 0x77, Some(0x70));
    assert!(!is_met_by(&quorum, 0x17) && is_met_by(&quorum, 0x33));
    quorum.confine();
    assert!(is_met_by(&quorum, 0x03) && !is_met_by(&quorum, 0x71));
}

#[test]
fn a_relay_waits_for_enough_replicas_whichever_answer_first() {
    let quorum = among(Consistency::EachQuorum, 0x71, Some(0xe1));
    assert_eq!(quorum.wanted_of(&[1, 2, 3, 4], |seat| seat == 0), 3);
}
