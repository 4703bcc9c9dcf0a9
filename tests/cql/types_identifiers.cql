-- Booleans, addresses and UUIDs: their literals, and their order as clustering columns, both ways.

-- boolean
CREATE TABLE boolean_asc (k int, c boolean, PRIMARY KEY (k, c));
INSERT INTO boolean_asc (k, c) VALUES (0, true);
FLUSH {keyspace}.boolean_asc;
INSERT INTO boolean_asc (k, c) VALUES (0, FALSE);
SELECT c FROM boolean_asc WHERE k = 0;
-->  c
--> -------
-->  false
-->  true
CREATE TABLE boolean_desc (k int, c boolean, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC);
INSERT INTO boolean_desc (k, c) VALUES (0, true);
FLUSH {keyspace}.boolean_desc;
INSERT INTO boolean_desc (k, c) VALUES (0, FALSE);
SELECT c FROM boolean_desc WHERE k = 0;
-->  c
--> -------
-->  true
-->  false
SELECT c FROM boolean_desc WHERE k = 0 AND c >= true ORDER BY c ASC;
-->  c
--> ------
-->  true
INSERT INTO boolean_asc (k, c) VALUES (0, 1);
--> error: Invalid
INSERT INTO boolean_asc (k, c) VALUES (0, 'true');
--> error: Invalid

-- inet
CREATE TABLE inet_asc (k int, c inet, PRIMARY KEY (k, c));
INSERT INTO inet_asc (k, c) VALUES (0, '10.0.0.1');
INSERT INTO inet_asc (k, c) VALUES (0, '9.255.255.255');
INSERT INTO inet_asc (k, c) VALUES (0, '255.255.255.255');
FLUSH {keyspace}.inet_asc;
INSERT INTO inet_asc (k, c) VALUES (0, '0.0.0.0');
INSERT INTO inet_asc (k, c) VALUES (0, '::1');
INSERT INTO inet_asc (k, c) VALUES (0, '2001:DB8::ff00:42:8329');
INSERT INTO inet_asc (k, c) VALUES (0, 'a00:1::');
SELECT c FROM inet_asc WHERE k = 0;
-->  c
--> ------------------------
-->  0.0.0.0
-->  ::1
-->  9.255.255.255
-->  10.0.0.1
-->  a00:1::
-->  2001:db8::ff00:42:8329
-->  255.255.255.255
CREATE TABLE inet_desc (k int, c inet, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC);
INSERT INTO inet_desc (k, c) VALUES (0, '10.0.0.1');
INSERT INTO inet_desc (k, c) VALUES (0, '9.255.255.255');
INSERT INTO inet_desc (k, c) VALUES (0, '255.255.255.255');
FLUSH {keyspace}.inet_desc;
INSERT INTO inet_desc (k, c) VALUES (0, '0.0.0.0');
INSERT INTO inet_desc (k, c) VALUES (0, '::1');
INSERT INTO inet_desc (k, c) VALUES (0, '2001:DB8::ff00:42:8329');
INSERT INTO inet_desc (k, c) VALUES (0, 'a00:1::');
SELECT c FROM inet_desc WHERE k = 0;
-->  c
--> ------------------------
-->  255.255.255.255
-->  2001:db8::ff00:42:8329
-->  a00:1::
-->  10.0.0.1
-->  9.255.255.255
-->  ::1
-->  0.0.0.0
SELECT c FROM inet_desc WHERE k = 0 AND c >= '10.0.0.1' ORDER BY c ASC;
-->  c
--> ------------------------
-->  10.0.0.1
-->  a00:1::
-->  2001:db8::ff00:42:8329
-->  255.255.255.255
INSERT INTO inet_asc (k, c) VALUES (0, 1);
--> error: Invalid

