//! GRANT, REVOKE and LIST.

use quoit_model::access::{Permission, Permissions, Resource, RoleChange};

use super::Parser;
use crate::ast::Form;
use crate::error::{Result, unsupported};
use crate::lexer::Kind;
use crate::{Access, QualifiedName};

const MISSING_PERMISSIONS: &[(&str, &str)] = &[
    ("EXECUTE", "the permission EXECUTE, having no user-defined functions or MBeans"),
    ("UNMASK", "the permission UNMASK, having no masks"),
    ("SELECT_MASKED", "the permission SELECT_MASKED, having no masks"),
];

impl Parser<'_> {
    pub(super) fn optional_access(&mut self) -> Result<Option<Access>> {
        let change = if self.eat_synonym("GRANT") {
            self.grant(true)?
        } else if self.eat_synonym("REVOKE") {
            self.grant(false)?
        } else if self.eat_synonym("LIST") {
            return self.listing().map(Some);
        } else {
            return self.optional_role_definition();
        };
        Ok(Some(Access::Change { change, password: None, is_conditional: false }))
    }

    fn grant(&mut self, is_grant: bool) -> Result<RoleChange> {
        let preposition = if is_grant { "TO" } else { "FROM" };
        if self.sees(1, "TO") || self.sees(1, "FROM") {
            let role = self.role_name()?;
            let member = self.expect(preposition).and_then(|()| self.role_name())?;
            return Ok(match is_grant {
                true => RoleChange::GrantRole { role, member },
                false => RoleChange::RevokeRole { role, member },
            });
        }
        let named = self.permissions()?;
        self.expect("ON")?;
        let resource = self.checked(Self::resource, |resource| {
            let has_misfit = named.is_some_and(|it| !(it - resource.applicable()).is_empty());
            has_misfit.then_some("a resource to which these permissions apply")
        })?;
        let permissions = named.unwrap_or(resource.applicable());
        let role = self.expect(preposition).and_then(|()| self.role_name())?;
        Ok(match is_grant {
            true => RoleChange::Grant { permissions, resource, role },
            false => RoleChange::Revoke { permissions, resource, role },
        })
    }

    fn listing(&mut self) -> Result<Access> {
        if self.eat("USERS") {
            return Ok(Access::ListUsers);
        }
        if self.eat("ROLES") {
            return Ok(Access::ListRoles {
                of: self.of()?,
                is_recursive: !self.eat("NORECURSIVE"),
            });
        }
        let permissions = self.permissions()?.unwrap_or(Permission::ALL.into_iter().collect());
        let on = self.eat("ON").then(|| self.resource()).transpose()?;
        let (of, is_recursive) = (self.of()?, !self.eat("NORECURSIVE"));
        Ok(Access::ListPermissions { permissions, on, of, is_recursive })
    }

    fn of(&mut self) -> Result<Option<String>> {
        self.eat("OF").then(|| self.role_name()).transpose()
    }

    /// `None` stands for ALL.
    fn permissions(&mut self) -> Result<Option<Permissions>> {
        if self.eat("ALL") {
            self.eat("PERMISSIONS");
            return Ok(None);
        }
        let named = self.separated(",", |parser| {
            parser.refuse(MISSING_PERMISSIONS)?;
            let permission = Permission::ALL.into_iter().find(|it| parser.eat(it.name()));
            let permission = permission.ok_or_else(|| parser.unexpected())?;
            parser.eat_synonym("PERMISSION");
            Ok(permission)
        })?;
        Ok(Some(named.into_iter().collect()))
    }

    fn resource(&mut self) -> Result<Resource> {
        if self.at("ALL") && self.sees(1, "FUNCTIONS") || self.at_kind("FUNCTION") {
            return unsupported("permissions on functions");
        }
        let is_one_mbean = self.at("MBEAN") || self.at("MBEANS");
        if is_one_mbean && self.sees_constant(1) || self.at("ALL") && self.sees(1, "MBEANS") {
            return unsupported("permissions on MBeans");
        }
        Ok(if self.eat_both("ALL", "KEYSPACES") {
            Resource::AllKeyspaces
        } else if self.eat_both("ALL", "ROLES") {
            Resource::AllRoles
        } else if self.eat_both("ALL", "TABLES") {
            self.expect("IN").and_then(|()| self.expect("KEYSPACE"))?;
            Resource::AllTables(self.name()?)
        } else if self.eat("KEYSPACE") {
            Resource::Keyspace(self.name()?)
        } else if self.at_kind("ROLE") {
            self.advance();
            Resource::Role(self.role_name()?)
        } else if self.at_kind("FAMILY") {
            self.advance();
            self.granted_family()?
        } else {
            self.eat_table();
            let QualifiedName { keyspace, name } = self.qualified_name()?;
            Resource::Table(keyspace.unwrap_or_default(), name)
        })
    }

    /// Whether this word is next, and is not itself the name of a table.
    fn at_kind(&self, word: &str) -> bool {
        self.at(word) && (self.sees_name(1) || self.peek(1).0 == Kind::Constant(Form::String))
    }

    fn granted_family(&mut self) -> Result<Resource> {
        let first = self.name()?;
        let second = self.expect(".").and_then(|()| self.name())?;
        Ok(match self.eat(".") {
            true => Resource::Family(first, second, self.name()?),
            false => Resource::Family(String::new(), first, second),
        })
    }
}
