-- What the proxy keeps between a conversation's requests. `parent` links the replies of a thread.
create table notes (
    id text primary key,
    parent text,
    tenant text,
    actor text,
    expires bigint not null,
    body text not null
);
create index notes_expiry on notes (expires);
