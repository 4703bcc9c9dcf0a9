-- A logged batch may write to any partitions and tables.
CREATE TABLE a (k int PRIMARY KEY, v int, l list<int>);
CREATE TABLE b (k int, c int, PRIMARY KEY (k, c));
BEGIN BATCH
    INSERT INTO a (k, v) VALUES (1, 1);
    UPDATE a SET l = l + [1, 2] WHERE k IN (1, 2, 3);
    INSERT INTO b (k, c) VALUES (1, 1);
    INSERT INTO b (k, c) VALUES (4, 1);
APPLY BATCH;
BEGIN BATCH
    DELETE FROM a WHERE k = 3;
    UPDATE a SET l[0] = 9 WHERE k = 2;
    DELETE FROM b WHERE k = 1 AND c > 0;
    UPDATE a SET v = 5 WHERE k IN ();
APPLY BATCH;

-- Nothing is written if one statement is invalid.
BEGIN BATCH
    INSERT INTO b (k, c) VALUES (5, 1);
    UPDATE a SET l[7] = 9 WHERE k = 2;
APPLY BATCH;
--> error: Invalid
SELECT * FROM a WHERE k IN (1, 2, 3);
-->  k | l      |    v
--> ---+--------+------
-->  1 | [1, 2] |    1
-->  2 | [9, 2] | null
SELECT * FROM b;
-->  k | c
--> ---+---
-->  4 | 1
