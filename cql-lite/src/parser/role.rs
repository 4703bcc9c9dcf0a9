//! CREATE, ALTER and DROP of a ROLE, or of a USER, which is an older way to write one.

use quoit_model::access::{Attributes, Password, PasswordHash, RoleChange};

use super::Parser;
use crate::Access;
use crate::error::{Result, invalid, unsupported};
use crate::lexer::Kind;

#[derive(Default)]
struct Options {
    attributes: Attributes,
    password: Option<Password>,
}

impl Parser<'_> {
    pub(super) fn optional_role_definition(&mut self) -> Result<Option<Access>> {
        let is_user = self.sees(1, "USER");
        let verb = ["CREATE", "ALTER", "DROP"].into_iter().find(|verb| self.at(verb));
        let Some(verb) = verb.filter(|_| is_user || self.sees(1, "ROLE")) else { return Ok(None) };
        self.advance();
        self.advance();
        let is_conditional = match verb {
            "CREATE" => self.eat_phrase(&["IF", "NOT", "EXISTS"])?,
            _ => self.eat_phrase(&["IF", "EXISTS"])?,
        };
        let name = if is_user { self.user_name()? } else { self.role_name()? };
        if verb == "ALTER" && (self.at(";") || self.peek(0).0 == Kind::End) {
            invalid!("ALTER ROLE and ALTER USER must change something");
        }
        let Options { mut attributes, password } = match verb {
            "DROP" => Options::default(),
            _ if is_user => self.user_options()?,
            _ => self.role_options()?,
        };
        let change = match verb {
            "CREATE" => {
                attributes.can_login.get_or_insert(is_user);
                RoleChange::Create { name, attributes }
            }
            "ALTER" => RoleChange::Alter { name, attributes },
            _ => RoleChange::Drop { name },
        };
        Ok(Some(Access::Change { change, password, is_conditional }))
    }

    pub(super) fn role_name(&mut self) -> Result<String> {
        let name = self.optional_name().or_else(|| self.optional_text());
        name.ok_or_else(|| self.missing_name("a role's name"))
    }

    /// Unlike any other name, it keeps its case without quotes.
    fn user_name(&mut self) -> Result<String> {
        match self.peek(0) {
            (Kind::QuotedName, _) => Err(self.missing_value("a user's name")),
            (Kind::Word, name) => self.role_name().map(|_| name.into()),
            _ => self.role_name(),
        }
    }

    fn user_options(&mut self) -> Result<Options> {
        let mut options = Options::default();
        if self.eat("WITH") {
            self.password(&mut options, false)?;
        }
        if self.eat("SUPERUSER") {
            options.attributes.is_superuser = Some(true);
        } else if self.eat("NOSUPERUSER") {
            options.attributes.is_superuser = Some(false);
        }
        Ok(options)
    }

    fn role_options(&mut self) -> Result<Options> {
        let mut options = Options::default();
        if self.eat("WITH") {
            self.separated("AND", |parser| parser.role_option(&mut options))?;
        }
        Ok(options)
    }

    fn role_option(&mut self, options: &mut Options) -> Result<()> {
        self.refuse(&[("OPTIONS", "a role's OPTIONS")])?;
        if self.eat("LOGIN") {
            self.flag(&mut options.attributes.can_login)
        } else if self.eat("SUPERUSER") {
            self.flag(&mut options.attributes.is_superuser)
        } else if self.eat_synonym("ACCESS") {
            self.access_everywhere()
        } else {
            self.password(options, true)
        }
    }

    fn flag(&mut self, flag: &mut Option<bool>) -> Result<()> {
        if flag.is_some() {
            return Err(self.expecting("each option to be given once"));
        }
        self.expect("=")?;
        *flag = Some(self.eat("true") || self.expect("false").map(|()| false)?);
        Ok(())
    }

    /// It is what every role has.
    fn access_everywhere(&mut self) -> Result<()> {
        let (way, places) = if self.at("FROM") { ("FROM", "CIDRS") } else { ("TO", "DATACENTERS") };
        self.expect(way)?;
        if self.at(places) {
            return unsupported(format!("ACCESS {way} {places}"));
        }
        self.expect("ALL").and_then(|()| self.expect(places))
    }

    fn password(&mut self, options: &mut Options, has_equals_sign: bool) -> Result<()> {
        let is_hashed = self.eat("HASHED");
        self.expect("PASSWORD")?;
        if has_equals_sign {
            self.expect("=")?;
        }
        let text = self.optional_text().ok_or_else(|| self.missing_value("a string"))?;
        if options.password.is_some() || options.attributes.password.is_some() {
            invalid!("a role has one password: give either PASSWORD or HASHED PASSWORD, once");
        }
        match is_hashed {
            true => options.attributes.password = Some(PasswordHash::new(text)?),
            false => options.password = Some(Password::new(text)?),
        }
        Ok(())
    }
}
