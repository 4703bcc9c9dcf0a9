CREATE KEYSPACE flushed WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3};
CREATE KEYSPACE logged WITH replication = {'class': 'NetworkTopologyStrategy', 'near': 2, 'far': 1}
  AND sloppy_quorum = true;
