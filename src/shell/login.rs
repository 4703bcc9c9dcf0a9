//! `LOGIN`, as in cqlsh.

use anyhow::{Context, Result, bail};

use super::tokens::{Kind, Token, tokens};
use crate::client::{Login, ask_password};

const USAGE: &str = "LOGIN takes a role, and then a password in single quotes, or asks for one";

pub fn read(command: &str) -> Result<Login> {
    let is_text = |token: &Token| token.kind == Kind::Text;
    let (role, password) = match Vec::from_iter(tokens(command))[..] {
        [_, role] => (role, None),
        [_, role, password] if is_text(&password) => (role, Some(password.unquoted())),
        _ => bail!(USAGE),
    };
    let user = if is_text(&role) { role.unquoted() } else { role.name().context(USAGE)? };
    Ok(Login { password: password.map_or_else(|| ask_password(&user), Ok)?, user })
}
