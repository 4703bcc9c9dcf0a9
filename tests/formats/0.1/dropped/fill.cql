CREATE TABLE dropped (k int PRIMARY KEY);
INSERT INTO dropped (k) VALUES (1);
DROP TABLE dropped;

CREATE TABLE undropped (k int PRIMARY KEY);
INSERT INTO undropped (k) VALUES (1);
DROP TABLE undropped;
UNDROP TABLE {keyspace}.undropped;
-->  keyspace_name | table_name | restored_from
--> ---------------+------------+----------------------
-->  {keyspace}    | undropped  | {keyspace}.undropped

CREATE TABLE truncated (k int PRIMARY KEY);
INSERT INTO truncated (k) VALUES (1);
TRUNCATE truncated;
INSERT INTO truncated (k) VALUES (2);
