-- Batches that Cassandra takes, and Quoit does not.
CREATE TABLE a (k int PRIMARY KEY, v int);
BEGIN BATCH USING TIMESTAMP 1700000000000000000 INSERT INTO a (k) VALUES (1); APPLY BATCH;
--> error: Invalid: timestamp
BEGIN BATCH
    INSERT INTO a (k) VALUES (1) IF NOT EXISTS;
    UPDATE a USING TIMESTAMP 5 SET v = 1 WHERE k = 1;
APPLY BATCH;
--> error: Invalid: USING TIMESTAMP
SELECT * FROM a;
--> (0 rows)
