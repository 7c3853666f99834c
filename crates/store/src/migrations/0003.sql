-- The charges of runs under no cap, until the run is saved and they move to `charges` and the totals.
-- Those of a worker that died stay here. There is no index, so that a row costs one page.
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
