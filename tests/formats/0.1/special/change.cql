-- These go through another node, so that a counter has two shards and a causal row two actors.

UPDATE views SET hits += 7, total += 1 WHERE k = 1 AND c = 1;
UPDATE views SET hits -= 5 WHERE k = 1 AND c = 2;
DELETE FROM views WHERE k = 1 AND c = 3;

SELECT item, siblings(quantity), context() FROM carts WHERE k = 1; -- unpaged
-->  item | siblings(quantity) | context()
--> ------+--------------------+-----------
-->  jam  | [1]                | :jam
-->  milk | [1]                | :milk
-->  tea  | [1]                | :tea
UPDATE carts USING CONTEXT :jam SET quantity = 2 WHERE k = 1 AND item = 'jam';
UPDATE carts SET quantity = 3 WHERE k = 1 AND item = 'milk';
DELETE FROM carts USING CONTEXT :tea WHERE k = 1 AND item = 'tea';

UPDATE names SET owner = 'bob' WHERE name = 'quoit' IF owner = 'ann';
-->  [applied]
--> -----------
-->  true
DELETE FROM names WHERE name = 'hob' IF EXISTS;
-->  [applied]
--> -----------
-->  true
