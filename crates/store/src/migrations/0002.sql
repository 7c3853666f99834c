-- The settled charges of each day, so that costs are reported without reading every charge.
-- A charge that is counted here has the status `summed`. The id is the five columns after it, as JSON.
create table charge_sums (
    id text primary key,
    assistant text not null,
    model text not null,
    tenant text,
    day text not null,
    scripted bigint not null,
    usd text not null,
    calls bigint not null,
    unpriced bigint not null,
    input_tokens bigint not null,
    output_tokens bigint not null,
    cache_read_tokens bigint not null,
    cache_write_tokens bigint not null
);
create index charges_unsummed on charges (day) where status <> 'summed';
