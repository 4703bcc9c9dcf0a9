-- Frozen values as keys: they sort part by part, with null first.
CREATE TYPE point (x int, "Label" text);
CREATE TABLE lists (k int, c frozen<list<int>>, PRIMARY KEY (k, c));
INSERT INTO lists (k, c) VALUES (1, [2]);
INSERT INTO lists (k, c) VALUES (1, [1, 5]);
INSERT INTO lists (k, c) VALUES (1, []);
INSERT INTO lists (k, c) VALUES (1, [1]);
INSERT INTO lists (k, c) VALUES (1, [-1, 9]);
SELECT c FROM lists WHERE k = 1;
-->  c
--> ---------
-->  []
-->  [-1, 9]
-->  [1]
-->  [1, 5]
-->  [2]
SELECT c FROM lists WHERE k = 1 AND c > [1] ORDER BY c DESC;
-->  c
--> --------
-->  [2]
-->  [1, 5]

CREATE TABLE tuples (k int, c tuple<text, decimal>, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC);
INSERT INTO tuples (k, c) VALUES (1, ('a', 1.50));
INSERT INTO tuples (k, c) VALUES (1, ('a', null));
INSERT INTO tuples (k, c) VALUES (1, (null, 7));
INSERT INTO tuples (k, c) VALUES (1, (null, null));
INSERT INTO tuples (k, c) VALUES (1, ('', -1));
INSERT INTO tuples (k, c) VALUES (1, 'b\:c:2');
FLUSH {keyspace};
SELECT c FROM tuples WHERE k = 1;
-->  c
--> --------------
-->  ('b:c', 2)
-->  ('a', 1.50)
-->  ('a', null)
-->  ('', -1)
-->  (null, 7)
-->  (null, null)
SELECT c FROM tuples WHERE k = 1 AND c IN (('a'), ('a', 1.5));
-->  c
--> -------------
-->  ('a', 1.50)
-->  ('a', null)

CREATE TABLE mixed (k frozen<map<text, set<int>>>, c frozen<point>, v vector<text, 2>, PRIMARY KEY (k, c));
INSERT INTO mixed (k, c, v) VALUES ({'b': {2, 1, 2}, 'a': {}}, {"Label": 'z', x: 1 + 1}, ['p', 'qr']);
INSERT INTO mixed (k, c) VALUES ({'a': {}, 'b': {1, 2}}, {"Label": 'y'});
SELECT token(k), k, c, v FROM mixed WHERE k = {'a': {}, 'b': {2, 1}};
-->       system.token(k) | k                      | c                       | v
--> ----------------------+------------------------+-------------------------+-------------
-->  -8591237443062306406 | {'a': {}, 'b': {1, 2}} | {x: null, "Label": 'y'} | null
-->  -8591237443062306406 | {'a': {}, 'b': {1, 2}} | {x: 2, "Label": 'z'}    | ['p', 'qr']

-- Literals that do not fit.
INSERT INTO lists (k, c) VALUES (1, [1, null]);
--> error: Invalid
INSERT INTO lists (k, c) VALUES (1, {1});
--> error: Invalid
INSERT INTO tuples (k, c) VALUES (1, ('a', 1, 2));
--> error: Invalid
INSERT INTO tuples (k, c) VALUES (1, ());
--> error: SyntaxError
INSERT INTO mixed (k, c) VALUES ({}, {label: 'y'});
--> error: Invalid
INSERT INTO mixed (k, c, v) VALUES ({}, {x: 1}, ['p']);
--> error: Invalid

-- Types that cannot be.
CREATE TABLE bad (k int PRIMARY KEY, v frozen<int>);
--> error: SyntaxError
CREATE TABLE bad (k int PRIMARY KEY, v list<set<int>>);
--> error: Invalid
CREATE TABLE bad (k int PRIMARY KEY, v map<duration, int>);
--> error: Invalid
CREATE TABLE bad (k int PRIMARY KEY, v vector<float, 0>);
--> error: Invalid
