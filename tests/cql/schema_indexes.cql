-- How indexes and counters are defined, and what drivers are told of them.
CREATE TABLE t (p int, c int, "V" int, m map<int, int>, z frozen<list<int>>, PRIMARY KEY (p, c));
CREATE TABLE hits (k int PRIMARY KEY, n counter);
CREATE INDEX ON t ("V");
CREATE INDEX ON t ("V") USING 'sai';
CREATE INDEX ON t (m) USING 'legacy_local_table';
CREATE CUSTOM INDEX by_key ON t (keys(m)) USING 'StorageAttachedIndex';
CREATE INDEX ON t (full(z));
CREATE INDEX ON t (c);

-- An index exists if its name is taken, or if another does the same.
CREATE INDEX by_key ON t (entries(m));
--> error: Invalid
CREATE INDEX IF NOT EXISTS by_key ON t (entries(m));
CREATE INDEX again ON t (values(m));
--> error: Invalid
CREATE INDEX IF NOT EXISTS again ON t (values(m));
CREATE INDEX IF NOT EXISTS ON absent (m);
--> error: Invalid
CREATE INDEX "no good" ON t (entries(m));
--> error: ConfigError
CREATE INDEX ON t (entries(m)) USING 'unknown';
--> error: ConfigError
SELECT index_name, kind, options FROM system_schema.indexes WHERE keyspace_name = '{keyspace}';
-->  index_name | kind       | options
--> ------------+------------+-------------------------------------------------------------
-->  by_key     | CUSTOM     | {'class_name': 'StorageAttachedIndex', 'target': 'keys(m)'}
-->  t_V_idx    | COMPOSITES | {'target': '"V"'}
-->  t_V_idx_1  | CUSTOM     | {'class_name': 'sai', 'target': '"V"'}
-->  t_c_idx    | COMPOSITES | {'target': 'c'}
-->  t_m_idx    | COMPOSITES | {'target': 'values(m)'}
-->  t_z_idx    | COMPOSITES | {'target': 'full(z)'}

-- A column keeps its name for as long as it has an index.
ALTER TABLE t DROP z;
--> error: Invalid
ALTER TABLE t RENAME c TO d;
--> error: Invalid
DROP INDEX t_z_idx;
DROP INDEX {keyspace}.t_c_idx;
ALTER TABLE t DROP z;
ALTER TABLE t RENAME c TO d;
DROP INDEX t_z_idx;
--> error: Invalid
DROP INDEX IF EXISTS t_z_idx;

-- Dropping a table frees its indexes' names.
DROP TABLE t;
CREATE TABLE u (k int PRIMARY KEY, v int);
CREATE INDEX by_key ON u (v);

ALTER TABLE hits ADD v int;
--> error: ConfigError
ALTER TABLE u ADD n counter;
--> error: ConfigError
ALTER TABLE hits DROP n;
ALTER TABLE hits ADD n counter;
--> error: Invalid
SELECT table_name, flags FROM system_schema.tables WHERE keyspace_name = '{keyspace}';
-->  table_name | flags
--> ------------+-------------------------
-->  hits       | {'compound', 'counter'}
-->  u          | {'compound'}

-- SAI serves a range of UUIDs on a descending clustering column.
CREATE TABLE down (p int, c int, id uuid, PRIMARY KEY (p, c, id)) WITH CLUSTERING ORDER BY (c ASC, id DESC);
CREATE INDEX ON down (id) USING 'sai';
INSERT INTO down (p, c, id) VALUES (1, 1, 00000000-0000-4000-8000-000000000001);
INSERT INTO down (p, c, id) VALUES (1, 2, 00000000-0000-4000-8000-000000000003);
SELECT c FROM down WHERE id > 00000000-0000-4000-8000-000000000002;
-->  c
--> ---
-->  2
