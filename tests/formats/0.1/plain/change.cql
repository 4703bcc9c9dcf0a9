-- These go to other files than the rows that they hide, so a deletion that is misread shows.

ALTER TYPE place ADD land text;
UPDATE composites USING TIMESTAMP 200 SET l = [0] + l, s = s - {'b'}, m['three'] = [3], u.land = 'Norway' WHERE k = 1;
UPDATE composites USING TIMESTAMP 300 SET l = l + [4], m['one'] = null, u.zip = null WHERE k = 1;
UPDATE composites USING TIMESTAMP 200 SET l = [9], s = {'new'}, m = null, u = {city: 'New'} WHERE k = 2;

-- A cell, a row, a closed range and an open one
DELETE v FROM deletes USING TIMESTAMP 200 WHERE k = 1 AND c = 1;
DELETE FROM deletes USING TIMESTAMP 200 WHERE k = 1 AND c = 2;
DELETE FROM deletes USING TIMESTAMP 200 WHERE k = 1 AND c > 3 AND c <= 5;
DELETE FROM deletes USING TIMESTAMP 250 WHERE k = 1 AND c >= 7;
UPDATE deletes USING TIMESTAMP 300 SET v = 'again' WHERE k = 1 AND c = 5;
-- A partition, and a static cell with all the rows
DELETE FROM deletes USING TIMESTAMP 200 WHERE k = 2;
DELETE shared FROM deletes USING TIMESTAMP 200 WHERE k = 3;
DELETE FROM deletes USING TIMESTAMP 200 WHERE k = 3 AND c >= 0;
-- An inserted row outlives its cells. Too early a delete removes nothing.
DELETE v FROM deletes USING TIMESTAMP 200 WHERE k = 4 AND c = 1;
DELETE FROM deletes USING TIMESTAMP 50 WHERE k = 4;

INSERT INTO expiring (k, v) VALUES (3, 'for a second') USING TTL 1;
UPDATE expiring USING TTL 1 SET s = s + {2} WHERE k = 1;

ALTER TABLE altered DROP (gone, back);
ALTER TABLE altered DROP spared USING TIMESTAMP 200;
ALTER TABLE altered ADD (back text, spared text);
ALTER TABLE altered RENAME id TO k;
UPDATE altered SET back = 'new' WHERE k = 2;

DELETE FROM wide USING TIMESTAMP 200 WHERE k = 1 AND x >= 2 AND x < 5;

UPDATE web USING TIMESTAMP 300 SET pages['html'] = 'three' WHERE k = 1;
UPDATE web USING TIMESTAMP 1700000000000000 SET recent['q'] = 'from 2023' WHERE k = 1;
UPDATE web USING TIMESTAMP 300 AND TTL 1 SET links['c'] = 3 WHERE k = 1;
UPDATE web USING TIMESTAMP 300 AND TTL 630720000 SET links['d'] = 4 WHERE k = 1;
DELETE links['b'] FROM web USING TIMESTAMP 150 WHERE k = 1;
DELETE pages FROM web USING TIMESTAMP 150 WHERE k = 2;
-- The first version of the page stays gone, under the rule that this ends.
ALTER TABLE web WITH FAMILY pages = {'max_versions': 3, 'locality_group': 'pages', 'compression': 9};
ALTER TABLE web DROP gone;

BEGIN BATCH
  UPDATE people SET city = 'Lima', age = 27 WHERE id = 2;
  INSERT INTO people (id, city, age, marks) VALUES (3, 'Lima', 61, {'art': 5});
APPLY BATCH;

SLEEP 2;
