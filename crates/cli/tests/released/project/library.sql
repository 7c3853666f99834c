create table loans (id text primary key, title text not null, weeks integer not null);
insert into loans values ('L-41', 'Tide Tables', 3), ('L-42', 'Städte am Meer', 1);
