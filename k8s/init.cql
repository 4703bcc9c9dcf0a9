-- compose.yaml runs this once, before the node is ready. Put your schema here.
CREATE KEYSPACE IF NOT EXISTS app WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
