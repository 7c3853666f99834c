-- The parts of a conversation that grow, one row for each item, so that a turn writes only what it changed.
create table conversation_items (
    conversation text not null references conversations on delete cascade,
    list text not null,
    position bigint not null,
    item text not null,
    primary key (conversation, list, position)
);

-- Which worker made a reservation under a cap, and by when it will have settled it.
alter table charges add column holder bigint;
alter table charges add column deadline bigint;
