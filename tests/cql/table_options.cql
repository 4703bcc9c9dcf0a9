-- ALTER changes the options that it names, and leaves the others.
CREATE TABLE t (k int PRIMARY KEY, v int) WITH comment = 'first' AND min_index_interval = 256;
ALTER TABLE t WITH default_time_to_live = 5000 AND speculative_retry = '95PERCENTILE';
ALTER TABLE t WITH compaction = {'class': 'LeveledCompactionStrategy', 'sstable_size_in_mb': 80} AND caching = {'keys': 'none'};
ALTER TABLE t WITH compression = {'class': 'ZstdCompressor', 'enabled': true};
SELECT comment, default_time_to_live, min_index_interval, speculative_retry, caching FROM system_schema.tables WHERE keyspace_name = '{keyspace}';
-->  comment | default_time_to_live | min_index_interval | speculative_retry | caching
--> ---------+----------------------+--------------------+-------------------+------------------------------------------------
-->  first   |                 5000 |                256 | 95p               | {'keys': 'NONE', 'rows_per_partition': 'NONE'}
SELECT compaction FROM system_schema.tables WHERE keyspace_name = '{keyspace}';
-->  compaction
--> ----------------------------------------------------------------------------------------------------------------------------------------------------
-->  {'class': 'org.apache.cassandra.db.compaction.LeveledCompactionStrategy', 'max_threshold': '32', 'min_threshold': '4', 'sstable_size_in_mb': '80'}
SELECT compression FROM system_schema.tables WHERE keyspace_name = '{keyspace}';
-->  compression
--> ------------------------------------------------------------------------------------------
-->  {'chunk_length_in_kb': '16', 'class': 'org.apache.cassandra.io.compress.ZstdCompressor'}

-- The default TTL is that of the table when the write is made.
INSERT INTO t (k, v) VALUES (1, 1);
INSERT INTO t (k, v) VALUES (2, 2) USING TTL 0;
ALTER TABLE t WITH default_time_to_live = 0;
INSERT INTO t (k, v) VALUES (3, 3);
SELECT k, (ttl(v) + 500) / 1000 AS thousands FROM t;
-->  k | thousands
--> ---+-----------
-->  1 |         5
-->  2 |      null
-->  3 |      null

ALTER TABLE t WITH max_index_interval = 127;
--> error: ConfigError
ALTER TABLE t WITH bloom_filter_fp_chance = 0;
--> error: ConfigError
ALTER TABLE t WITH default_time_to_live = -1;
--> error: ConfigError
ALTER TABLE t WITH compaction = {'min_threshold': 4};
--> error: ConfigError
ALTER TABLE t WITH compression = {'class': 'LZ4Compressor', 'chunk_length_in_kb': 3};
--> error: ConfigError
ALTER TABLE t WITH caching = {'rows': 'ALL'};
--> error: ConfigError
ALTER TABLE t WITH speculative_retry = 'soon';
--> error: ConfigError
ALTER TABLE t WITH id = 5a1c395e-b41f-11e5-9f22-ba0be0483c18;
--> error: ConfigError
ALTER TABLE t WITH comment = 'a' AND comment = 'b';
--> error: SyntaxError
ALTER TABLE t WITH colour = 'red';
--> error: SyntaxError

ALTER KEYSPACE {keyspace} WITH durable_writes = false;
SELECT durable_writes FROM system_schema.keyspaces WHERE keyspace_name = '{keyspace}';
-->  durable_writes
--> ----------------
-->  false
ALTER KEYSPACE {keyspace} WITH replication = {'replication_factor': 1};
--> error: ConfigError
ALTER KEYSPACE script_nothing WITH durable_writes = true;
--> error: Invalid
ALTER KEYSPACE IF EXISTS script_nothing WITH durable_writes = true;
DROP TABLE t;
ALTER KEYSPACE {keyspace} WITH replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': 3};
-- Only naming a datacentre changes its factor.
ALTER KEYSPACE {keyspace} WITH replication = {'class': 'NetworkTopologyStrategy', 'replication_factor': 1};
SELECT durable_writes, replication FROM system_schema.keyspaces WHERE keyspace_name = '{keyspace}';
-->  durable_writes | replication
--> ----------------+---------------------------------------------------------------------------------------
-->  false          | {'class': 'org.apache.cassandra.locator.NetworkTopologyStrategy', 'datacenter1': '3'}
