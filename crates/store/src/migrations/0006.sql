-- A run that has waited for an approver stands aside, and its conversation goes on without it.
alter table runs add column aside bigint not null default 0;
alter table confirmations add column for_approvers bigint not null default 0;

-- How often the webhook has been tried for a pause or an unknown write, and when it is next due.
alter table confirmations add column notice_tries bigint not null default 0;
alter table confirmations add column notice_due bigint not null default 0;
create index confirmations_notice on confirmations (notice_due);
alter table journal add column notice_tries bigint not null default 0;
alter table journal add column notice_due bigint not null default 0;

-- What is used of each quota in one period. The id is a digest, which names no actor.
create table quota_totals (id text primary key, used text not null, expires bigint not null);
create index quota_totals_expiry on quota_totals (expires);

-- Each write's part of those totals, so that it counts once, and is given back if it fails.
create table quota_parts (
    idempotency_key text not null,
    total text not null,
    amount text not null,
    expires bigint not null,
    primary key (idempotency_key, total)
);
create index quota_parts_expiry on quota_parts (expires);

alter table charges add column actor text;

-- As `spend`, for one actor or tenant under a cap. The payer is a digest.
create table payer_spend (
    payer text not null,
    scripted bigint not null,
    day text not null,
    usd text not null,
    primary key (payer, scripted, day)
);
