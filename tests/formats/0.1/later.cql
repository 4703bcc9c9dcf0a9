-- Today's writes must combine with the stored ones.

UPDATE composites SET l = l + [5], s = s - {'a'}, u.city = 'Bergen' WHERE k = 1;
SELECT l, s, u FROM composites WHERE k = 1;
-->  l                  | s     | u
--> --------------------+-------+---------------------------------------------
-->  [0, 3, 1, 3, 4, 5] | {'c'} | {city: 'Bergen', zip: null, land: 'Norway'}

UPDATE web USING TIMESTAMP 400 SET pages['html'] = 'four' WHERE k = 1;
UPDATE web USING TIMESTAMP 500 SET pages['html'] = 'five' WHERE k = 1;
SELECT versions(pages) FROM web WHERE k = 1;
-->  versions(pages)
--> ----------------------------------------------------------
-->  {'html': [(500, 'five'), (400, 'four'), (300, 'three')]}

UPDATE people SET city = 'Oslo' WHERE id = 3;
SELECT id FROM people WHERE city = 'Oslo';
-->  id
--> ----
-->   1
-->   3

UPDATE views SET hits += 10 WHERE k = 1 AND c = 2;
SELECT hits FROM views WHERE k = 1 AND c = 2;
-->  hits
--> ------
-->     8

SELECT siblings(quantity), context() FROM carts WHERE k = 1 AND item = 'milk'; -- unpaged
-->  siblings(quantity) | context()
--> --------------------+-----------
-->  [3, 1]             | :milk
UPDATE carts USING CONTEXT :milk SET quantity = 4 WHERE k = 1 AND item = 'milk';
UPDATE carts SET quantity = 5 WHERE k = 1 AND item = 'jam';
SELECT item, siblings(quantity) FROM carts WHERE k = 1;
-->  item | siblings(quantity)
--> ------+--------------------
-->  jam  | [5, 2]
-->  milk | [4]

UPDATE names SET owner = 'cat' WHERE name = 'quoit' IF owner = 'bob';
-->  [applied]
--> -----------
-->  true
INSERT INTO names (name, owner) VALUES ('hob', 'cat') IF NOT EXISTS;
-->  [applied]
--> -----------
-->  true

-- A new column and a new table must not take the number of an old one.
ALTER TABLE altered ADD added text;
SELECT k, added FROM altered;
-->  k | added
--> ---+-------
-->  1 | null
-->  2 | null
CREATE TABLE added (k int PRIMARY KEY);
INSERT INTO added (k) VALUES (7);
SELECT * FROM added;
-->  k
--> ---
-->  7
