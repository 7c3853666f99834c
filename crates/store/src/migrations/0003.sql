-- The charges of runs under no cap, until they move to `charges` and the totals.
-- One with the status `sent` stays: it is under way, or its worker died. With no index, a row costs one page.
create table open_charges (
    id GIVEN_KEY,
    run text not null,
    time bigint not null,
    day text not null,
    tenant text,
    assistant text not null,
    model text not null,
    scripted bigint not null,
    status text not null,
    usd text,
    input_tokens bigint not null,
    output_tokens bigint not null,
    cache_read_tokens bigint not null,
    cache_write_tokens bigint not null
);
