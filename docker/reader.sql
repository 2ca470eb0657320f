-- Run once, when the server's volume is new. It makes the analysts' role.
-- Without a password, the role cannot log in from outside the container.
\getenv reader READER_USER
\getenv password READER_PASSWORD
create role :"reader" login password :'password';

-- resultsdb grants its views to whoever may use this schema, as soon as it has made them.
create schema public_readers;
grant usage on schema public_readers to :"reader";
