use quoit_model::access::RoleChange;
use rand::prelude::*;

use super::fuzz::mutated;
use super::{assert_refused, plan_in, schema};
use crate::plan::Action;
use crate::{Access, CqlError, redact};

const WITH_PASSWORDS: &[&str] = &[
    "CREATE ROLE IF NOT EXISTS ann WITH PASSWORD = 'hunter2' AND LOGIN = true AND SUPERUSER = false",
    "ALTER ROLE 'Ann' WITH login = true AND password = $$hunter2$$",
    "CREATE USER Ann WITH PASSWORD 'hunter2' NOSUPERUSER",
    "ALTER USER IF EXISTS ann WITH HASHED PASSWORD '$2a$10$hunter2aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa'",
];

fn access(text: &str) -> Access {
    let Action::Access(access) = plan_in(&schema(), text).expect(text).action else { panic!() };
    access
}

#[test]
fn a_password_shows_in_no_plan_and_no_logged_text() {
    for text in WITH_PASSWORDS {
        let shown = format!("{:?} {}", access(text), redact(text, 1000));
        assert!(!shown.contains("hunter2"), "{shown}");
    }
}

#[test]
fn a_password_shows_in_no_error() {
    let (schema, mut rng) = (schema(), StdRng::seed_from_u64(1));
    let slips = [
        "CREATE ROLE ann WITH PASSWORD = hunter2",
        "CREATE ROLE ann WITH PASSWORD = \"hunter2\"",
        "CREATE ROLE ann WITH PASSWORD = 'it's hunter2''",
        "CREATE ROLE ann WITH PASWORD = 'hunter2'",
        "CREATE USER ann 'hunter2'",
        "ALTER ROLE ann WITH HASHED PASSWORD = 'hunter2'",
        "BEGIN BATCH ALTER ROLE ann WITH PASSWORD = 'hunter2' APPLY BATCH",
    ];
    let is_hidden = |text: &str, error: CqlError| {
        assert!(!format!("{error} {error:?}").contains("hunter2"), "{text}: {error}")
    };
    slips.iter().for_each(|text| is_hidden(text, plan_in(&schema, text).unwrap_err()));
    for _ in 0..5000 {
        let text = mutated(WITH_PASSWORDS, true, &mut rng);
        let before = text.split("hunter2").next().unwrap_or_default();
        // Otherwise nothing could tell it from any other word.
        if crate::access::may_hold_password(before)
            && let Err(error) = plan_in(&schema, &text)
        {
            is_hidden(&text, error);
        }
    }
}

#[test]
fn a_user_keeps_its_case_and_logs_in_and_a_role_does_neither() {
    for (text, expected) in [
        ("CREATE USER Ann", ("Ann", true)),
        ("CREATE ROLE Ann", ("ann", false)),
        ("CREATE ROLE \"Ann\"", ("Ann", false)),
        ("CREATE ROLE 'A''n' WITH ACCESS TO ALL DATACENTERS", ("A'n", false)),
    ] {
        let Access::Change { change: RoleChange::Create { name, attributes }, .. } = access(text)
        else {
            panic!("{text}")
        };
        assert_eq!((&name[..], attributes.can_login.unwrap()), expected);
    }
}

#[test]
fn the_words_for_kinds_of_resource_can_name_tables() {
    for (written, expected) in [
        ("role", "<table k.role>"),
        ("role.family", "<table role.family>"),
        ("ROLE role", "<role role>"),
        ("family", "<table k.family>"),
        ("FAMILY family.family", "<family k.family.family>"),
        ("FAMILY a.b.\"C\"", "<family a.b.C>"),
    ] {
        let Access::Change { change: RoleChange::Grant { resource, .. }, .. } =
            access(&format!("GRANT ALL ON {written} TO ann"))
        else {
            panic!("{written}")
        };
        assert_eq!(resource.to_string(), expected);
    }
}

#[test]
fn what_is_left_out_is_refused_by_name() {
    let hashed =
        |cost| format!("CREATE ROLE a WITH HASHED PASSWORD = '$2a${cost}${}'", "a".repeat(53));
    for (text, cause) in [
        ("CREATE ROLE a WITH OPTIONS = {'a': 1}", "OPTIONS"),
        ("CREATE ROLE a WITH ACCESS TO DATACENTERS {'a'}", "ACCESS TO DATACENTERS"),
        ("ALTER ROLE a WITH ACCESS FROM CIDRS {'a'}", "ACCESS FROM CIDRS"),
        ("GRANT UNMASK ON t TO a", "UNMASK"),
        ("GRANT SELECT, SELECT_MASKED ON t TO a", "SELECT_MASKED"),
        ("GRANT EXECUTE ON ALL FUNCTIONS TO a", "EXECUTE"),
        ("GRANT ALL ON FUNCTION k.f(int) TO a", "functions"),
        ("LIST ALL ON MBEAN 'a'", "MBeans"),
        ("ADD IDENTITY 'a' TO ROLE 'a'", "identities"),
        ("ALTER USER a", "must change something"),
        ("CREATE ROLE a WITH PASSWORD = ''", "1 to 72 bytes"),
        (&format!("CREATE ROLE a WITH PASSWORD = '{}'", "é".repeat(37)), "1 to 72 bytes"),
        (&hashed("13"), "cost must be 4 to 12"),
        (&hashed("+9"), "must be bcrypt's"),
        (&format!("{} AND PASSWORD = 'a'", hashed("12")), "one password"),
    ] {
        assert_refused(text, cause);
    }
}
