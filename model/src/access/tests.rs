use rand::prelude::*;

use super::*;
use crate::schema::Schema;

fn change(roles: &mut Roles, change: RoleChange) -> Result<(), AccessError> {
    roles.changed(&change, RoleId::ADMIN, &Schema::default()).map(|next| *roles = next)
}

fn create(roles: &mut Roles, name: impl ToString) -> Result<(), AccessError> {
    change(roles, RoleChange::Create { name: name.to_string(), attributes: Attributes::default() })
}

fn enrol(roles: &mut Roles, role: usize, member: usize) -> Result<(), AccessError> {
    change(roles, RoleChange::GrantRole { role: role.to_string(), member: member.to_string() })
}

/// The same facts by name, searched anew for each question.
#[derive(Default)]
struct Plain {
    /// Of a member and a role.
    memberships: BTreeSet<(String, String)>,
    /// Of a role, and one that it may alter.
    grants: BTreeSet<(String, String)>,
}

impl Plain {
    fn may_alter(&self, role: &str, target: &str) -> bool {
        let mut parents = self.memberships.iter().filter(|(member, _)| member == role);
        self.grants.contains(&(role.into(), target.into()))
            || parents.any(|(_, parent)| self.may_alter(parent, target))
    }
}

#[test]
fn random_changes_permit_what_a_plain_search_does() {
    let (mut rng, names) = (StdRng::seed_from_u64(1), ["a", "b", "c", "d", "e", "f"]);
    let (mut roles, mut plain, mut inherited) = (Roles::default(), Plain::default(), 0);
    for _ in 0..1000 {
        let [a, b] = [(); 2].map(|()| names.choose(&mut rng).unwrap().to_string());
        let (pair, resource) = ((a.clone(), b.clone()), Resource::Role(b.clone()));
        let permissions = Permissions::from_iter([Permission::Alter]);
        let mut made = |it| change(&mut roles, it).is_ok();
        match rng.random_range(0..12) {
            0 if made(RoleChange::Drop { name: a.clone() }) => {
                for pairs in [&mut plain.memberships, &mut plain.grants] {
                    pairs.retain(|(first, second)| *first != a && *second != a);
                }
            }
            1..4 if made(RoleChange::GrantRole { role: b.clone(), member: a.clone() }) => {
                assert!(plain.memberships.insert(pair))
            }
            4..6 if made(RoleChange::RevokeRole { role: b, member: a.clone() }) => {
                assert!(plain.memberships.remove(&pair))
            }
            6 | 7
                if made(RoleChange::Grant {
                    permissions,
                    resource: resource.clone(),
                    role: a.clone(),
                }) =>
            {
                plain.grants.insert(pair);
            }
            8 if made(RoleChange::Revoke { permissions, resource, role: a.clone() }) => {
                plain.grants.remove(&pair);
            }
            _ => drop(create(&mut roles, a)),
        }
        let restored = Roles::default().with_missing(&roles, &Schema::default()).unwrap();
        for (name, target) in names.into_iter().flat_map(|name| names.map(|it| (name, it))) {
            let expected = plain.may_alter(name, target);
            for roles in [&roles, &restored] {
                let permits = |id| roles.permits(id, Permission::Alter, Resource::Role(target));
                assert_eq!(roles.named(name).is_some_and(|it| permits(it.id)), expected);
            }
            inherited +=
                u32::from(expected && !plain.grants.contains(&(name.into(), target.into())));
        }
    }
    assert!(inherited > 300, "{inherited}");
}

#[test]
fn each_limit_is_reached_and_then_refused() {
    let refuses = |outcome: Result<(), AccessError>, limit: usize| {
        assert!(outcome.unwrap_err().to_string().contains(&limit.to_string()))
    };
    let mut roles = Roles::default();
    refuses(create(&mut roles, "x".repeat(MAX_NAME_BYTES + 1)), MAX_NAME_BYTES);
    let ids = Vec::from_iter((0..MAX_ROLES).map(|it| roles.add(&it.to_string()).unwrap()));
    refuses(create(&mut roles, "extra"), MAX_ROLES);

    (0..MAX_HELD_ROLES).for_each(|it| enrol(&mut roles, it + 1, it).unwrap());
    refuses(enrol(&mut roles, MAX_HELD_ROLES + 1, MAX_HELD_ROLES), MAX_HELD_ROLES);

    for number in 0..MAX_GRANTS {
        roles.reward(ids[number % MAX_ROLES], Resource::Role(&(number / MAX_ROLES).to_string()));
    }
    let permissions = Permissions::from_iter([Permission::Alter]);
    let grant = |resource| RoleChange::Grant { permissions, resource, role: "0".into() };
    change(&mut roles, grant(Resource::Role("0".into()))).unwrap();
    refuses(change(&mut roles, grant(Resource::AllKeyspaces)), MAX_GRANTS);
}

#[test]
fn a_path_names_its_resource() {
    let resources =
        Resource::Family("k", "t", "a/b").chain().chain(Resource::Role("a/b/c/d").chain());
    assert_eq!(
        resources.map(|it| Resource::from_path(&it.path()) == Some(it)).filter(|it| *it).count(),
        7
    );
    assert_eq!(Resource::from_path("functions/k"), None);
}