-- uuid
CREATE TABLE uuid_asc (k int, c uuid, PRIMARY KEY (k, c));
INSERT INTO uuid_asc (k, c) VALUES (0, ffffffff-ffff-4fff-bfff-ffffffffffff);
INSERT INTO uuid_asc (k, c) VALUES (0, 00000000-0000-4000-8000-000000000000);
INSERT INTO uuid_asc (k, c) VALUES (0, 80000000-0000-4000-8000-000000000000);
INSERT INTO uuid_asc (k, c) VALUES (0, ffffffff-0000-1000-8000-000000000000);
FLUSH {keyspace}.uuid_asc;
INSERT INTO uuid_asc (k, c) VALUES (0, 00000000-0001-1000-8000-000000000000);
INSERT INTO uuid_asc (k, c) VALUES (0, 00000000-0001-1000-0000-000000000000);
INSERT INTO uuid_asc (k, c) VALUES (0, 00000000-0000-0000-0000-000000000000);
INSERT INTO uuid_asc (k, c) VALUES (0, A0000000-0000-3000-8000-00000000000A);
SELECT c FROM uuid_asc WHERE k = 0;
-->  c
--> --------------------------------------
-->  00000000-0000-0000-0000-000000000000
-->  ffffffff-0000-1000-8000-000000000000
-->  00000000-0001-1000-0000-000000000000
-->  00000000-0001-1000-8000-000000000000
-->  a0000000-0000-3000-8000-00000000000a
-->  00000000-0000-4000-8000-000000000000
-->  80000000-0000-4000-8000-000000000000
-->  ffffffff-ffff-4fff-bfff-ffffffffffff
CREATE TABLE uuid_desc (k int, c uuid, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC);
INSERT INTO uuid_desc (k, c) VALUES (0, ffffffff-ffff-4fff-bfff-ffffffffffff);
INSERT INTO uuid_desc (k, c) VALUES (0, 00000000-0000-4000-8000-000000000000);
INSERT INTO uuid_desc (k, c) VALUES (0, 80000000-0000-4000-8000-000000000000);
INSERT INTO uuid_desc (k, c) VALUES (0, ffffffff-0000-1000-8000-000000000000);
FLUSH {keyspace}.uuid_desc;
INSERT INTO uuid_desc (k, c) VALUES (0, 00000000-0001-1000-8000-000000000000);
INSERT INTO uuid_desc (k, c) VALUES (0, 00000000-0001-1000-0000-000000000000);
INSERT INTO uuid_desc (k, c) VALUES (0, 00000000-0000-0000-0000-000000000000);
INSERT INTO uuid_desc (k, c) VALUES (0, A0000000-0000-3000-8000-00000000000A);
SELECT c FROM uuid_desc WHERE k = 0;
-->  c
--> --------------------------------------
-->  ffffffff-ffff-4fff-bfff-ffffffffffff
-->  80000000-0000-4000-8000-000000000000
-->  00000000-0000-4000-8000-000000000000
-->  a0000000-0000-3000-8000-00000000000a
-->  00000000-0001-1000-8000-000000000000
-->  00000000-0001-1000-0000-000000000000
-->  ffffffff-0000-1000-8000-000000000000
-->  00000000-0000-0000-0000-000000000000
SELECT c FROM uuid_desc WHERE k = 0 AND c >= ffffffff-ffff-4fff-bfff-ffffffffffff ORDER BY c ASC;
-->  c
--> --------------------------------------
-->  ffffffff-ffff-4fff-bfff-ffffffffffff
INSERT INTO uuid_asc (k, c) VALUES (0, '00000000-0000-4000-8000-000000000000');
--> error: Invalid
INSERT INTO uuid_asc (k, c) VALUES (0, 1);
--> error: Invalid

-- timeuuid
CREATE TABLE timeuuid_asc (k int, c timeuuid, PRIMARY KEY (k, c));
INSERT INTO timeuuid_asc (k, c) VALUES (0, 00000000-0000-1001-8000-000000000000);
INSERT INTO timeuuid_asc (k, c) VALUES (0, ffffffff-0000-1000-8000-000000000000);
INSERT INTO timeuuid_asc (k, c) VALUES (0, 00000000-0001-1000-8000-000000000000);
FLUSH {keyspace}.timeuuid_asc;
INSERT INTO timeuuid_asc (k, c) VALUES (0, 00000000-0001-1000-7f00-000000000000);
INSERT INTO timeuuid_asc (k, c) VALUES (0, 00000000-0001-1000-8080-000000000000);
INSERT INTO timeuuid_asc (k, c) VALUES (0, 00000000-0001-1000-807f-000000000000);
SELECT c FROM timeuuid_asc WHERE k = 0;
-->  c
--> --------------------------------------
-->  ffffffff-0000-1000-8000-000000000000
-->  00000000-0001-1000-8080-000000000000
-->  00000000-0001-1000-8000-000000000000
-->  00000000-0001-1000-807f-000000000000
-->  00000000-0001-1000-7f00-000000000000
-->  00000000-0000-1001-8000-000000000000
CREATE TABLE timeuuid_desc (k int, c timeuuid, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC);
INSERT INTO timeuuid_desc (k, c) VALUES (0, 00000000-0000-1001-8000-000000000000);
INSERT INTO timeuuid_desc (k, c) VALUES (0, ffffffff-0000-1000-8000-000000000000);
INSERT INTO timeuuid_desc (k, c) VALUES (0, 00000000-0001-1000-8000-000000000000);
FLUSH {keyspace}.timeuuid_desc;
INSERT INTO timeuuid_desc (k, c) VALUES (0, 00000000-0001-1000-7f00-000000000000);
INSERT INTO timeuuid_desc (k, c) VALUES (0, 00000000-0001-1000-8080-000000000000);
INSERT INTO timeuuid_desc (k, c) VALUES (0, 00000000-0001-1000-807f-000000000000);
SELECT c FROM timeuuid_desc WHERE k = 0;
-->  c
--> --------------------------------------
-->  00000000-0000-1001-8000-000000000000
-->  00000000-0001-1000-7f00-000000000000
-->  00000000-0001-1000-807f-000000000000
-->  00000000-0001-1000-8000-000000000000
-->  00000000-0001-1000-8080-000000000000
-->  ffffffff-0000-1000-8000-000000000000
SELECT c FROM timeuuid_desc WHERE k = 0 AND c >= 00000000-0000-1001-8000-000000000000 ORDER BY c ASC;
-->  c
--> --------------------------------------
-->  00000000-0000-1001-8000-000000000000
INSERT INTO timeuuid_asc (k, c) VALUES (0, 00000000-0000-4000-8000-000000000000);
--> error: Invalid
