SELECT city FROM people WHERE id = 1;
-->  city
--> ------
-->  Oslo
SELECT links['a'] FROM web WHERE k = 1;
-->  links['a']
--> ------------
-->           2
SELECT pages FROM web WHERE k = 1;
--> error: Unauthorized
SELECT k FROM scalars;
--> error: Unauthorized
