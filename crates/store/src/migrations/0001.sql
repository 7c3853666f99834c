-- Times are microseconds since 1970, days are `2026-01-31`, and dollars are exact decimal text.
-- SERIAL_KEY stands for each database's own numbered primary key.

create table migrations (number bigint primary key);

-- The columns before `entry` repeat its members, for filters and statistics.
-- `facts` is `MS,COST,OUTCOME,CODES`: statistics read every row, and pay for each column.
create table log (
    position SERIAL_KEY,
    time bigint not null,
    facts text not null,
    outcome text not null,
    run text not null unique,
    assistant text not null,
    tenant text,
    actor text,
    conversation text,
    model text not null,
    reason text,
    entry text not null
);

create table leases (name text primary key, holder bigint not null, token bigint not null);

create table runs (
    id text primary key,
    lease text not null,
    tenant text,
    actor text,
    assistant text not null,
    conversation text,
    status text not null,
    expires bigint not null,
    result text,
    state text
);
create index runs_open on runs (lease) where status in ('running', 'paused');
create index runs_expiry on runs (expires) where status <> 'expired';

-- A conversation's id is the name of its lease.
create table conversations (id text primary key, expires bigint not null, state text not null);
create index conversations_expiry on conversations (expires);

create table confirmations (
    id text primary key,
    run text not null unique,
    time bigint not null,
    expires bigint not null,
    details text not null
);

create table request_keys (id text primary key, run text not null, request text not null);
create index request_keys_run on request_keys (run);

create table journal (
    position SERIAL_KEY,
    idempotency_key text not null unique,
    run text not null,
    lease text not null,
    tenant text,
    actor text,
    assistant text not null,
    tool text not null,
    status text not null,
    time bigint not null,
    expires bigint not null,
    resolved bigint,
    resolved_by text,
    note text,
    arguments text
);
create index journal_run on journal (run);
create index journal_open on journal (lease) where status in ('sent', 'unknown');
create index journal_expiry on journal (expires) where arguments is not null;

create table charges (
    id SERIAL_KEY,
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

-- Each day's total, so that a cap is checked without reading the charges.
create table spend (
    scripted bigint not null,
    day text not null,
    usd text not null,
    primary key (scripted, day)
);

create table contracts (
    assistant text not null,
    version bigint not null,
    digest text not null,
    deployed bigint not null,
    time bigint not null,
    content text not null,
    primary key (assistant, version, digest)
);
