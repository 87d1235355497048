{{/* What staff need to search the logs. */}}

SELECT 1;
