{{/* No table changes here. The query values in stored attempts are masked by maskStoredAttempts, which
runs after this file, since the two engines share no SQL that can take a URL apart. */}}
SELECT 1;
