-- A logged batch promises all or nothing, which only one partition of one table can keep.
CREATE TABLE a (k int PRIMARY KEY);
CREATE TABLE b (k int PRIMARY KEY);
BEGIN BATCH INSERT INTO a (k) VALUES (1); INSERT INTO a (k) VALUES (2); APPLY BATCH;
--> error: Invalid: logged batches
BEGIN BATCH INSERT INTO a (k) VALUES (1); INSERT INTO b (k) VALUES (1); APPLY BATCH;
--> error: Invalid: logged batches
BEGIN BATCH INSERT INTO a (k) VALUES (1) IF NOT EXISTS; APPLY BATCH;
--> error: Invalid: conditional
BEGIN BATCH USING TIMESTAMP 1700000000000000000 INSERT INTO a (k) VALUES (1); APPLY BATCH;
--> error: Invalid: timestamp
SELECT * FROM a;
--> (0 rows)
