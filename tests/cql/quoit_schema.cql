-- Names that were meant are suggested.
CREATE TYPE address (street text);
CREATE TABLE people (id int PRIMARY KEY, home address, birthday date);
SELECT * FROM poeple;
--> error: Invalid: did you mean people?
SELECT * FROM system_shema.tables;
--> error: Invalid: did you mean system_schema?
DROP TABLE peple;
--> error: Invalid: did you mean people?
DESCRIBE TYPE adress;
--> error: Invalid: did you mean address?
ALTER TYPE address RENAME stret TO road;
--> error: Invalid: did you mean street?
ALTER TABLE people DROP brithday;
--> error: Invalid: did you mean birthday?
ALTER TABLE people WITH gc_grace_second = 1;
--> error: SyntaxError: did you mean gc_grace_seconds?

ALTER TABLE people RENAME IF EXISTS nothing TO something;

-- A type cannot grow into one that its users could not have been declared with.
ALTER TYPE address ADD lines list<text>;
--> error: Invalid: column home is not frozen
CREATE TABLE visits (id int, at frozen<address>, PRIMARY KEY (id, at));
ALTER TYPE address ADD stay duration;
--> error: Invalid: durations have no order

-- Options in the spellings of earlier versions.
ALTER TABLE people WITH read_repair_chance = 0.1 AND dclocal_read_repair_chance = 0 AND caching = 'KEYS_ONLY' AND compression = {'sstable_compression': 'LZ4Compressor', 'chunk_length_kb': 64} AND compaction = {'class': 'DateTieredCompactionStrategy'};
SELECT compression['chunk_length_in_kb'] AS chunk, caching['keys'] AS keys FROM system_schema.tables WHERE keyspace_name = '{keyspace}' AND table_name = 'people';
-->  chunk | keys
--> -------+------
-->  64    | ALL
ALTER TABLE people WITH sync = 'never';
--> error: ConfigError: 'always' or 'periodic'

-- Estimates count what is not yet flushed.
INSERT INTO people (id) VALUES (1);
SELECT min(partitions_count) AS least FROM system.size_estimates WHERE keyspace_name = '{keyspace}' AND table_name = 'people';
-->  least
--> -------
-->      1
SELECT max(partitions_count) AS most FROM system.table_estimates WHERE keyspace_name = '{keyspace}' AND table_name = 'visits';
-->  most
--> ------
-->     0

-- No change of replication may leave a table's rows without a node.
ALTER KEYSPACE {keyspace} WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 0};
--> error: Invalid: lose their data

-- What is left out is refused by name.
CREATE OR REPLACE FUNCTION f (a int) CALLED ON NULL INPUT RETURNS int LANGUAGE java AS 'return a;';
--> error: Invalid: user-defined functions
CREATE AGGREGATE total (int) SFUNC f STYPE int;
--> error: Invalid: user-defined aggregates
CREATE TRIGGER audit ON people USING 'Audit';
--> error: Invalid: triggers
ALTER MATERIALIZED VIEW recent WITH comment = '';
--> error: Invalid: materialized views
CREATE CUSTOM INDEX ON people (birthday) USING 'org.apache.cassandra.index.sasi.SASIIndex';
--> error: Invalid: SASI
ALTER TABLE people ALTER birthday MASKED WITH DEFAULT;
--> error: Invalid: masking
ALTER TABLE people ADD secret text MASKED WITH DEFAULT;
--> error: Invalid: masking
ALTER TABLE people DROP COMPACT STORAGE;
--> error: Invalid: COMPACT STORAGE
