LIST ROLES;
-->  role    | super | login | options | datacenters
--> ---------+-------+-------+---------+-------------
-->  admin   | true  | true  | {}      | ALL
-->  chief   | true  | false | {}      | ALL
-->  crawler | false | true  | {}      | ALL
-->  readers | false | false | {}      | ALL
LIST ALL PERMISSIONS;
-->  role    | username | resource                      | permission
--> ---------+----------+-------------------------------+------------
-->  chief   | chief    | <all keyspaces>               | CREATE
-->  chief   | chief    | <keyspace {keyspace}>         | ALTER
-->  chief   | chief    | <all tables in {keyspace}>    | MODIFY
-->  chief   | chief    | <all roles>                   | DESCRIBE
-->  chief   | chief    | <role readers>                | AUTHORIZE
-->  crawler | crawler  | <family {keyspace}.web.links> | SELECT
-->  readers | readers  | <table {keyspace}.people>     | SELECT
