-- Each mistake has the error code that drivers expect.
CREATE TABLE t (k int, c int, v text, PRIMARY KEY (k, c));
SELEC * FROM t;
--> error: SyntaxError
SELECT FROM t;
--> error: SyntaxError
SELECT * FROM t WHERE;
--> error: SyntaxError
SELECT * FROM t LIMIT 1 WHERE k = 1;
--> error: SyntaxError
SELECT nothing FROM t;
--> error: Invalid
SELECT * FROM nothing;
--> error: Invalid
SELECT * FROM script_nothing.t;
--> error: Invalid
SELECT * FROM t WHERE nothing = 1;
--> error: Invalid
SELECT * FROM t WHERE k = 'one';
--> error: Invalid
SELECT nothing(v) FROM t;
--> error: Invalid
INSERT INTO t (k, c) VALUES (1, 1;
--> error: SyntaxError
INSERT INTO t (k, c) VALUES (1);
--> error: Invalid
INSERT INTO t (k, c) VALUES (1, 2, 3);
--> error: Invalid
INSERT INTO t (k, v) VALUES (1, 'a');
--> error: Invalid
INSERT INTO t (c, v) VALUES (1, 'a');
--> error: Invalid
INSERT INTO t (k, c) VALUES (null, 1);
--> error: Invalid
INSERT INTO t (k, c) VALUES (1, null);
--> error: Invalid
INSERT INTO t (k, c, v, v) VALUES (1, 1, 'a', 'b');
--> error: Invalid
INSERT INTO t (k, c, nothing) VALUES (1, 1, 1);
--> error: Invalid
UPDATE t SET v = 'a';
--> error: SyntaxError
UPDATE t SET v = 'a' WHERE k = 1;
--> error: Invalid
UPDATE t SET v = 'a' WHERE k = 1 AND c > 1;
--> error: Invalid
UPDATE t SET c = 2 WHERE k = 1 AND c = 1;
--> error: Invalid
UPDATE t SET v = 'a' WHERE k = 1 AND c = 1 AND v = 'b';
--> error: Invalid
UPDATE t SET v = 'a', v = 'b' WHERE k = 1 AND c = 1;
--> error: SyntaxError
-- None of them wrote anything.
SELECT * FROM t;
--> (0 rows)

CREATE TABLE bad (k int, v int);
--> error: Invalid
CREATE TABLE bad (k int PRIMARY KEY, v int PRIMARY KEY);
--> error: Invalid
CREATE TABLE bad (k int PRIMARY KEY, k text);
--> error: Invalid
CREATE TABLE bad (k int, PRIMARY KEY (nothing));
--> error: Invalid
CREATE TABLE bad (k int, PRIMARY KEY (k, k));
--> error: Invalid
CREATE TABLE bad (k nothing PRIMARY KEY);
--> error: Invalid
CREATE TABLE bad (select int PRIMARY KEY);
--> error: SyntaxError
CREATE TABLE bad (k int, a int, b int, PRIMARY KEY (k, a, b)) WITH CLUSTERING ORDER BY (b ASC, a ASC);
--> error: Invalid
CREATE TABLE bad (k int, a int, v int, PRIMARY KEY (k, a)) WITH CLUSTERING ORDER BY (v ASC);
--> error: Invalid
CREATE TABLE bad (k int PRIMARY KEY) WITH nothing = 1;
--> error: SyntaxError
CREATE TABLE bad (k int PRIMARY KEY) WITH default_time_to_live = -1;
--> error: ConfigError
CREATE TABLE bad (k int PRIMARY KEY) WITH gc_grace_seconds = -1;
--> error: ConfigError
CREATE TABLE script_nothing.bad (k int PRIMARY KEY);
--> error: Invalid
CREATE KEYSPACE script_bad WITH replication = {'class': 'NoStrategy'};
--> error: ConfigError
CREATE KEYSPACE script_bad WITH replication = {'replication_factor': 1};
--> error: ConfigError
CREATE KEYSPACE script_bad WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 'many'};
--> error: ConfigError
CREATE KEYSPACE script_bad WITH replication = {'class': 'NetworkTopologyStrategy', 'nowhere': 1};
--> error: ConfigError
CREATE KEYSPACE script_bad WITH durable_writes = true;
--> error: Invalid
