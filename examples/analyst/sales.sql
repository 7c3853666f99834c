create table products (id integer primary key, name text not null, kind text not null, price real not null);
create table sales (product_id integer not null references products, day text not null, quantity integer not null);
insert into products values
  (1, 'rye loaf', 'bread', 4.5), (2, 'baguette', 'bread', 2.5), (3, 'apple tart', 'cake', 3.75),
  (4, 'cheesecake', 'cake', 5), (5, 'pretzel', 'snack', 1.25);
insert into sales values
  (1, '2026-03-02', 12), (2, '2026-03-02', 30), (3, '2026-03-02', 8),
  (1, '2026-03-03', 9), (2, '2026-03-03', 26), (4, '2026-03-03', 4);
