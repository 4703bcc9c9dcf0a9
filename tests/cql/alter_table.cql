-- Adding, dropping and renaming columns, with data in memory and in files.
CREATE TABLE t (k int, c int, m text, PRIMARY KEY (k, c));
INSERT INTO t (k, c, m) VALUES (1, 1, 'old');
FLUSH {keyspace};
ALTER TABLE t ADD (z int, a list<int>, s text STATIC);
UPDATE t SET z = 9, a = [1, 2], s = 'shared' WHERE k = 1 AND c = 2;
SELECT * FROM t;
-->  k | c | s      | a      | m    |    z
--> ---+---+--------+--------+------+------
-->  1 | 1 | shared | null   | old  | null
-->  1 | 2 | shared | [1, 2] | null |    9
ALTER TABLE t ADD z int;
--> error: Invalid
ALTER TABLE t ADD IF NOT EXISTS (z text, y int);
ALTER TABLE t ADD (p int, p int);
--> error: Invalid
ALTER TABLE t ADD s2 int STATIC, s3 int;
--> error: SyntaxError
ALTER TABLE nothing ADD z int;
--> error: Invalid
ALTER TABLE IF EXISTS nothing ADD z int;
ALTER TABLE IF EXISTS script_nothing.nothing DROP z;
ALTER TABLE system.local ADD z int;
--> error: Unauthorized

-- A row that UPDATE made goes with its last column, and a column that returns is empty.
ALTER TABLE t DROP (z, a);
SELECT * FROM t;
-->  k | c | s      | m   |    y
--> ---+---+--------+-----+------
-->  1 | 1 | shared | old | null
SELECT count(*) FROM t WHERE k = 1;
-->  count
--> -------
-->      1
SELECT z FROM t;
--> error: Invalid
ALTER TABLE t ADD (z int, a list<int>);
UPDATE t SET a = a + [3] WHERE k = 1 AND c = 1;
COMPACT {keyspace};
SELECT * FROM t;
-->  k | c | s      | a   | m   |    y |    z
--> ---+---+--------+-----+-----+------+------
-->  1 | 1 | shared | [3] | old | null | null
ALTER TABLE t DROP c;
--> error: Invalid
ALTER TABLE t DROP (y, nothing);
--> error: Invalid
ALTER TABLE t DROP IF EXISTS (y, nothing);
ALTER TABLE t ADD y text;
--> error: Invalid
ALTER TABLE t ADD y int STATIC;
--> error: Invalid
ALTER TABLE t DROP m;
ALTER TABLE t ADD m blob;
SELECT column_name, kind, type FROM system_schema.dropped_columns WHERE keyspace_name = '{keyspace}';
-->  column_name | kind    | type
--> -------------+---------+-----------
-->  a           | regular | list<int>
-->  m           | regular | text
-->  y           | regular | int
-->  z           | regular | int

ALTER TABLE t RENAME k TO id AND c TO place;
SELECT * FROM t WHERE id = 1 AND place = 1;
-->  id | place | s      | a   | m    |    z
--> ----+-------+--------+-----+------+------
-->   1 |     1 | shared | [3] | null | null
ALTER TABLE t RENAME id TO z;
--> error: Invalid
ALTER TABLE t RENAME z TO w;
--> error: Invalid
ALTER TABLE t RENAME k TO key;
--> error: Invalid
ALTER TABLE t ALTER z TYPE varint;
--> error: Invalid

-- USING TIMESTAMP drops only what was written up to then.
CREATE TABLE u (k int, c int, v int, e set<int>, PRIMARY KEY (k, c));
UPDATE u USING TIMESTAMP 10 SET v = 1, e = e + {1} WHERE k = 0 AND c = 1;
UPDATE u USING TIMESTAMP 20 SET v = 2, e = e + {2} WHERE k = 0 AND c = 2;
UPDATE u USING TIMESTAMP 21 SET e = e + {3} WHERE k = 0 AND c = 2;
UPDATE u USING TIMESTAMP 30 SET v = 3 WHERE k = 0 AND c = 3;
FLUSH {keyspace};
ALTER TABLE u DROP (v, e) USING TIMESTAMP 20;
ALTER TABLE u ADD (v int, e set<int>);
SELECT c, v, writetime(v), e FROM u;
-->  c |    v | writetime(v) | e
--> ---+------+--------------+------
-->  2 | null |         null | {3}
-->  3 |    3 |           30 | null
SELECT c FROM u WHERE v = 2 ALLOW FILTERING;
--> (0 rows)
