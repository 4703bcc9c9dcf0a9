-- Tables whose writes a replica must judge.

CREATE TABLE views (k int, c int, total counter STATIC, hits counter, PRIMARY KEY (k, c));
UPDATE views SET hits += 5000000000, total += 1 WHERE k = 1 AND c = 1;
UPDATE views SET hits += 3 WHERE k = 1 AND c IN (2, 3);

CREATE TABLE carts (k int, item text, quantity int, PRIMARY KEY (k, item)) WITH conflict_resolution = 'causal';
UPDATE carts SET quantity = 1 WHERE k = 1 AND item = 'jam';
UPDATE carts SET quantity = 1 WHERE k = 1 AND item = 'milk';
UPDATE carts SET quantity = 1 WHERE k = 1 AND item = 'tea';

CREATE TABLE names (name text PRIMARY KEY, owner text);
INSERT INTO names (name, owner) VALUES ('quoit', 'ann') IF NOT EXISTS;
-->  [applied]
--> -----------
-->  true
INSERT INTO names (name, owner) VALUES ('hob', 'ann') IF NOT EXISTS;
-->  [applied]
--> -----------
-->  true
