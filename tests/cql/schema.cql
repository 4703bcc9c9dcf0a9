-- Creating, truncating and dropping.
CREATE TABLE t (k int PRIMARY KEY, v int);
CREATE TABLE t (k int PRIMARY KEY, v int);
--> error: AlreadyExists
CREATE TABLE IF NOT EXISTS t (other text PRIMARY KEY);
INSERT INTO t (k, v) VALUES (1, 1);
FLUSH {keyspace};
INSERT INTO {keyspace}.t (k, v) VALUES (2, 2);
DELETE FROM t WHERE k = 3;
SELECT * FROM t;
-->  k | v
--> ---+---
-->  1 | 1
-->  2 | 2

-- TRUNCATE takes the tombstones too, and does not hide later writes with older timestamps.
TRUNCATE t;
SELECT * FROM t;
--> (0 rows)
INSERT INTO t (k, v) VALUES (3, 3) USING TIMESTAMP 1;
SELECT * FROM t;
-->  k | v
--> ---+---
-->  3 | 3
FLUSH {keyspace};

-- A table created again starts empty.
DROP TABLE t;
SELECT * FROM t;
--> error: Invalid
DROP TABLE t;
--> error: Invalid
DROP TABLE IF EXISTS t;
TRUNCATE TABLE t;
--> error: Invalid
CREATE TABLE t (k int, z text, c text, a int STATIC, m blob, PRIMARY KEY (k, z, c)) WITH CLUSTERING ORDER BY (z DESC, c ASC) AND comment = 'again' AND gc_grace_seconds = 7200;
SELECT * FROM t;
--> (0 rows)
SELECT column_name, kind, position, clustering_order, type FROM system_schema.columns WHERE keyspace_name = '{keyspace}' AND table_name = 't';
-->  column_name | kind          | position | clustering_order | type
--> -------------+---------------+----------+------------------+------
-->  a           | static        |       -1 | none             | int
-->  c           | clustering    |        1 | asc              | text
-->  k           | partition_key |        0 | none             | int
-->  m           | regular       |       -1 | none             | blob
-->  z           | clustering    |        0 | desc             | text
SELECT table_name, comment, gc_grace_seconds, default_time_to_live, flags FROM system_schema.tables WHERE keyspace_name = '{keyspace}';
-->  table_name | comment | gc_grace_seconds | default_time_to_live | flags
--> ------------+---------+------------------+----------------------+--------------
-->  t          | again   |             7200 |                    0 | {'compound'}

-- Names fold to lower case unless they are quoted.
CREATE TABLE "Mixed" (Key int PRIMARY KEY, "Key" int, "a ""b"" c" int, "select" int);
insert into "Mixed" (KEY, "Key", "a ""b"" c", "select") /* ; */ values (1, 2, 3, 4);
SELECT * FROM "Mixed";
-->  key | Key | a "b" c | select
--> -----+-----+---------+--------
-->    1 |   2 |       3 |      4
SELECT * FROM Mixed;
--> error: Invalid
DESCRIBE TABLES;
-->  keyspace_name | type  | name
--> ---------------+-------+---------
-->  {keyspace}    | table | "Mixed"
-->  {keyspace}    | table | t

-- A keyspace created again has no tables.
CREATE KEYSPACE {keyspace} WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
--> error: AlreadyExists
CREATE KEYSPACE IF NOT EXISTS {keyspace} WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
DROP KEYSPACE {keyspace};
DROP KEYSPACE {keyspace};
--> error: Invalid
DROP KEYSPACE IF EXISTS {keyspace};
USE {keyspace};
--> error: Invalid
CREATE KEYSPACE {keyspace} WITH replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': 1};
SELECT * FROM system_schema.keyspaces WHERE keyspace_name = '{keyspace}';
-->  keyspace_name | durable_writes | replication
--> ---------------+----------------+---------------------------------------------------------------------------------------
-->  {keyspace}    | true           | {'class': 'org.apache.cassandra.locator.NetworkTopologyStrategy', 'datacenter1': '1'}
SELECT * FROM {keyspace}."Mixed";
--> error: Invalid
