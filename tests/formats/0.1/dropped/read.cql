SELECT * FROM dropped;
--> error: Invalid
SELECT * FROM undropped;
-->  k
--> ---
-->  1
SELECT * FROM truncated;
-->  k
--> ---
-->  2
