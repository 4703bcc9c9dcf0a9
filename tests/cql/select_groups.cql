-- GROUP BY, PER PARTITION LIMIT and aggregates.
CREATE TABLE sales (
  shop int, at timestamp, till int, owner text STATIC, amount int, PRIMARY KEY (shop, at, till)
);
INSERT INTO sales (shop, at, till, owner, amount) VALUES (1, '2024-05-01 09:10Z', 1, 'Ann', 5);
INSERT INTO sales (shop, at, till, amount) VALUES (1, '2024-05-01 09:10Z', 2, 8);
INSERT INTO sales (shop, at, till, amount) VALUES (1, '2024-05-01 09:50Z', 1, 2);
FLUSH {keyspace};
INSERT INTO sales (shop, at, till) VALUES (1, '2024-05-02 11:00Z', 1);
INSERT INTO sales (shop, at, till, amount) VALUES (2, '2024-05-01 09:30Z', 1, 40);
INSERT INTO sales (shop, at, till, amount) VALUES (2, '2024-05-03 10:00Z', 2, 10);
INSERT INTO sales (shop, owner) VALUES (3, 'Cy');

SELECT shop, owner, till, count(*), count(amount), sum(amount) FROM sales GROUP BY shop;
-->  shop | owner | till | count | system.count(amount) | system.sum(amount)
--> ------+-------+------+-------+----------------------+--------------------
-->     1 | Ann   |    1 |     4 |                    3 |                 15
-->     2 | null  |    1 |     2 |                    2 |                 50
-->     3 | Cy    | null |     1 |                    0 |                  0
SELECT shop, at, max(amount) - min(amount) AS spread FROM sales GROUP BY shop, at;
-->  shop | at                       | spread
--> ------+--------------------------+--------
-->     1 | 2024-05-01 09:10:00.000Z |      3
-->     1 | 2024-05-01 09:50:00.000Z |      0
-->     1 | 2024-05-02 11:00:00.000Z |   null
-->     2 | 2024-05-01 09:30:00.000Z |      0
-->     2 | 2024-05-03 10:00:00.000Z |      0
-->     3 | null                     |   null
SELECT at, till + sum(amount) AS mixed FROM sales WHERE shop = 1 GROUP BY at ORDER BY at DESC;
-->  at                       | mixed
--> --------------------------+-------
-->  2024-05-02 11:00:00.000Z |     1
-->  2024-05-01 09:50:00.000Z |     3
-->  2024-05-01 09:10:00.000Z |    15
SELECT shop, till FROM sales WHERE amount < 20 GROUP BY shop ALLOW FILTERING;
-->  shop | till
--> ------+------
-->     1 |    1
-->     2 |    2
SELECT floor(at, 1h) AS hour, count(*) FROM sales WHERE shop = 1 GROUP BY floor(at, 1h);
-->  hour                     | count
--> --------------------------+-------
-->  2024-05-01 09:00:00.000Z |     3
-->  2024-05-02 11:00:00.000Z |     1
SELECT shop, to_date(at) AS day, avg(amount) FROM sales GROUP BY shop, to_date(at);
-->  shop | day        | system.avg(amount)
--> ------+------------+--------------------
-->     1 | 2024-05-01 |                  5
-->     1 | 2024-05-02 |                  0
-->     2 | 2024-05-01 |                 40
-->     2 | 2024-05-03 |                 10
-->     3 | null       |                  0
SELECT JSON shop, sum(amount) AS "Total" FROM sales GROUP BY shop LIMIT 2;
-->  [json]
--> ------------------------------
-->  {"shop": 1, "\"Total\"": 15}
-->  {"shop": 2, "\"Total\"": 50}

-- The limits count groups, and an aggregate of everything has only one.
SELECT shop, count(*) FROM sales GROUP BY shop, at PER PARTITION LIMIT 2 LIMIT 3;
-->  shop | count
--> ------+-------
-->     1 |     2
-->     1 |     1
-->     2 |     1
SELECT count(*), owner FROM sales LIMIT 1;
-->  count | owner
--> -------+-------
-->      7 | Ann
SELECT DISTINCT count(shop), count(owner) FROM sales;
-->  system.count(shop) | system.count(owner)
--> --------------------+---------------------
-->                   3 |                   2
SELECT shop, count(*) + 1 AS one, max(amount), writetime(amount) FROM sales WHERE shop = 9;
-->  shop | one | system.max(amount) | writetime(amount)
--> ------+-----+--------------------+-------------------
-->  null |   1 |               null |              null
SELECT count(*) FROM sales WHERE shop = 9 GROUP BY shop;
--> (0 rows)

SELECT shop, till, amount FROM sales PER PARTITION LIMIT 3;
-->  shop | till | amount
--> ------+------+--------
-->     1 |    1 |      5
-->     1 |    2 |      8
-->     1 |    1 |      2
-->     2 |    1 |     40
-->     2 |    2 |     10
-->     3 | null |   null
SELECT shop, amount FROM sales WHERE amount < 6 PER PARTITION LIMIT 1 ALLOW FILTERING;
-->  shop | amount
--> ------+--------
-->     1 |      5
SELECT owner, at FROM sales WHERE shop = 1 ORDER BY at DESC PER PARTITION LIMIT 2;
-->  owner | at
--> -------+--------------------------
-->  Ann   | 2024-05-02 11:00:00.000Z
-->  Ann   | 2024-05-01 09:50:00.000Z

-- ORDER BY merges the partitions of an IN, after they are grouped and limited.
SELECT shop, amount FROM sales WHERE shop IN (3, 2, 1) ORDER BY at PER PARTITION LIMIT 2; -- unpaged
-->  shop | amount
--> ------+--------
-->     3 |   null
-->     1 |      5
-->     1 |      8
-->     2 |     40
-->     2 |     10
SELECT shop, sum(amount) FROM sales WHERE shop IN (1, 2) GROUP BY shop, at ORDER BY at DESC LIMIT 4; -- unpaged
-->  shop | system.sum(amount)
--> ------+--------------------
-->     2 |                 10
-->     1 |                  0
-->     1 |                  2
-->     2 |                 40

SELECT count(*) FROM sales GROUP BY at;
--> error: Invalid
SELECT count(*) FROM sales GROUP BY shop, till;
--> error: Invalid
SELECT count(*) FROM sales GROUP BY shop, shop;
--> error: Invalid
SELECT count(*) FROM sales GROUP BY shop, amount;
--> error: Invalid
SELECT count(*) FROM sales GROUP BY shop, floor(at, 1h), till;
--> error: Invalid
SELECT count(*) FROM sales GROUP BY shop, max(at);
--> error: Invalid
SELECT count(*) FROM sales GROUP BY shop, at, abs(till);
--> error: Invalid
SELECT count(*) FROM sales PER PARTITION LIMIT 1;
--> error: Invalid
SELECT max(count(*)) FROM sales;
--> error: Invalid
SELECT DISTINCT shop FROM sales GROUP BY shop, at;
--> error: Invalid
SELECT DISTINCT shop FROM sales PER PARTITION LIMIT 1;
--> error: Invalid
SELECT * FROM sales PER PARTITION LIMIT 0;
--> error: Invalid
