-- What only the data directories hold, asked of one node. With no quorum, it cannot give up
-- the dropped tables, however long ago their day ended.
LIST DROPPED TABLES;
-->  keyspace_name | table_name |  number | cause     | gone_at | kept_until
--> ---------------+------------+---------+-----------+---------+------------
-->  {keyspace}    | dropped    | :number | dropped   | :gone   | :until
-->  {keyspace}    | truncated  | :number | truncated | :gone   | :until
SELECT datacenter, rack, state, weight FROM system_views.nodes WHERE name = 'node1' ALLOW FILTERING; -- unpaged
-->  datacenter | rack  | state  | weight
--> ------------+-------+--------+--------
-->  near       | rack1 | normal |    2.0
SELECT datacenter, rack, state, weight FROM system_views.nodes WHERE name = 'node2' ALLOW FILTERING; -- unpaged
-->  datacenter | rack  | state  | weight
--> ------------+-------+--------+--------
-->  far        | rack1 | normal |    1.0
SELECT keyspace_name, replication FROM system_schema.keyspaces WHERE keyspace_name IN ('hinted', 'logged');
-->  keyspace_name | replication
--> ---------------+--------------------------------------------------------------------------------------------
-->  hinted        | {'class': 'org.apache.cassandra.locator.NetworkTopologyStrategy', 'far': '1'}
-->  logged        | {'class': 'org.apache.cassandra.locator.NetworkTopologyStrategy', 'far': '1', 'near': '2'}
