SELECT * FROM views;
-->  k | c | total |       hits
--> ---+---+-------+------------
-->  1 | 1 |     2 | 5000000007
-->  1 | 2 |     2 |         -2
SELECT k, item, siblings(quantity) FROM carts;
-->  k | item | siblings(quantity)
--> ---+------+--------------------
-->  1 | jam  | [2]
-->  1 | milk | [3, 1]
SELECT * FROM names;
-->  name  | owner
--> -------+-------
-->  quoit | bob
