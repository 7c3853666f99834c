create table invoices (id text primary key, account text not null, state text not null);
insert into invoices values ('7', 'a-1', 'overdue');
