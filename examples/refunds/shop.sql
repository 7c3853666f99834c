create table refunds (id integer primary key, amount real not null, fee real, reason text);
