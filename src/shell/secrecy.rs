//! Spots text that must not be kept or repeated. What was mistyped does not parse, so this goes by
//! the look of the words, inside quotes and comments too, and errs towards secrecy.

pub fn may_hold_password(text: &str) -> bool {
    let text = text.to_lowercase();
    let is_near = |word: &str, keywords: &[&str], slips| {
        word.len() < 20 && keywords.iter().any(|it| strsim::osa_distance(word, it) <= slips)
    };
    let names_it = |word: &&str| word.contains("passw") || is_near(word, &["password"], 2);
    let defines_a_role = |pair: &[&str]| {
        is_near(pair[0], &["create", "alter"], 2) && is_near(pair[1], &["role", "user"], 1)
    };
    let logs_in = |part| words(part).next().is_some_and(|first| is_near(first, &["login"], 1));

    let all = Vec::from_iter(words(&text));
    all.iter().any(names_it)
        || all.windows(2).any(defines_a_role)
        || text.split(['\n', ';', '/']).any(logs_in)
        // The end of a statement that was entered too soon.
        || text.trim_start().starts_with(['\'', '$', '='])
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_spotted_however_it_is_typed() {
        for text in [
            "create role ann with password = 'x';",
            "ALTER USER ann WITH PASSWORD'x';",
            "ALTER ROLE ann WITH HASHED PASSWORD = $$x$$;",
            "CREATE ROLE ann WITH PW = 'x';",
            "CRAETE ROEL ann WITH PASS = 'x';",
            "MAKE ACCOUNT ann WITH PASWROD = x;",
            "ALTERROLE ann WITHPASSWORD 'x';",
            "SELECT 'open FROM t; CREATE\n-- new\nROLE ann\nWITH PASSWORD = 'x';",
            "-- ALTER ROLE ann WITH PASSWORD = 'x';",
            "LOGIN ann 'x'",
            "USE k; /* as her */ lgoin ann x;",
            "CONSISTENCY ALL\nlogin ann 'x'",
            " 'x';",
        ] {
            assert!(may_hold_password(text), "{text}");
        }
    }

    #[test]
    fn other_statements_are_not() {
        for text in [
            "",
            "CREATE TABLE users (name text PRIMARY KEY, role text);",
            "UPDATE users SET login = 'ann', role = 'clerk' WHERE id = 1;",
            "GRANT SELECT ON KEYSPACE shop TO ann; LIST ROLES; DROP ROLE ann;",
        ] {
            assert!(!may_hold_password(text), "{text}");
        }
    }
}
