create table orders (id text primary key, customer text not null, status text not null, flags integer not null);
insert into orders values ('8841', 'c-17', 'shipped', 0);
