-- Roles belong to the cluster, so those of this script have a prefix and are dropped at its end.
CREATE TABLE t (k int PRIMARY KEY, v int, f family<int>);
CREATE ROLE s_all;
CREATE ROLE s_team;
CREATE USER s_ann;
CREATE ROLE s_ann;
--> error: Invalid: s_ann already exists
CREATE ROLE IF NOT EXISTS s_ann WITH SUPERUSER = true;
ALTER ROLE s_nobody WITH LOGIN = true;
--> error: Invalid: s_nobody doesn't exist
ALTER ROLE IF EXISTS s_nobody WITH LOGIN = true;
DROP ROLE IF EXISTS s_nobody;
CREATE ROLE s_twice WITH LOGIN = true AND LOGIN = false;
--> error: SyntaxError: once
CREATE ROLE '';
--> error: Invalid: name
CREATE ROLE IF NOT EXISTS admin WITH PASSWORD = 'x';
--> error: Invalid: --admin-password-file
DROP ROLE admin;
--> error: Invalid: built in

GRANT s_all TO s_team;
GRANT s_team TO s_ann;
GRANT s_all TO s_ann;
--> error: Invalid: s_ann is a member of s_all
GRANT s_ann TO s_all;
--> error: Invalid: s_ann is a member of s_all
REVOKE s_all FROM s_ann;
--> error: Invalid: s_ann is not a member of s_all
LIST ROLES OF s_ann;
-->  role   | super | login | options | datacenters
--> --------+-------+-------+---------+-------------
-->  s_all  | false | false | {}      | ALL
-->  s_ann  | false | true  | {}      | ALL
-->  s_team | false | false | {}      | ALL
LIST ROLES OF s_ann NORECURSIVE;
-->  role   | super | login | options | datacenters
--> --------+-------+-------+---------+-------------
-->  s_ann  | false | true  | {}      | ALL
-->  s_team | false | false | {}      | ALL
SELECT * FROM system_auth.roles WHERE role = 's_ann';
-->  role  | can_login | is_superuser | member_of  | salted_hash
--> -------+-----------+--------------+------------+-------------
-->  s_ann | true      | false        | {'s_team'} | null
SELECT * FROM system_auth.role_members WHERE role = 's_all';
-->  role  | member
--> -------+--------
-->  s_all | s_team

GRANT SELECT ON KEYSPACE {keyspace} TO s_all;
GRANT ALL ON t TO s_team;
GRANT MODIFY ON FAMILY t.f TO s_ann;
GRANT SELECT, MODIFY ON FAMILY t.f TO s_ann;
--> warning: already granted MODIFY
REVOKE ALTER, DROP, AUTHORIZE ON TABLE t FROM s_team;
REVOKE SELECT ON t FROM s_ann;
--> warning: not granted SELECT
GRANT CREATE ON t TO s_ann;
--> error: SyntaxError: these permissions apply
GRANT SELECT ON nothing TO s_ann;
--> error: Invalid: doesn't exist
GRANT SELECT ON system.nothing TO s_ann;
--> error: Invalid: doesn't exist
GRANT MODIFY ON system_auth.roles TO s_ann;
--> error: Unauthorized: only SELECT
LIST ALL PERMISSIONS OF s_ann;
-->  role   | username | resource                | permission
--> --------+----------+-------------------------+------------
-->  s_all  | s_all    | <keyspace {keyspace}>   | SELECT
-->  s_ann  | s_ann    | <family {keyspace}.t.f> | SELECT
-->  s_ann  | s_ann    | <family {keyspace}.t.f> | MODIFY
-->  s_team | s_team   | <table {keyspace}.t>    | SELECT
-->  s_team | s_team   | <table {keyspace}.t>    | MODIFY
LIST SELECT ON t;
-->  role   | username | resource              | permission
--> --------+----------+-----------------------+------------
-->  s_all  | s_all    | <keyspace {keyspace}> | SELECT
-->  s_team | s_team   | <table {keyspace}.t>  | SELECT
LIST ALL ON t NORECURSIVE;
-->  role   | username | resource             | permission
--> --------+----------+----------------------+------------
-->  s_team | s_team   | <table {keyspace}.t> | SELECT
-->  s_team | s_team   | <table {keyspace}.t> | MODIFY

-- A namesake inherits nothing.
ALTER TABLE t DROP f;
ALTER TABLE t ADD f family<int>;
DROP ROLE s_all;
CREATE ROLE s_all;
LIST ALL OF s_ann;
-->  role   | username | resource             | permission
--> --------+----------+----------------------+------------
-->  s_team | s_team   | <table {keyspace}.t> | SELECT
-->  s_team | s_team   | <table {keyspace}.t> | MODIFY
DROP TABLE t;
CREATE TABLE t (k int PRIMARY KEY);
SELECT * FROM system_auth.role_permissions WHERE role IN ('s_all', 's_ann', 's_team');
--> (0 rows)

DROP ROLE s_all;
DROP ROLE s_team;
DROP USER s_ann;
